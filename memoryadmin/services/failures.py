"""Failures in words that a user can act on."""

from memoryadmin.errors import MemoryAdminError
from memoryadmin.store import database


def explain(error: BaseException) -> MemoryAdminError | None:
    """None for a failure that is our own fault."""
    return error if isinstance(error, MemoryAdminError) else database.explain(error)
