"""Webhooks and e-mail."""
