"""One pass over a whole table, for the few rows that may mention somebody."""

import re
from collections.abc import Collection, Sequence
from contextlib import closing
from itertools import islice
from typing import Any

from django.db import connections
from psycopg import capabilities

from memoryadmin.rules.patterns import Address
from memoryadmin.rules.sieve import Sieve
from memoryadmin.store import database
from memoryadmin.store.tables import CheckpointTables, StoreTables

# The database tests for each in turn. Past this many, it is quicker to send us every row.
MAX_PREFILTERED = 16
BATCH = 100

# As bytes, which LIKE compares faster than characters. `jsonb_send` gives a control byte, and then the text.
SAID = "textsend(prefix || ' ' || key) || coalesce(jsonb_send(value), '')"
MEMORIES = "SELECT {said}, prefix, key FROM {store} WHERE {condition}"
THREADS = """
    SELECT convert_to(concat_ws(' ', thread_id, checkpoint -> 'channel_values', metadata), 'UTF8'), thread_id
    FROM {checkpoints} WHERE thread_id = ANY(%(threads)s)
    UNION ALL SELECT blob, thread_id FROM {blobs} WHERE thread_id = ANY(%(threads)s) AND blob IS NOT NULL
    UNION ALL SELECT blob, thread_id FROM {writes} WHERE thread_id = ANY(%(threads)s) AND blob IS NOT NULL
"""
WORDS = "convert_to(concat_ws(' ', {columns}), 'UTF8')"
OURS = "SELECT {said}, id FROM {table} WHERE {condition} AND {prefilter}"


def memories(tables: StoreTables, sieve: Sieve, *, whole_ids: bool) -> set[Address]:
    condition, params = _prefilter(SAID, sieve)
    sql = MEMORIES.format(said=SAID, store=tables.store, condition=condition)
    return {Address(*row) for row in _sift(sql, params, sieve, whole_ids=whole_ids)}


def conversations(tables: CheckpointTables, thread_ids: Collection[str], sieve: Sieve) -> set[str]:
    """In a blob, the byte after an id may be a length that happens to be a letter."""
    sql = THREADS.format(checkpoints=tables.checkpoints, blobs=tables.blobs, writes=tables.writes)
    return {one for (one,) in _sift(sql, {"threads": list(thread_ids)}, sieve, whole_ids=False, alias=tables.alias)}


def ours(table: str, columns: Sequence[str], condition: str, sieve: Sieve) -> list[int]:
    said = WORDS.format(columns=", ".join(map(database.identifier, columns)))
    # Our rows keep JSON as text, in which any letter may be an escape.
    prefilter, params = _prefilter(said, sieve, "\\u")
    sql = OURS.format(said=said, table=table, condition=condition, prefilter=prefilter)
    return sorted(pk for (pk,) in _sift(sql, params, sieve, whole_ids=False))


def _prefilter(said: str, sieve: Sieve, *more: str) -> tuple[str, list[list[bytes]]]:
    """Patterns that cost little and let few rows through: a phone's digits in order, and an e-mail's shape."""
    pieces = [*map(database.like, (*sieve.ids, *sieve.fields, *more)), *map("%".join, sieve.phones)]
    # A letter may be in either case. Each pattern is another pass over the text, so several e-mails share one.
    shapes = [re.sub("[a-z]", "_", database.like(email)) for email in sieve.emails]
    patterns = [f"%{piece}%".encode() for piece in (*pieces, *(["@"] if len(shapes) > 1 else shapes))]
    return (f"{said} LIKE ANY(%s::bytea[])", [patterns]) if len(patterns) <= MAX_PREFILTERED else ("true", [])


def _sift(
    sql: str, params: database.Params, sieve: Sieve, *, whole_ids: bool, alias: str = database.MAIN
) -> set[tuple[Any, ...]]:
    """The first column is sifted, and the others are returned.

    Unlike a cursor, a stream allows a parallel plan. That helps only where `params` let few rows through to us.
    """
    found: set[tuple[Any, ...]] = set()
    size = BATCH if capabilities.has_stream_chunked() else 1
    connection = connections[alias]
    with (
        database.patiently(alias, alone=not params),
        connection.wrap_database_errors,
        connection.connection.cursor() as cursor,
        closing(cursor.stream(sql, params, binary=True, size=size)) as rows,
    ):
        while batch := list(islice(rows, BATCH)):
            found.update(batch[place][1:] for place in sieve.passing([row[0] for row in batch], whole_ids=whole_ids))
    return found
