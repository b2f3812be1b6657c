"""Reading a whole namespace, and writing many memories in a statement. A writer holds the transaction."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from memoryadmin.rules.patterns import Address
from memoryadmin.rules.transfer.records import Record
from memoryadmin.store import database, memories, vectors, writes
from memoryadmin.store.memories import Memory
from memoryadmin.store.tables import StoreTables

# Python has no date for 'infinity'.
FINITE = "CASE WHEN {0} BETWEEN '0002-01-01' AND '9999-12-30' THEN {0} END"
GIVEN = """unnest(%(prefixes)s::text[], %(keys)s::text[], %(raw)s::text[], %(created_at)s::timestamptz[],
                  %(updated_at)s::timestamptz[], %(expires_at)s::timestamptz[], %(ttl_minutes)s::integer[])
           AS given(prefix, key, raw, created_at, updated_at, expires_at, ttl_minutes)"""
INSERT = "INSERT INTO {store} (prefix, key, {names}) SELECT prefix, key, {held} FROM {given} ON CONFLICT DO NOTHING"
UPDATE = "UPDATE {store} s SET ({names}) = ({held}) FROM {given} WHERE s.prefix = given.prefix AND s.key = given.key"
INSERT_VECTORS = """
    INSERT INTO {vectors} (prefix, key, field_name, embedding, created_at, updated_at)
    SELECT prefix, key, name, vector::{kind}, clock_timestamp(), clock_timestamp()
    FROM unnest(%s::text[], %s::text[], %s::text[], %s::text[]) AS given(prefix, key, name, vector)
"""
READ_VECTORS = """
    SELECT prefix, key, field_name, embedding::text
    FROM unnest(%(prefixes)s::text[], %(keys)s::text[]) AS wanted(prefix, key) JOIN {vectors} USING (prefix, key)
"""


def count(tables: StoreTables, namespace: str) -> int:
    return int(database.scalar(f"SELECT count(*) {_within(tables, namespace)}", {"head": namespace}))


def stream(tables: StoreTables, namespace: str) -> Iterator[Record]:
    """From one snapshot, in the order of namespace and key. Values stay text, so nothing in them matters."""
    dates = ", ".join(map(FINITE.format, ("s.created_at", "s.updated_at")))
    expiry = f"{memories.EXPIRES_AT}, s.ttl_minutes" if tables.has_expiry else "NULL, NULL"
    sql = f"SELECT s.prefix, s.key, s.value::text, {dates}, {expiry} {_within(tables, namespace)} ORDER BY 1, 2"
    for line, (prefix, key, *rest) in enumerate(database.stream(sql, {"head": namespace}), 1):
        yield Record(line, Address(prefix, key), *rest)


def insert(tables: StoreTables, batch: Sequence[Memory]) -> int:
    """Says how many were not there yet."""
    return _write(INSERT, tables, batch)


def update(tables: StoreTables, batch: Sequence[Memory]) -> None:
    _write(UPDATE, tables, batch)


def read_vectors(tables: StoreTables, addresses: Sequence[Address]) -> dict[Address, dict[str, str]]:
    found: dict[Address, dict[str, str]] = {address: {} for address in addresses}
    if tables.vectors:
        sql = READ_VECTORS.format(vectors=tables.vectors)
        for prefix, key, name, vector in database.rows(sql, memories.address_params(addresses)):
            found[Address(prefix, key)][name] = vector
    return found


def replace_vectors(tables: StoreTables, wanted: Mapping[Address, Mapping[str, str]]) -> None:
    if not tables.vectors:
        return
    database.execute(writes.DELETE.format(table=tables.vectors), memories.address_params(wanted))
    if rows := [(*address, *vector) for address, named in wanted.items() for vector in named.items()]:
        sql = INSERT_VECTORS.format(vectors=tables.vectors, kind=".".join(vectors.column_type(tables)))
        database.execute(sql, [list(column) for column in zip(*rows, strict=True)])


def _within(tables: StoreTables, namespace: str) -> str:
    return f"FROM {tables.store} s WHERE {memories.UNDER.format(head='%(head)s::text') if namespace else 'true'}"


def _write(statement: str, tables: StoreTables, batch: Sequence[Memory]) -> int:
    others = ("created_at", "updated_at", "expires_at", "ttl_minutes")
    params: dict[str, Any] = {name: [getattr(memory, name) for memory in batch] for name in ("raw", *others)}
    written = others if tables.has_expiry else others[:2]
    sql = statement.format(
        store=tables.store,
        given=GIVEN,
        names=", ".join(["value", *written]),
        held=", ".join(["given.raw::jsonb", *(f"given.{name}" for name in written)]),
    )
    return database.execute(sql, params | memories.address_params(memory.address for memory in batch))
