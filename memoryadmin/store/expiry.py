"""Counting and deleting expired memories."""

from collections.abc import Collection
from datetime import datetime

from memoryadmin.rules.patterns import Address
from memoryadmin.store import database
from memoryadmin.store.memories import address_params
from memoryadmin.store.tables import StoreTables

# A row that the agent is reading is skipped, and one that it has just renewed fails the recheck that locking makes.
LOCK = "FOR UPDATE SKIP LOCKED"
EXPIRING = "FROM {store} WHERE expires_at < %(before)s"
NOT_AMONG = " AND (prefix, key) NOT IN (SELECT * FROM unnest(%(prefixes)s::text[], %(keys)s::text[]))"


def count_expiring(tables: StoreTables, *, before: datetime, but: Collection[Address] = ()) -> int:
    sql = f"SELECT count(*) {_expiring(tables, but)}"
    return int(database.scalar(sql, {"before": before, **address_params(but)})) if tables.has_expiry else 0


def count_between(tables: StoreTables, since: datetime | None, until: datetime, *, at_most: int) -> tuple[int, bool]:
    """And whether that is exact. Past `at_most` it is the planner's guess."""
    if not tables.has_expiry:
        return 0, True
    rows, span = f"SELECT FROM {tables.store} WHERE expires_at >= %s AND expires_at < %s", [since or "-infinity", until]
    counted = database.scalar(f"SELECT count(*) FROM ({rows} ORDER BY expires_at LIMIT %s) few", [*span, at_most + 1])
    if counted <= at_most:
        return counted, True
    plan = database.scalar(f"EXPLAIN (FORMAT JSON) {rows}", span)
    return max(counted, plan[0]["Plan"]["Plan Rows"]), False


def dividing_times(tables: StoreTables, *, before: datetime, rows_apart: int) -> list[datetime]:
    """The expiry of every so many rows."""
    sql = f"""SELECT DISTINCT expires_at FROM (SELECT expires_at, row_number() OVER (ORDER BY expires_at) AS place
              FROM {tables.store} WHERE expires_at < %s) expired
              WHERE place %% %s = 0 AND expires_at > 'epoch' ORDER BY 1"""
    return [moment for (moment,) in database.rows(sql, [before, rows_apart])] if tables.has_expiry else []


def expired(
    tables: StoreTables,
    *,
    before: datetime,
    limit: int,
    since: datetime | None = None,
    but: Collection[Address] = (),
    lock: bool = False,
) -> dict[Address, datetime | None]:
    """The longest expired first, each with its expiry unless that is before 1970."""
    if not tables.has_expiry:
        return {}
    later = "AND expires_at >= %(since)s" if since else ""
    columns = "prefix, key, CASE WHEN expires_at > 'epoch' THEN expires_at END"
    sql = f"SELECT {columns} {_expiring(tables, but)} {later} ORDER BY expires_at LIMIT %(limit)s"
    params = {"before": before, "since": since, "limit": limit, **address_params(but)}
    return {Address(prefix, key): at for prefix, key, at in database.rows(f"{sql} {LOCK if lock else ''}", params)}


def has_expired(tables: StoreTables) -> str:
    """A condition on a table of ours that has addresses. Its parameter is the time."""
    return f"(prefix, key) IN (SELECT s.prefix, s.key FROM {tables.store} s WHERE s.expires_at < %s)"


def _expiring(tables: StoreTables, but: Collection[Address]) -> str:
    """With none to leave out, the index alone can count them."""
    return EXPIRING.format(store=tables.store) + (NOT_AMONG if but else "")
