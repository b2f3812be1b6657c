"""Gives the sample data a past.

LangGraph stamps whatever it writes with the current time and has no way to backdate, so the dates, and only
the dates, are changed by SQL afterwards. A checkpoint's id still encodes the time at which it was really written.
"""

from psycopg import Connection
from psycopg.rows import DictRow

from memoryadmin.demo.shop import TURN_LENGTH, Conversation, Memory

MEMORIES = """
    UPDATE store
    SET created_at = past.created, updated_at = past.updated,
        expires_at = past.updated + store.ttl_minutes * interval '1 minute'
    FROM unnest(%s::text[], %s::text[], %s::timestamptz[], %s::timestamptz[]) AS past (prefix, key, created, updated)
    WHERE store.prefix = past.prefix AND store.key = past.key
"""

VECTORS = """
    UPDATE store_vectors
    SET created_at = past.created, updated_at = past.updated
    FROM unnest(%s::text[], %s::text[], %s::timestamptz[], %s::timestamptz[]) AS past (prefix, key, created, updated)
    WHERE store_vectors.prefix = past.prefix AND store_vectors.key = past.key
"""

# Every turn begins with an "input" checkpoint. The checkpoints of one turn are a second apart.
CHECKPOINTS = """
    WITH turns AS (
        SELECT thread_id, checkpoint_id, past.started,
               count(*) FILTER (WHERE metadata ->> 'source' = 'input')
                   OVER (PARTITION BY thread_id ORDER BY checkpoint_id) - 1 AS turn
        FROM checkpoints JOIN unnest(%s::text[], %s::timestamptz[]) AS past (thread_id, started) USING (thread_id)
    ), moments AS (
        SELECT thread_id, checkpoint_id,
               started + turn * %s::interval
                   + row_number() OVER (PARTITION BY thread_id, turn ORDER BY checkpoint_id) * interval '1 second' AS ts
        FROM turns
    )
    UPDATE checkpoints
    SET checkpoint = jsonb_set(
        checkpoint, '{ts}', to_jsonb(to_char(ts AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"+00:00"'))
    )
    FROM moments
    WHERE checkpoints.thread_id = moments.thread_id AND checkpoints.checkpoint_id = moments.checkpoint_id
"""


def memories(connection: Connection[DictRow], written: list[Memory], *, vectors: bool) -> None:
    columns = (
        [".".join(memory.namespace) for memory in written],
        [memory.key for memory in written],
        [memory.created for memory in written],
        [memory.updated for memory in written],
    )
    connection.execute(MEMORIES, columns)
    if vectors:
        connection.execute(VECTORS, columns)


def conversations(connection: Connection[DictRow], played: list[Conversation]) -> None:
    ids, starts = [each.id for each in played], [each.started for each in played]
    connection.execute(CHECKPOINTS, (ids, starts, TURN_LENGTH))
