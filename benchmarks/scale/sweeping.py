"""Sweeps, beside LangGraph's `sweep_ttl`."""

import psycopg
from langchain_core.embeddings import DeterministicFakeEmbedding
from langgraph.store.postgres import PostgresStore
from psycopg.rows import dict_row

from benchmarks.scale import measuring
from benchmarks.scale.deleting import AT_REST, resting, transactions
from benchmarks.scale.measuring import Bench, apart
from memoryadmin.services import sweep, sync
from memoryadmin.services.access import COMMAND_LINE

SWEPT = 100_000
# As in LangGraph's own examples.
DIMENSIONS, FIELDS = 1536, ("text", "context")
# Only so many are to have expired. The others get their date back afterwards.
PUT_OFF_ALL = "UPDATE store SET expires_at = expires_at + interval '100 years' WHERE expires_at < now()"
PUT_OFF = f"""{PUT_OFF_ALL}
    AND expires_at > (SELECT expires_at FROM store WHERE expires_at < now() ORDER BY 1 OFFSET %s LIMIT 1)
"""
BRING_BACK = (
    "UPDATE store SET expires_at = expires_at - interval '100 years' WHERE expires_at > now() + interval '50 years'"
)

EXPIRED_TOGETHER = """
    INSERT INTO store (prefix, key, value, expires_at, ttl_minutes)
    SELECT 'handbook.drafts', n, value, now() - interval '1 day' + n * interval '1 ms', 60
    FROM (SELECT row_number() OVER () AS n, value FROM store LIMIT %s) copied
"""
# They expire in another order than they lie in.
EXPIRED_SHUFFLED = EXPIRED_TOGETHER.replace("n * interval '1 ms'", "random() * interval '1 hour'")
EXPIRED_ANYWHERE = """
    UPDATE store SET expires_at = now() - random() * interval '1 day'
    WHERE ctid = ANY(ARRAY(SELECT ctid FROM store ORDER BY random() LIMIT %s))
"""
EMBED = """
    INSERT INTO store_vectors (prefix, key, field_name, embedding)
    SELECT prefix, key, field, %s::real[]::vector FROM store, unnest(%s::text[]) field WHERE prefix = 'handbook.drafts'
"""


def sweep_expired(bench: Bench) -> None:
    bench.sql(PUT_OFF, SWEPT - 1)
    sync.sync(thorough=False)
    ours, theirs = _sweep_in_turn(bench, "scattered rows")
    catching_up = measuring.timed(lambda: sync.sync(thorough=False))
    measuring.within(
        "With the sync that then tidies the catalog", ours + catching_up, "`sweep_ttl`", theirs, times=None
    )
    bench.sql("VACUUM FULL store")  # or they would fill the gaps that earlier stages left
    bench.sql(EXPIRED_TOGETHER, SWEPT)
    _sweep_in_turn(bench, "neighbouring rows")
    bench.sql(BRING_BACK)


def sweep_embedded(bench: Bench) -> None:
    """Only the expired rows have vectors, and these no index of neighbours, which a deletion leaves to the vacuum."""
    if not bench.sql("SELECT FROM pg_available_extensions WHERE name = 'vector'"):
        measuring.note("This PostgreSQL has no pgvector.")
        return
    embedder = DeterministicFakeEmbedding(size=DIMENSIONS)
    index = {"dims": DIMENSIONS, "embed": embedder, "ann_index_config": {"kind": "flat"}}
    bench.sql(PUT_OFF_ALL)
    try:
        # Our schema has the role's name, and would come first.
        with PostgresStore.from_conn_string(f"{bench.url}&options=-csearch_path%3Dpublic", index=index) as store:
            store.setup()
        bench.sql(EXPIRED_SHUFFLED, min(SWEPT, bench.memories // 10))
        bench.sql(EMBED, [float(number) for number in embedder.embed_query("Tea")], list(FIELDS))
        _sweep_in_turn(bench, "embedded rows")
        assert bench.sql("SELECT count(*) FROM store_vectors") == [(0,)]
    finally:
        bench.sql("DROP TABLE IF EXISTS store_vectors, vector_migrations")
        bench.sql(BRING_BACK)


def sweep_gently(bench: Bench) -> None:
    bench.sql(PUT_OFF_ALL)
    bench.sql(EXPIRED_ANYWHERE, min(SWEPT, bench.memories // 10))
    bench.sql("CLUSTER store USING store_pkey")  # the update has gathered them
    with resting():
        _sweep_in_turn(bench, f"scattered rows {AT_REST}", times=None)
    bench.sql(BRING_BACK)


def _sweep_in_turn(bench: Bench, rows: str, *, times: float | None = 10) -> tuple[float, float]:
    """Each starts from a checkpoint, after which the first change to a page logs all of it."""
    [(pages,)] = bench.sql("SELECT count(DISTINCT (ctid::text::point)[0]) FROM store WHERE expires_at < now()")
    bench.settle()
    with psycopg.connect(bench.url, row_factory=dict_row) as connection, connection.transaction(force_rollback=True):
        theirs = measuring.timed(PostgresStore(connection).sweep_ttl)
    bench.settle()
    with measuring.agent_at_work(bench, f"a sweep of {rows}"):
        ran = apart(_sweep)
    deleted, longest = ran.result
    measuring.within(f"Sweeping {deleted:,} {rows}, {pages:,} pages", ran.seconds, "`sweep_ttl`", theirs, times=times)
    measuring.under("Its longest transaction", longest, 0.25)
    measuring.memory("sweep", ran.megabytes)
    return ran.seconds, theirs


def _sweep() -> tuple[int, float]:
    with transactions() as held:
        return sweep.run(sweep.start(COMMAND_LINE).pk).deleted, max(held)
