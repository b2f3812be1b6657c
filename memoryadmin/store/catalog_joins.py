"""Where our catalog meets the live `store` table."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from memoryadmin.rules.patterns import Address
from memoryadmin.store import database, memories
from memoryadmin.store.tables import StoreTables

CATALOG = "memoryadmin_catalogentry"
SOON_DAYS = 7

# Dates are compared, not taken as a watermark: a late commit carries an early `updated_at`.
NEXT_RANGE = """
    SELECT s.prefix, s.key, NOT coalesce((
        SELECT c.rules = %(rules)s AND c.updated_at = coalesce(s.updated_at, 'epoch')
               AND c.created_at = coalesce(s.created_at, 'epoch') {same_content}
        FROM {catalog} c WHERE c.prefix = s.prefix AND c.key = s.key
    ), false), pg_column_size(s.value)
    FROM (SELECT * FROM {store} WHERE {after} ORDER BY prefix, key LIMIT %(limit)s) s
    ORDER BY s.prefix, s.key
"""
CONTENT_HASH = "left(encode(sha256(convert_to(s.value::text, 'UTF8')), 'hex'), 32)"
SAME_CONTENT = f"AND c.content_hash = {CONTENT_HASH}"
RECENT = """
    SELECT s.prefix, s.key, s.size
    FROM (SELECT prefix, key, updated_at, pg_column_size(value) AS size FROM {store}
          WHERE updated_at >= %(since)s OFFSET 0) s
    WHERE NOT EXISTS (SELECT FROM {catalog} c
                      WHERE c.prefix = s.prefix AND c.key = s.key AND c.updated_at = s.updated_at OFFSET 0)
    LIMIT %(limit)s
"""
VANISHED = """
    SELECT c.prefix, c.key FROM {catalog} c
    WHERE {after} AND {until}
      AND NOT EXISTS (SELECT FROM {store} s WHERE s.prefix = c.prefix AND s.key = c.key OFFSET 0)
    ORDER BY c.prefix, c.key LIMIT %(limit)s
"""
# An entry is no newer than its row, so the store's own dates say which few entries to look up.
DOWN_TO_A_DATE = """{catalog}.id = ANY(ARRAY(
    WITH passing AS MATERIALIZED (SELECT prefix, key, coalesce(updated_at, 'epoch') AS at FROM {store} s WHERE {expiry})
    SELECT c.id FROM passing s,
    coalesce((SELECT at FROM passing WHERE at <= %s::timestamptz ORDER BY 1 DESC OFFSET %s LIMIT 1), '-infinity') last,
    LATERAL (SELECT id FROM {catalog} WHERE prefix = s.prefix AND key = s.key AND updated_at >= last OFFSET 0) c
    WHERE s.at >= last))
"""
AFTER = "(prefix, key) > (%(after_prefix)s, %(after_key)s)"
UNTIL = "(prefix, key) <= (%(until_prefix)s, %(until_key)s)"


class Expiry(StrEnum):
    EXPIRED = "expired"
    SOON = "soon"
    SET = "set"
    NEVER = "never"


_EXPIRY_CONDITIONS = {
    Expiry.EXPIRED: "s.expires_at < now()",
    Expiry.SOON: f"s.expires_at BETWEEN now() AND now() + interval '{SOON_DAYS} days'",
    Expiry.SET: "s.expires_at IS NOT NULL",
    Expiry.NEVER: "s.expires_at IS NULL",
}


@dataclass(frozen=True)
class Drift:
    """How the catalog differs from one range of the store. `end` is None after the last range."""

    # Each with its size as stored, in bytes.
    stale: dict[Address, int]
    vanished: list[Address]
    end: Address | None


def drift(tables: StoreTables, *, after: Address | None, limit: int, rules: int, compare_content: bool) -> Drift:
    names = {"store": tables.store, "catalog": CATALOG, "after": AFTER if after else "true"}
    params = {"rules": rules, "limit": limit, **_bound("after", after)}
    found = database.rows(NEXT_RANGE.format(same_content=SAME_CONTENT if compare_content else "", **names), params)
    end = Address(*found[-1][:2]) if len(found) == limit else None
    gone = database.rows(VANISHED.format(until=UNTIL if end else "true", **names), params | _bound("until", end))
    vanished = [Address(*row) for row in gone]
    stale = {Address(prefix, key): size for prefix, key, differs, size in found if differs}
    return Drift(stale, vanished, vanished[-1] if len(vanished) == limit else end)


def written_since(tables: StoreTables, since: datetime, *, limit: int) -> dict[Address, int]:
    """Those that the catalog does not have in this version, with their sizes."""
    with database.patiently(alone=True):
        found = database.rows(RECENT.format(store=tables.store, catalog=CATALOG), {"since": since, "limit": limit})
    return {Address(prefix, key): size for prefix, key, size in found}


def versions(tables: StoreTables, addresses: Iterable[Address]) -> dict[Address, tuple[str, datetime | None]]:
    """The hash and the date of each that exists."""
    sql = (
        f"SELECT s.prefix, s.key, {CONTENT_HASH}, s.updated_at FROM {memories.AT_ADDRESSES.format(store=tables.store)}"
    )
    return {Address(*row[:2]): row[2:] for row in database.rows(sql, memories.address_params(addresses))}


def is_live(tables: StoreTables, expiry: Expiry | None, *, probing: bool = False) -> str:
    """A condition on the catalog: the row still exists. Expiry is read live because the agent's reads move it."""
    condition = _condition(tables, expiry)
    # OFFSET 0 keeps it a probe per listed row. Rows with an expiry are few, and the planner may start from them.
    probe = "OFFSET 0" if probing or expiry in (None, Expiry.NEVER) else ""
    return (
        f"EXISTS (SELECT FROM {tables.store} s "
        f"WHERE s.prefix = {CATALOG}.prefix AND s.key = {CATALOG}.key AND {condition} {probe})"
    )


def newest_expiring(tables: StoreTables, expiry: Expiry) -> str:
    """A condition on the catalog. Its parameters are a time, and about how many older entries to go on for."""
    return DOWN_TO_A_DATE.format(catalog=CATALOG, store=tables.store, expiry=_condition(tables, expiry))


def expiry_of(tables: StoreTables, expiries: Iterable[Expiry]) -> str:
    """An expression on the catalog: the first of these that its row has, if any."""
    cases = " ".join(f"WHEN {_condition(tables, expiry)} THEN '{expiry}'" for expiry in expiries)
    return (
        f"(SELECT CASE {cases} END FROM {tables.store} s WHERE s.prefix = {CATALOG}.prefix AND s.key = {CATALOG}.key)"
    )


def _condition(tables: StoreTables, expiry: Expiry | None) -> str:
    if expiry and tables.has_expiry:
        return _EXPIRY_CONDITIONS[expiry]
    return "true" if expiry in (None, Expiry.NEVER) else "false"


def _bound(name: str, address: Address | None) -> dict[str, str]:
    return {f"{name}_prefix": address.prefix, f"{name}_key": address.key} if address else {}
