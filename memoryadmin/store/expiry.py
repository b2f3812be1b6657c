"""Counting and deleting expired memories."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from memoryadmin.rules.patterns import Address
from memoryadmin.store import database, writes
from memoryadmin.store.memories import address_params
from memoryadmin.store.tables import StoreTables

# A row that the agent is reading is skipped, and one that it has just renewed fails the recheck that locking makes.
LOCK = """
    SELECT array_agg(prefix), array_agg(key), array_agg(place)::text,
           max(expires_at) FILTER (WHERE expires_at > 'epoch')
    FROM (SELECT prefix, key, {place} AS place, expires_at {expiring} AND expires_at >= %(since)s
          ORDER BY expires_at LIMIT %(limit)s FOR UPDATE SKIP LOCKED) locked
"""
EXPIRING = "FROM {store} WHERE expires_at < %(before)s"
NOT_AMONG = " AND (prefix, key) NOT IN (SELECT * FROM unnest(%(prefixes)s::text[], %(keys)s::text[]))"


@dataclass(frozen=True)
class Locked:
    addresses: list[Address]
    # Their `ctid`s as an array, if the table has any. They hold for as long as the lock does.
    places: str | None = None
    # The last of their expiries, unless that is before 1970.
    latest: datetime | None = None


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


def expired(tables: StoreTables, *, before: datetime, limit: int, but: Collection[Address] = ()) -> list[Address]:
    """The longest expired first."""
    sql = f"SELECT prefix, key {_expiring(tables, but)} ORDER BY expires_at LIMIT %(limit)s"
    params = {"before": before, "limit": limit, **address_params(but)}
    return [Address(*row) for row in database.rows(sql, params)] if tables.has_expiry else []


def lock(
    tables: StoreTables, *, since: datetime | None, before: datetime, limit: int, but: Collection[Address]
) -> Locked:
    """The longest expired that nobody else has locked."""
    if not tables.has_expiry:
        return Locked([])
    sql = LOCK.format(place="ctid" if tables.store.is_plain else "NULL::tid", expiring=_expiring(tables, but))
    params = {"since": since or "-infinity", "before": before, "limit": limit, **address_params(but)}
    [(prefixes, keys, places, latest)] = database.rows(sql, params)
    return Locked(list(map(Address, prefixes or (), keys or ())), places if tables.store.is_plain else None, latest)


def delete(tables: StoreTables, locked: Locked, *, but: Collection[Address]) -> list[Address]:
    """Returns those that went."""
    doomed = [address for address in locked.addresses if address not in but] if but else locked.addresses
    if doomed:
        writes.delete(tables, doomed, places=locked.places if len(doomed) == len(locked.addresses) else None)
    return doomed


def has_expired(tables: StoreTables) -> str:
    """A condition on a table of ours that has addresses. Its parameter is the time."""
    return f"(prefix, key) IN (SELECT s.prefix, s.key FROM {tables.store} s WHERE s.expires_at < %s)"


def _expiring(tables: StoreTables, but: Collection[Address]) -> str:
    """With none to leave out, the index alone can count them."""
    return EXPIRING.format(store=tables.store) + (NOT_AMONG if but else "")
