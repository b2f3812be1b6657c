"""What we have added to the agents' databases, and taking it away."""

from dataclasses import dataclass

from memoryadmin.store import database, tables

# A table of somebody else's whose own name begins like ours has indexes that do too.
INDEXES = """
    SELECT n.nspname::text, i.relname::text, pg_has_role(i.relowner, 'USAGE'), i.relowner::regrole::text
    FROM pg_index x JOIN pg_class i ON i.oid = indexrelid JOIN pg_class t ON t.oid = indrelid
    JOIN pg_namespace n ON n.oid = i.relnamespace
    WHERE starts_with(i.relname, 'memoryadmin_') AND NOT starts_with(t.relname, 'memoryadmin_')
      AND n.nspname <> 'memoryadmin' AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = i.oid)
    ORDER BY 1, 2
"""
SCHEMA = (
    "SELECT pg_has_role(nspowner, 'USAGE'), nspowner::regrole::text FROM pg_namespace WHERE nspname = 'memoryadmin'"
)
# PostgreSQL numbers its own objects below 16384.
DEPENDANTS = """
    WITH needs AS MATERIALIZED (
        SELECT classid, objid FROM (SELECT * FROM pg_depend WHERE deptype = 'n' AND refobjid >= 16384 OFFSET 0) d
        WHERE (pg_identify_object(refclassid, refobjid, 0)).schema = 'memoryadmin')
    SELECT DISTINCT pg_describe_object(classid, objid, 0)
    FROM needs, pg_identify_object_as_address(classid, objid, 0) own
    WHERE split_part(own.object_names[1], '.', 1) <> 'memoryadmin' AND 'memoryadmin_capture' <> ALL(own.object_names)
      AND (pg_identify_object(classid, objid, 0)).schema IS DISTINCT FROM 'memoryadmin'
    ORDER BY 1
"""


@dataclass(frozen=True)
class Index:
    alias: str
    schema: str
    name: str
    may_drop: bool
    owner: str


@dataclass(frozen=True)
class Schema:
    may_drop: bool
    owner: str


def indexes() -> list[Index]:
    found = []
    for alias in dict.fromkeys([database.MAIN, tables.checkpoint_alias()]):
        database.connect(alias)
        found += [Index(alias, *row) for row in database.rows(INDEXES, alias=alias)]
    return found


def schema() -> Schema | None:
    return next((Schema(*row) for row in database.rows(SCHEMA)), None)


def dependants() -> list[str]:
    """Other people's views, triggers and columns that dropping our schema would take along."""
    return [name for (name,) in database.rows(DEPENDANTS)]


def drop_index(index: Index) -> None:
    """Outside a transaction. The agents go on reading and writing."""
    name = database.identifier(index.schema, index.name)
    database.execute(f"DROP INDEX CONCURRENTLY IF EXISTS {name}", alias=index.alias)


def drop_schema() -> None:
    database.execute("DROP SCHEMA memoryadmin CASCADE")
