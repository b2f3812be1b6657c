"""Counting and deleting expired memories."""

from collections.abc import Iterable
from datetime import datetime

from memoryadmin.rules.patterns import Address
from memoryadmin.store import database
from memoryadmin.store.memories import address_params
from memoryadmin.store.tables import StoreTables

# A row that the agent is reading is skipped, and one that it has just renewed fails the recheck that locking makes.
LOCK = "FOR UPDATE SKIP LOCKED"
EXPIRING = """
    FROM {store} WHERE expires_at < %(before)s
    AND (prefix, key) NOT IN (SELECT * FROM unnest(%(prefixes)s::text[], %(keys)s::text[]))
"""


def count_expiring(tables: StoreTables, *, before: datetime, but: Iterable[Address] = ()) -> int:
    sql = f"SELECT count(*) {EXPIRING.format(store=tables.store)}"
    return int(database.scalar(sql, {"before": before, **address_params(but)})) if tables.has_expiry else 0


def expired(
    tables: StoreTables, *, before: datetime, limit: int, but: Iterable[Address] = (), lock: bool = False
) -> list[Address]:
    if not tables.has_expiry:
        return []
    sql = f"SELECT prefix, key {EXPIRING.format(store=tables.store)} ORDER BY expires_at LIMIT %(limit)s"
    params = {"before": before, "limit": limit, **address_params(but)}
    return [Address(*row) for row in database.rows(f"{sql} {LOCK if lock else ''}", params)]


def has_expired(tables: StoreTables) -> str:
    """A condition on a table of ours that has addresses. Its parameter is the time."""
    return f"(prefix, key) IN (SELECT s.prefix, s.key FROM {tables.store} s WHERE s.expires_at < %s)"
