"""As many of a conversation's rows as a page can afford. Each checkpoint repeats every message before it."""

from memoryadmin.rules import values
from memoryadmin.rules.transcripts import ThreadRows
from memoryadmin.store import database
from memoryadmin.store.tables import CheckpointTables

MAX_BYTES = 20_000_000
# The names and ids in a row, as JSON.
ROW_BYTES = 400

# One statement, so one snapshot. Rows are taken by rank until the budget is spent:
#   0  the conversation's last checkpoint
#   1  its blobs, the last snapshot of each DeltaChannel, and its pending writes
#   2  checkpoints and writes, newest first, which grow linearly and tell when each message came and went;
#      with the last checkpoint of a subgraph, its blobs
#   3  older blobs, newest first
# A blob's length is known without reading it, and it doubles in hexadecimal.
WITHIN_BUDGET = """
    WITH steps AS (
        SELECT ctid AS place, checkpoint_ns, checkpoint ->> 'id' AS id,
               octet_length(checkpoint::text) + octet_length(metadata::text) AS size,
               row_number() OVER (PARTITION BY checkpoint_ns ORDER BY checkpoint ->> 'id' DESC) = 1 AS is_last,
               checkpoint -> 'channel_versions' AS versions
        FROM {checkpoints} WHERE thread_id = %(thread)s
    ), heads AS (
        SELECT jsonb_object_agg(checkpoint_ns, jsonb_build_object('id', id, 'versions', versions)) AS head
        FROM steps WHERE is_last
    ), versions AS (
        SELECT b.ctid AS place, checkpoint_ns, {version} AS version, head -> checkpoint_ns ->> 'id' AS id,
               2 * coalesce(octet_length(blob), 0)::bigint AS size,
               {version} = head -> checkpoint_ns -> 'versions' ->> channel
               OR row_number() OVER (PARTITION BY checkpoint_ns, channel ORDER BY {version} DESC) = 1 AS is_last
        FROM {blobs} b, heads WHERE thread_id = %(thread)s
    ), ranked AS (
        SELECT 0 AS source, place, size, CASE WHEN is_last AND checkpoint_ns = '' THEN 0 ELSE 2 END AS rank, id AS age
        FROM steps
        UNION ALL
        SELECT 1, place, size, CASE WHEN is_last IS NOT TRUE THEN 3 WHEN checkpoint_ns = '' THEN 1 ELSE 2 END,
               CASE WHEN is_last IS NOT TRUE THEN version WHEN checkpoint_ns = '' THEN '' ELSE coalesce(id, '') END
        FROM versions
        UNION ALL
        SELECT 2, w.ctid, 2 * octet_length(blob)::bigint,
               CASE WHEN checkpoint_ns = '' AND checkpoint_id = head -> '' ->> 'id' THEN 1 ELSE 2 END,
               CASE WHEN checkpoint_ns = '' AND checkpoint_id = head -> '' ->> 'id' THEN '' ELSE checkpoint_id END
        FROM {writes} w, heads WHERE thread_id = %(thread)s
    ), kept AS (
        SELECT source, place FROM (
            SELECT source, place, sum(size + %(row)s) OVER (ORDER BY rank, age DESC, source, size, place) AS spent
            FROM ranked WHERE size + %(row)s <= %(budget)s
        ) running WHERE spent <= %(budget)s
    )
    SELECT -1, ((SELECT count(*) FROM kept) = (SELECT count(*) FROM ranked))::text
"""
KEPT = """
    UNION ALL SELECT {source}, to_jsonb(t)::text FROM {table} t
    WHERE thread_id = %(thread)s AND ctid IN (SELECT place FROM kept WHERE source = {source})
"""


def for_reading(tables: CheckpointTables, thread_id: str, *, budget: int = MAX_BYTES) -> tuple[ThreadRows, bool]:
    """The rows, as `whole_rows.of_thread` gives them, and whether they are all that there are."""
    sql = WITHIN_BUDGET.format(
        checkpoints=tables.checkpoints,
        blobs=tables.blobs,
        writes=tables.writes,
        version="''::text" if tables.shallow else "version",
    ) + "".join(KEPT.format(source=source, table=table) for source, table in enumerate(tables.all))
    params = {"thread": thread_id, "budget": budget, "row": ROW_BYTES}
    (_marker, complete), *found = sorted(database.rows(sql, params, alias=tables.alias))
    rows: ThreadRows = {table.name: [] for table in tables.all}
    for source, text in found:
        rows[tables.all[source].name].append(values.loads(text))
    return rows, complete == "true"
