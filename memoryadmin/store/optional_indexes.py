"""Indexes on the agents' tables, which only an explicit command builds. They let a sync find new writes at once."""

from dataclasses import dataclass

from django.db import connections

from memoryadmin.store import database
from memoryadmin.store.tables import CheckpointTables, StoreTables, Table

STATE = "SELECT indisvalid, pg_relation_size(indexrelid) FROM pg_index WHERE indexrelid = to_regclass(%s)"
OWNED = "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = to_regclass(%s)"


@dataclass(frozen=True, eq=False)
class Index:
    table: Table
    name: str
    expression: str

    @property
    def typed_name(self) -> str:
        return f"{self.table.typed_schema}.{self.name}"

    @property
    def typed_table(self) -> str:
        return f"{self.table.typed_schema}.{self.table.typed_name}"

    @property
    def creation(self) -> str:
        return f"CREATE INDEX CONCURRENTLY IF NOT EXISTS {self.name} ON {self.typed_table} ({self.expression})"

    @property
    def building(self) -> list[str]:
        """The planner passes over an index of an expression until it has statistics. A column has them already."""
        return [self.creation] if self.expression.isidentifier() else [self.creation, f"ANALYZE {self.typed_table}"]

    @property
    def removal(self) -> str:
        return f"DROP INDEX CONCURRENTLY IF EXISTS {self.typed_name}"


def of(store: StoreTables, checkpoints: CheckpointTables | None) -> list[Index]:
    found = [Index(store.store, "memoryadmin_store_updated", "updated_at")]
    if checkpoints:
        found.append(
            Index(checkpoints.checkpoints, "memoryadmin_checkpoint_time", """(checkpoint ->> 'ts') COLLATE "C\"""")
        )
    return found


def state(index: Index) -> tuple[bool, int] | None:
    """Whether its build finished, and its size in bytes."""
    return next(iter(database.rows(STATE, [index.typed_name], alias=index.table.alias)), None)


def may_change(index: Index) -> bool:
    return bool(database.scalar(OWNED, [index.typed_table], alias=index.table.alias))


def run(index: Index, statement: str, *, pooled: bool) -> None:
    """It cannot be in a transaction, so only a connection of its own can lift the time limit, and not via a pooler."""
    wrapper = connections[index.table.alias]
    params = wrapper.get_connection_params()
    if not pooled:
        params["options"] = f"{params.get('options', '')} -c statement_timeout=0 -c lock_timeout=10min"
    with wrapper.wrap_database_errors, wrapper.get_new_connection(params) as connection:
        connection.autocommit = True
        connection.execute(statement)
