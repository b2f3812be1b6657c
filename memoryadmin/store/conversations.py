"""The checkpointer's threads: who they name, how large they are, and deleting them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice

from memoryadmin.backend import arrays
from memoryadmin.rules import dates, values
from memoryadmin.rules.config import ThreadsSection
from memoryadmin.rules.ownership import ids_in
from memoryadmin.rules.patterns import PERSON
from memoryadmin.store import database
from memoryadmin.store.memories import names_any
from memoryadmin.store.tables import CheckpointTables

SIZES = """
    SELECT wanted, c.number, b.number, w.number, coalesce(c.size, 0) + coalesce(b.size, 0) + coalesce(w.size, 0),
           c.first, c.last
    FROM unnest(%s::text[]) wanted,
    LATERAL (SELECT count(*), sum(pg_column_size(checkpoint)), min(checkpoint ->> 'ts'), max(checkpoint ->> 'ts')
             FROM {checkpoints} WHERE thread_id = wanted) c(number, size, first, last),
    LATERAL (SELECT count(*), sum(octet_length(blob)) FROM {blobs} WHERE thread_id = wanted) b(number, size),
    LATERAL (SELECT count(*), sum(octet_length(blob)) FROM {writes} WHERE thread_id = wanted) w(number, size)
"""
HOLDING_TEXT = """
    SELECT DISTINCT thread_id FROM unnest(%(threads)s::text[]) AS wanted(thread_id), unnest(%(texts)s::text[]) sought
    WHERE EXISTS (SELECT FROM {blobs} WHERE thread_id = wanted.thread_id
                  AND position(convert_to(sought, 'UTF8') IN blob) > 0)
       OR EXISTS (SELECT FROM {writes} WHERE thread_id = wanted.thread_id
                  AND position(convert_to(sought, 'UTF8') IN blob) > 0)
       OR EXISTS (SELECT FROM {checkpoints}, jsonb_path_query(checkpoint, 'lax $.channel_values.*') inline
                  WHERE thread_id = wanted.thread_id AND strpos(inline #>> '{{}}', sought) > 0)
"""
# An odd id is left for the rules to judge.
NAMES_SOMEBODY = """CASE jsonb_typeof(metadata -> {key}) WHEN 'number' THEN octet_length(metadata ->> {key}) <= 500
    WHEN 'string' THEN octet_length(metadata ->> {key}) <= 500 AND ascii(metadata ->> {key}) BETWEEN 33 AND 126
    ELSE false END"""


@dataclass(frozen=True)
class Thread:
    id: str
    checkpoints: int
    blobs: int
    writes: int
    # In bytes.
    size: int
    started: datetime | None
    last_active: datetime | None

    @property
    def version(self) -> str:
        """Changes whenever the conversation goes on."""
        return f"{self.checkpoints}-{self.writes}-{self.last_active and self.last_active.timestamp()}"


def candidates(
    tables: CheckpointTables, section: ThreadsSection, people: Collection[str], *, by_metadata: bool = True
) -> set[str]:
    """The threads whose metadata or id may name one of these people."""
    keys = {f"key{index}": key for index, key in enumerate(section.metadata_keys if by_metadata else ())}
    named = " OR ".join(names_any(f"(metadata -> %({name})s::text)", "%(people)s") for name in keys) or "false"
    queries = [f"SELECT thread_id FROM {tables.checkpoints} WHERE {named}"]
    spelled = [(pattern, person) for pattern in section.id_patterns for person in people]
    exact = [pattern.replace(PERSON, person) for pattern, person in spelled if "*" not in pattern]
    loose = [
        database.like(pattern).replace("*", "%").replace(PERSON, database.like(person))
        for pattern, person in spelled
        if "*" in pattern
    ]
    # All three tables, because an interrupted delete or run can leave blobs and writes with no checkpoint.
    for table in tables.all:
        queries.append(f"SELECT thread_id FROM {table} WHERE thread_id = ANY(%(exact)s::text[])")
        if loose:
            distinct = f"(SELECT DISTINCT thread_id FROM {table} OFFSET 0) ids"
            queries.append(f"SELECT thread_id FROM {distinct} WHERE thread_id LIKE ANY(%(loose)s::text[])")
    params = {**keys, "people": list(people), "exact": exact, "loose": loose}
    with database.patiently(tables.alias):
        return {thread_id for (thread_id,) in database.rows(" UNION ALL ".join(queries), params, alias=tables.alias)}


def perhaps_unnamed(tables: CheckpointTables, section: ThreadsSection) -> Iterator[list[str]]:
    """In batches: all threads but those whose every checkpoint names somebody."""
    keys = {f"key{index}": key for index, key in enumerate(section.metadata_keys)}
    named = " OR ".join(NAMES_SOMEBODY.format(key=f"%({name})s::text") for name in keys) or "false"
    sql = f"SELECT DISTINCT thread_id FROM {tables.checkpoints} WHERE NOT ({named})"
    ids = (thread_id for (thread_id,) in database.stream(sql, keys, alias=tables.alias))
    with database.patiently(tables.alias), closing(ids):
        while batch := list(islice(ids, database.STREAM_BATCH)):
            yield batch


def named_in_metadata(
    tables: CheckpointTables, section: ThreadsSection, thread_ids: Collection[str]
) -> dict[str, set[str]]:
    """Everyone that any checkpoint of each thread names."""
    owners: dict[str, set[str]] = defaultdict(set)
    held = "".join(", (metadata -> %s::text)::text" for _key in section.metadata_keys)
    sql = f"SELECT DISTINCT thread_id{held} FROM {tables.checkpoints} WHERE thread_id = ANY(%s::text[])"
    params = [*section.metadata_keys, arrays.texts(thread_ids)]
    for thread_id, *named in database.rows(sql, params, alias=tables.alias) if held else ():
        for one in filter(None, named):
            owners[thread_id] |= ids_in(values.loads(one))
    return owners


def describe(tables: CheckpointTables, thread_ids: Collection[str]) -> list[Thread]:
    """Those of these threads that have any row."""
    found = database.rows(_sql(SIZES, tables), [sorted(thread_ids)], alias=tables.alias)
    return [
        Thread(row[0], row[1], row[2], row[3], row[4], *map(dates.parse, row[5:])) for row in found if any(row[1:4])
    ]


def next_ids(tables: CheckpointTables, *, after: str | None, limit: int) -> list[str]:
    condition, params = ("true", [limit]) if after is None else ("thread_id > %s", [after, limit])
    sql = f"SELECT DISTINCT thread_id FROM {tables.checkpoints} WHERE {condition} ORDER BY thread_id LIMIT %s"
    return [thread_id for (thread_id,) in database.rows(sql, params, alias=tables.alias)]


def active_since(tables: CheckpointTables, since: datetime) -> list[str]:
    """LangGraph writes the time as text, always in UTC."""
    sql = f"""SELECT DISTINCT thread_id FROM {tables.checkpoints} WHERE (checkpoint ->> 'ts') COLLATE "C" >= %s"""
    with database.patiently(tables.alias, alone=True):
        return [
            thread_id for (thread_id,) in database.rows(sql, [since.astimezone(UTC).isoformat()], alias=tables.alias)
        ]


def existing(tables: CheckpointTables, thread_ids: Collection[str]) -> set[str]:
    sql = f"SELECT id FROM unnest(%s::text[]) id WHERE EXISTS (SELECT FROM {tables.checkpoints} WHERE thread_id = id)"
    return {thread_id for (thread_id,) in database.rows(sql, [list(thread_ids)], alias=tables.alias)}


def holding_text(tables: CheckpointTables, thread_ids: Collection[str], texts: list[str]) -> list[str]:
    """Those of these threads that hold one of the texts word for word. An encrypted blob cannot be searched."""
    params = {"threads": list(thread_ids), "texts": texts}
    return [thread_id for (thread_id,) in database.rows(_sql(HOLDING_TEXT, tables), params, alias=tables.alias)]


def lock(tables: CheckpointTables, thread_ids: Sequence[str]) -> None:
    for table in tables.all:
        sql = f"SELECT count(*) FROM (SELECT FROM {table} WHERE thread_id = ANY(%s) FOR UPDATE NOWAIT) locked"
        database.execute(sql, [list(thread_ids)], alias=tables.alias)


def delete(tables: CheckpointTables, thread_ids: Sequence[str]) -> None:
    for table in tables.all:
        database.execute(f"DELETE FROM {table} WHERE thread_id = ANY(%s)", [list(thread_ids)], alias=tables.alias)


def _sql(template: str, tables: CheckpointTables) -> str:
    return template.format(checkpoints=tables.checkpoints, blobs=tables.blobs, writes=tables.writes)
