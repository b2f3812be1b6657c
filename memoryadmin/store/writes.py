"""Writing memories, in SQL because `put` rounds numbers, resets expiry, overwrites blindly and fails on old schemas.

The caller holds the transaction and has locked the rows.
"""

from collections.abc import Collection, Iterable
from typing import Any

from memoryadmin.rules.patterns import Address
from memoryadmin.store import database
from memoryadmin.store.memories import Memory, address_params
from memoryadmin.store.tables import StoreTables

DELETE = """
    DELETE FROM {table} t USING unnest(%(prefixes)s::text[], %(keys)s::text[]) AS doomed(prefix, key)
    WHERE t.prefix = doomed.prefix AND t.key = doomed.key
"""


def insert(tables: StoreTables, memory: Memory) -> None:
    row = {"prefix": memory.address.prefix, "key": memory.address.key, **_row(tables, memory)}
    placeholders = ", ".join(f"%({name})s" for name in row)
    sql = f"INSERT INTO {tables.store} ({', '.join(row)}) VALUES ({placeholders}) ON CONFLICT DO NOTHING"
    if not database.execute(sql, row):
        raise database.Contended


def update(tables: StoreTables, memory: Memory, changed: Collection[str]) -> None:
    """Only the `changed` attributes are written."""
    row = {name: held for name, held in _row(tables, memory).items() if ("raw" if name == "value" else name) in changed}
    assignments = ", ".join(f"{name} = %({name})s" for name in row)
    sql = f"UPDATE {tables.store} SET {assignments} WHERE prefix = %(prefix)s AND key = %(key)s"
    database.execute(sql, {**row, **memory.address._asdict()})


def delete(tables: StoreTables, addresses: Iterable[Address], *, places: str | None = None) -> None:
    """`places` is an array of the same rows' `ctid`s, which saves looking each up in the store's index."""
    # The foreign key would cascade, but a restored or hand-made table may lack it.
    if by_address := [table for table in reversed(tables.all) if not (places and table is tables.store)]:
        params = address_params(addresses)
        for table in by_address:
            database.execute(DELETE.format(table=table), params)
    if places:
        database.execute(f"DELETE FROM {tables.store} WHERE ctid = ANY(%s::tid[])", [places])


def _row(tables: StoreTables, memory: Memory) -> dict[str, Any]:
    row = {"value": memory.raw, "created_at": memory.created_at, "updated_at": memory.updated_at}
    return row | ({"expires_at": memory.expires_at, "ttl_minutes": memory.ttl_minutes} if tables.has_expiry else {})
