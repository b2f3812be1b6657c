"""Counting and deleting expired memories."""

from datetime import datetime

from memoryadmin.rules.patterns import Address
from memoryadmin.store import database
from memoryadmin.store.tables import StoreTables

# A row that the agent is reading is skipped, and one that it has just renewed fails the recheck that locking makes.
LOCK_EXPIRED = """
    SELECT prefix, key FROM {store} WHERE expires_at < %s ORDER BY expires_at LIMIT %s FOR UPDATE SKIP LOCKED
"""
OLDEST_EXPIRED = "SELECT prefix, key FROM {store} WHERE expires_at < %s ORDER BY expires_at LIMIT %s"
COUNT = "SELECT count(*) FROM {store} WHERE expires_at < %s"


def count_expiring(tables: StoreTables, *, before: datetime) -> int:
    return int(database.scalar(COUNT.format(store=tables.store), [before])) if tables.has_expiry else 0


def expired(tables: StoreTables, *, before: datetime, limit: int, lock: bool = False) -> list[Address]:
    if not tables.has_expiry:
        return []
    sql = (LOCK_EXPIRED if lock else OLDEST_EXPIRED).format(store=tables.store)
    return [Address(*row) for row in database.rows(sql, [before, limit])]
