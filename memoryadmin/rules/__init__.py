"""Pure Python: whose row is this, value shapes, dates. No Django and no database."""
