"""Taking rows out of the agents' tables and putting them back, with every column exactly as it was."""

from collections.abc import Collection, Sequence
from typing import Any

from memoryadmin.rules import values
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.transcripts import ThreadRows
from memoryadmin.store import database
from memoryadmin.store.memories import address_params
from memoryadmin.store.tables import CheckpointTables, StoreTables, Table

Row = dict[str, Any]
# By table name: the `store` row and its vectors. The value is carried as text, so that any JSON survives.
MemoryRows = dict[str, list[Row]]

OF_MEMORIES = """
    SELECT ({row})::text FROM unnest(%(prefixes)s::text[], %(keys)s::text[]) AS wanted(prefix, key)
    JOIN {table} t USING (prefix, key)
"""


def of_memories(
    tables: StoreTables, addresses: Collection[Address], *, lock: bool = False
) -> dict[Address, MemoryRows]:
    found: dict[Address, MemoryRows] = {}
    for table in tables.all:
        is_store = table is tables.store
        row = "to_jsonb(t) || jsonb_build_object('value', t.value::text)" if is_store else "to_jsonb(t)"
        sql = OF_MEMORIES.format(row=row, table=table) + ("FOR UPDATE OF t NOWAIT" if lock and is_store else "")
        for held in (values.loads(text) for (text,) in database.rows(sql, address_params(addresses))):
            found.setdefault(Address(held["prefix"], held["key"]), {}).setdefault(table.name, []).append(held)
    return {address: rows for address, rows in found.items() if tables.store.name in rows}


def put_memory(tables: StoreTables, rows: MemoryRows) -> bool:
    """False, with nothing written, when the address is taken."""
    if not _insert(tables.store, rows[tables.store.name], as_text="value"):
        return False
    if tables.vectors:
        _insert(tables.vectors, rows.get(tables.vectors.name, []))
    return True


def of_thread(tables: CheckpointTables, thread_id: str, *, remove: bool = False) -> ThreadRows:
    """With `remove`, exactly the rows returned are deleted: one written meanwhile stays."""
    sql = (
        "DELETE FROM {} t WHERE thread_id = %s RETURNING {}" if remove else "SELECT {1} FROM {0} t WHERE thread_id = %s"
    )
    return {
        table.name: [
            values.loads(text)
            for (text,) in sorted(
                database.rows(sql.format(table, "to_jsonb(t)::text"), [thread_id], alias=tables.alias)
            )
        ]
        for table in tables.all
    }


def put_thread(tables: CheckpointTables, rows: ThreadRows) -> None:
    """Rows that are there already are newer, and stay."""
    for table in tables.all:
        _insert(table, rows[table.name])


def _insert(table: Table, rows: Sequence[Row], *, as_text: str = "") -> int:
    if not rows:
        return 0
    # Only the columns that the rows have: one that LangGraph added since takes its default.
    names = [name for name in table.columns if name in rows[0]]
    held = [f"(r.{name} #>> '{{}}')::jsonb" if name == as_text else f"r.{database.identifier(name)}" for name in names]
    sql = (
        f"INSERT INTO {table} ({', '.join(map(database.identifier, names))}) SELECT {', '.join(held)} "
        f"FROM jsonb_populate_recordset(NULL::{table}, %s::jsonb) r ON CONFLICT DO NOTHING"
    )
    return database.execute(sql, [values.dumps(rows)], alias=table.alias)
