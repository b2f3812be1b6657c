"""A quick, read-only look at a database of unknown size."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from memoryadmin import environment
from memoryadmin.rules import proposal, values
from memoryadmin.rules.ownership import Ownership
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.values import Json
from memoryadmin.store import database, memories, namespaces, tables
from memoryadmin.store.database import identifier
from memoryadmin.store.memories import UNDER, Memory
from memoryadmin.store.tables import CheckpointTables, StoreTables, Table

MAX_ROWS = 20_000
MAX_THREADS = 5_000
MAX_VALUE_BYTES = 8_000
MAX_TABLES = 20
MAX_TABLE_ROWS = 50_000
# A random sample of a large store would miss its small trees, so each of the first trees gives a few rows too.
MAX_ROOTS = 100
ROWS_PER_ROOT = 20
# In the order of the index, a tree's first rows come without the rest.
SAMPLE = f"""
    (SELECT {{columns}} FROM {{store}} s TABLESAMPLE SYSTEM (%(percent)s) REPEATABLE (1) LIMIT %(limit)s)
    UNION ALL SELECT some_rows.* FROM unnest(%(roots)s::text[]) root, LATERAL (
        SELECT {{columns}} FROM {{store}} s WHERE {UNDER.format(head="root")}
        ORDER BY s.prefix USING ~<~ LIMIT {ROWS_PER_ROOT}) some_rows
"""


@dataclass(frozen=True)
class TableSize:
    name: str
    rows: int
    estimated: bool
    bytes: int


def sample_memories(store: StoreTables, rules: Ownership, *, limit: int = MAX_ROWS) -> tuple[list[Memory], bool]:
    """Some memories, with large values left out, and whether they are all that the store has."""
    found, complete = _sample(store, rules, _small_columns(store), limit)
    return list(map(memories.from_row, found)), complete


def sample_fields(store: StoreTables, rules: Ownership, *, limit: int) -> tuple[list[tuple[str, str, Json]], bool]:
    """The prefix, key and deciding fields of the same memories, which come much sooner."""
    found, complete = _sample(store, rules, f"s.prefix, s.key, {memories.FIELDS}", limit)
    return [(prefix, key, memories.fields_from(held)) for prefix, key, held in found], complete


def fetch_small(store: StoreTables, rules: Ownership, addresses: Iterable[Address]) -> dict[Address, Memory]:
    """As a sample would have them."""
    sql = f"SELECT {_small_columns(store)} FROM {memories.AT_ADDRESSES.format(store=store.store)}"
    found = database.rows(sql, {**memories.address_params(addresses), "fields": list(rules.deciding_fields)})
    return {memory.address: memory for memory in map(memories.from_row, found)}


def sample_threads(checkpoints: CheckpointTables) -> list[proposal.SampledThread]:
    sql = (
        f"SELECT DISTINCT ON (thread_id) thread_id, (metadata - 'writes')::text FROM {checkpoints.checkpoints} "
        "WHERE jsonb_typeof(metadata) = 'object' ORDER BY thread_id LIMIT %s"
    )
    found = [
        (thread, values.loads(text)) for thread, text in database.rows(sql, [MAX_THREADS], alias=checkpoints.alias)
    ]
    return [proposal.SampledThread(thread, metadata) for thread, metadata in found if isinstance(metadata, dict)]


def sample_application_tables() -> list[proposal.SampledTable]:
    wanted = [
        table
        for table in tables.find(None)
        if table.readable and table.name not in tables.PRIVILEGES
        if proposal.is_table_of_interest(table.title, table.columns)
    ]
    return [
        proposal.SampledTable(table.title, {column: _sample_column(table, column) for column in table.columns})
        for table in wanted[:MAX_TABLES]
    ]


def vector_fields(store: StoreTables) -> list[str]:
    if not (store.vectors and store.vectors.readable):
        return []
    sql = f"SELECT DISTINCT field_name FROM (SELECT field_name FROM {store.vectors} LIMIT %s) some_rows ORDER BY 1"
    return [name for (name,) in database.rows(sql, [MAX_ROWS])]


def size(table: Table, *, limit: int = 1_000_000) -> TableSize:
    """Counted up to `limit` rows, estimated beyond."""
    sql = f"SELECT count(*), pg_total_relation_size(%s::regclass) FROM (SELECT FROM {table} LIMIT %s) counted"
    [(rows, size)] = database.rows(sql, [f"{table.typed_schema}.{table.typed_name}", limit], alias=table.alias)
    estimated = rows >= limit
    return TableSize(table.title, max(rows, table.estimated_rows) if estimated else rows, estimated, size)


def server_versions() -> tuple[str, str | None]:
    """Of PostgreSQL, and of pgvector if it is installed."""
    sql = "SELECT current_setting('server_version'), (SELECT extversion FROM pg_extension WHERE extname = 'vector')"
    [(postgresql, pgvector)] = database.rows(sql)
    return postgresql.split()[0], pgvector


def schema_grant_needed() -> str | None:
    """The statement that would let this role have our schema, if it cannot yet."""
    sql = """
        SELECT CASE
            WHEN n.oid IS NULL AND NOT has_database_privilege(current_database(), 'CREATE')
                THEN format('CREATE SCHEMA %%I AUTHORIZATION %%I;', name, current_user)
            WHEN NOT (has_schema_privilege(n.oid, 'USAGE') AND has_schema_privilege(n.oid, 'CREATE'))
                THEN format('GRANT USAGE, CREATE ON SCHEMA %%I TO %%I;', name, current_user)
        END FROM (SELECT %s::text AS name) ours LEFT JOIN pg_namespace n ON n.nspname = name
    """
    statement: str | None = database.scalar(sql, [environment.SCHEMA])
    return statement


def _small_columns(store: StoreTables) -> str:
    small = f"CASE WHEN octet_length(s.value::text) > {MAX_VALUE_BYTES} THEN 'null' ELSE s.value::text END"
    return memories.columns(store).replace("s.value::text", small)


def _sample(store: StoreTables, rules: Ownership, columns: str, limit: int) -> tuple[list[tuple[Any, ...]], bool]:
    """`columns` begin with the address."""
    params: dict[str, object] = {"fields": list(rules.deciding_fields), "limit": limit}
    total = size(store.store, limit=limit + 1)
    if not total.estimated:
        return database.rows(f"SELECT {columns} FROM {store.store} s ORDER BY s.prefix, s.key", params), True
    params["percent"] = 100 * limit / total.rows
    params["roots"] = namespaces.roots(store, limit=MAX_ROOTS)
    with database.without_table_scans(enable_bitmapscan="off"):
        found = database.rows(SAMPLE.format(columns=columns, store=store.store), params)
    return list({row[:2]: row for row in found}.values()), False


def _sample_column(table: Table, column: str) -> list[str]:
    if not proposal.is_id_column(column):
        return []
    sql = f"SELECT {identifier(column)}::text FROM {table} WHERE {identifier(column)} IS NOT NULL LIMIT %s"
    return [held for (held,) in database.rows(sql, [MAX_TABLE_ROWS], alias=table.alias)]
