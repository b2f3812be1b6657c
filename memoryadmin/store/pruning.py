"""Cutting a conversation down to its latest checkpoint, by LangGraph's own rules for what a run needs to resume."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from django.db import connections
from langgraph.checkpoint.postgres import PostgresSaver
from psycopg.rows import DictRow, dict_row

from memoryadmin.store import database
from memoryadmin.store.tables import CheckpointTables

DELTA = "delta"
SHALLOW = "shallow"
# The lock timeout is far below PostgreSQL's `deadlock_timeout`, so that in a conflict we give way, not the agent.
SETTINGS = """
    SELECT set_config('search_path', %s, true), set_config('lock_timeout', '50ms', true),
           set_config('statement_timeout', '60s', true), set_config('idle_in_transaction_session_timeout', '30s', true)
"""
CONFLICTS = (psycopg.errors.LockNotAvailable, psycopg.errors.SerializationFailure, psycopg.errors.DeadlockDetected)

# A DeltaChannel counts its updates in the metadata. Just after a snapshot, only a `true` that has a blob shows it.
USING_DELTAS = """
    SELECT id FROM unnest(%s::text[]) id WHERE EXISTS (
        SELECT FROM {checkpoints} c WHERE c.thread_id = id AND (
            c.metadata ?| ARRAY['counters_since_delta_snapshot', 'delta_writes_versioned']
            OR jsonb_typeof(c.checkpoint -> 'channel_values') = 'object' AND EXISTS (
                SELECT FROM jsonb_each(c.checkpoint -> 'channel_values') inline
                WHERE inline.value = 'true' AND EXISTS (
                    SELECT FROM {blobs} b
                    WHERE (b.thread_id, b.checkpoint_ns, b.channel) = (c.thread_id, c.checkpoint_ns, inline.key)
                      AND b.version = c.checkpoint -> 'channel_versions' ->> inline.key OFFSET 0))))
"""


class CannotPrune(Exception):
    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def why_not(tables: CheckpointTables, thread_ids: Collection[str]) -> dict[str, str]:
    """Those that cannot be pruned. A DeltaChannel needs its old checkpoints, and the shallow saver keeps none."""
    if tables.shallow:
        return dict.fromkeys(thread_ids, SHALLOW)
    sql = USING_DELTAS.format(checkpoints=tables.checkpoints, blobs=tables.blobs)
    return {thread_id: DELTA for (thread_id,) in database.rows(sql, [list(thread_ids)], alias=tables.alias)}


def prune(tables: CheckpointTables, thread_id: str) -> None:
    """Commits at once, whatever becomes of the caller's transaction, and is safe to repeat."""
    if tables.shallow:
        raise CannotPrune(SHALLOW)
    try:
        with _transaction(tables) as connection:
            PostgresSaver(connection).prune([thread_id], strategy="keep_latest")
    except NotImplementedError:
        raise CannotPrune(DELTA) from None
    except CONFLICTS as error:
        raise database.Contended from error


@contextmanager
def _transaction(tables: CheckpointTables) -> Iterator[psycopg.Connection[DictRow]]:
    """`prune` names no schema, and sets an isolation level, which PostgreSQL allows only if ours is the same already.

    Every setting ends with the transaction, so that none reaches a pooler's next client.
    """
    params: dict[str, Any] = connections[tables.alias].get_connection_params()
    for djangos_own in ("context", "cursor_factory"):
        params.pop(djangos_own, None)
    path = '"' + tables.checkpoints.schema.replace('"', '""') + '"'
    params["prepare_threshold"] = None
    with psycopg.connect(**params, row_factory=dict_row) as connection:
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        connection.execute(SETTINGS, [path])
        yield connection
