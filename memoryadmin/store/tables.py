"""Which of LangGraph's tables exist, in what version, and what we may do with them."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db import connections
from django.utils.translation import gettext as _

from memoryadmin.errors import SetupError
from memoryadmin.store import database
from memoryadmin.store.database import CHECKPOINTS, MAIN

CHECKPOINT_TABLES = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")
STORE_COLUMNS = frozenset({"prefix", "key", "value", "created_at", "updated_at"})
# PostgreSQL wants UPDATE for locking a row before deleting it.
PRIVILEGES = {
    "store": ("SELECT", "INSERT", "UPDATE", "DELETE"),
    "store_vectors": ("SELECT", "INSERT", "DELETE"),
    **dict.fromkeys(CHECKPOINT_TABLES, ("SELECT", "INSERT", "UPDATE", "DELETE")),
}

FIND_TABLES = """
    SELECT n.nspname::text, c.relname::text,
           ARRAY(SELECT attname::text FROM pg_attribute
                 WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
           ARRAY(SELECT p FROM unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) p
                 WHERE has_table_privilege(c.oid, p)),
           has_schema_privilege(n.oid, 'USAGE'), row_security_active(c.oid), greatest(c.reltuples, 0)::bigint,
           format('%%I', n.nspname), format('%%I', c.relname), format('%%I', current_user),
           c.relkind = 'r' AND NOT c.relhassubclass
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^(pg_|information_schema$|memoryadmin$)'
      AND {condition}
    ORDER BY 1, 2
"""


@dataclass(frozen=True)
class Table:
    alias: str
    schema: str
    name: str
    columns: list[str]
    granted: list[str]
    schema_usable: bool
    rows_hidden: bool
    estimated_rows: int
    # As a person would type them into psql.
    typed_schema: str
    typed_name: str
    typed_role: str
    # No view, and without partitions, so a `ctid` names one row of it.
    is_plain: bool

    def __str__(self) -> str:
        return database.identifier(self.schema, self.name)

    @property
    def title(self) -> str:
        return f"{self.schema}.{self.name}"

    @property
    def readable(self) -> bool:
        return self.schema_usable and "SELECT" in self.granted

    def grants_needed(self) -> list[str]:
        missing = ", ".join(name for name in PRIVILEGES.get(self.name, ("SELECT",)) if name not in self.granted)
        grants = [] if self.schema_usable else [f"GRANT USAGE ON SCHEMA {self.typed_schema} TO {self.typed_role};"]
        if missing:
            grants.append(f"GRANT {missing} ON {self.typed_schema}.{self.typed_name} TO {self.typed_role};")
        return grants


@dataclass(frozen=True)
class StoreTables:
    store: Table
    vectors: Table | None

    @property
    def has_expiry(self) -> bool:
        return "expires_at" in self.store.columns

    @property
    def all(self) -> list[Table]:
        return [self.store, self.vectors] if self.vectors else [self.store]


@dataclass(frozen=True)
class CheckpointTables:
    checkpoints: Table
    blobs: Table
    writes: Table

    @property
    def alias(self) -> str:
        return self.checkpoints.alias

    @property
    def shallow(self) -> bool:
        return "checkpoint_id" not in self.checkpoints.columns

    @property
    def all(self) -> list[Table]:
        return [self.checkpoints, self.blobs, self.writes]


def checkpoint_alias() -> str:
    return CHECKPOINTS if CHECKPOINTS in connections.settings else MAIN


def find(names: Iterable[str] | None, *, alias: str = MAIN) -> list[Table]:
    """The tables with these names, or all tables, in every schema but ours and PostgreSQL's."""
    database.connect(alias)
    condition, params = ("true", []) if names is None else ("c.relname = ANY(%s::name[])", [list(names)])
    return [Table(alias, *row) for row in database.rows(FIND_TABLES.format(condition=condition), params, alias=alias)]


def store_schemas() -> list[str]:
    return [table.schema for table in find(["store"]) if STORE_COLUMNS.issubset(table.columns)]


def checkpoint_schemas() -> list[str]:
    return [table.schema for table in find(["checkpoint_blobs"], alias=checkpoint_alias())]


def open_store(schema: str) -> StoreTables:
    everywhere = find(["store", "store_vectors"])
    found = {table.name: table for table in everywhere if table.schema == schema}
    if "store" not in found or not STORE_COLUMNS.issubset(found["store"].columns):
        raise SetupError(_why_no_store(schema, everywhere))
    tables = StoreTables(found["store"], found.get("store_vectors"))
    if not tables.store.readable:
        require_privileges(tables.all)
    return tables


def open_checkpoints(named: str | None, *, store_schema: str) -> CheckpointTables | None:
    """None when the agents use no checkpointer. Tables in another schema may be another agent's, so are not used."""
    alias = checkpoint_alias()
    everywhere = find(CHECKPOINT_TABLES, alias=alias)
    for schema in [named] if named else [store_schema, *(["public"] if alias != MAIN else [])]:
        found = {table.name: table for table in everywhere if table.schema == schema}
        if len(found) == len(CHECKPOINT_TABLES):
            tables = CheckpointTables(*(found[name] for name in CHECKPOINT_TABLES))
            if not all(table.readable for table in tables.all):
                require_privileges(tables.all)
            return tables
    if named or alias != MAIN:
        raise SetupError(
            _("LangGraph's checkpoint tables are not there. Check MEMORYADMIN_CHECKPOINT_URL and [threads] schema.")
        )
    return None


def open_application_table(name: str, columns: Iterable[str], *, default_schema: str) -> Table:
    """The directory or the owner table, which may also live beside a separate checkpointer."""
    schema, _dot, bare = name.rpartition(".")
    everywhere = (table for alias in dict.fromkeys([MAIN, checkpoint_alias()]) for table in find([bare], alias=alias))
    table = next((table for table in everywhere if table.schema == (schema or default_schema)), None)
    if table is None:
        raise SetupError(_("The configuration names the table %(name)s, which does not exist.") % {"name": name})
    if missing := [column for column in columns if column not in table.columns]:
        raise SetupError(
            _("The table %(name)s has no column %(missing)s. Its columns are %(columns)s.")
            % {"name": name, "missing": missing[0], "columns": ", ".join(table.columns)}
        )
    if not table.readable:
        require_privileges([table])
    return table


def require_privileges(tables: list[Table]) -> None:
    if grants := list(dict.fromkeys(grant for table in tables for grant in table.grants_needed())):
        raise SetupError("\n".join([_("The database role lacks privileges. Ask its administrator to run:"), *grants]))
    if hidden := next((table for table in tables if table.rows_hidden), None):
        raise SetupError(
            _("Row-level security may hide rows of %(table)s from us. Connect as its owner or a BYPASSRLS role.")
            % {"table": hidden.title}
        )


def _why_no_store(schema: str, everywhere: list[Table]) -> str:
    if elsewhere := [table.schema for table in everywhere if STORE_COLUMNS.issubset(table.columns)]:
        return _("The schema %(schema)s has no LangGraph store, but %(other)s has. Set [store] schema to that.") % {
            "schema": schema,
            "other": ", ".join(elsewhere),
        }
    if any("namespace_path" in table.columns for table in everywhere):
        return _("This store was written by LangGraph.js, which is not supported. Only Python's PostgresStore is.")
    return _(
        "This database has no LangGraph `store` table. Check that MEMORYADMIN_DATABASE_URL names the agents' "
        "database, and that an agent has called PostgresStore.setup() there."
    )
