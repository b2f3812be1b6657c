"""Writes the sample data through LangGraph's own store and checkpointer."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.store.base import PutOp
from langgraph.store.postgres import PostgresStore
from langgraph.store.postgres.base import PostgresIndexConfig
from psycopg import Connection
from psycopg.rows import DictRow, dict_row

from memoryadmin.demo import agent, backdate, embedder
from memoryadmin.demo.shop import Memory, Shop

BATCH_SIZE = 250
REPORT_EVERY = 100


def write(url: str, shop: Shop, report: Callable[[str], None]) -> None:
    # A connection each, because the checkpointer writes from another thread while a node uses the store.
    with _connect(url) as for_store, _connect(url) as for_saver:
        vectors = _has_pgvector(for_store)
        if not vectors:
            report("pgvector is not available, so the sample memories get no embeddings.")
        store = PostgresStore(for_store, index=_index(report) if vectors else None)
        saver = PostgresSaver(for_saver)
        # An interrupted seeding may have made the column for an embedder of other dimensions.
        for_store.execute("DROP TABLE IF EXISTS store_vectors, vector_migrations")
        store.setup()
        saver.setup()
        memories = shop.memories + shop.written_in_conversations()
        # Transactions spare thousands of commits, and nobody sees a row before it is backdated.
        with for_store.transaction(), for_saver.transaction():
            report(f"Writing {len(memories):,} sample memories…")
            for start in range(0, len(shop.memories), BATCH_SIZE):
                store.batch([_put(memory) for memory in shop.memories[start : start + BATCH_SIZE]])
            _play_conversations(shop, store, saver, report)
            backdate.memories(for_store, memories, vectors=vectors)
            backdate.conversations(for_saver, shop.conversations)


def _index(report: Callable[[str], None]) -> PostgresIndexConfig:
    dimensions = embedder.choose(report)
    report(embedder.describe())
    known: dict[str, list[float]] = {}

    def embed(texts: Sequence[str]) -> list[list[float]]:
        """Customers share most of their wordings, so each text is embedded once."""
        fresh = [text for text in dict.fromkeys(texts) if text not in known]
        known.update(zip(fresh, embedder.as_stored(fresh), strict=True))
        return [known[text] for text in texts]

    # No approximate index: at this size an exact search is fast, and it never misses a row of one customer.
    return {"dims": dimensions, "embed": embed, "fields": ["text"], "ann_index_config": {"kind": "flat"}}


def _connect(url: str) -> Connection[DictRow]:
    return Connection.connect(url, autocommit=True, row_factory=dict_row, options="-c search_path=public")


def _has_pgvector(connection: Connection[DictRow]) -> bool:
    return connection.execute("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'").fetchone() is not None


def _put(memory: Memory) -> PutOp:
    ttl = memory.ttl / timedelta(minutes=1) if memory.ttl else None
    return PutOp(memory.namespace, memory.key, memory.value, ttl=ttl)


def _play_conversations(shop: Shop, store: PostgresStore, saver: PostgresSaver, report: Callable[[str], None]) -> None:
    graph = agent.build(store, saver)
    for done, conversation in enumerate(shop.conversations):
        if done % REPORT_EVERY == 0:
            report(f"Playing sample conversations: {done} of {len(shop.conversations)}…")
        # A second seeding would otherwise continue the first one's conversation.
        saver.delete_thread(conversation.id)
        agent.play(graph, conversation)
