"""Access to the API."""
