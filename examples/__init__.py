"""Agents that use `memoryadmin.agent`."""
