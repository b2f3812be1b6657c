"""Filling LangGraph's tables. LangGraph makes the tables and one conversation; the rows are copied in for speed."""

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.postgres import PostgresStore

from benchmarks.scale import people

MODEL_THREAD = "model"
# One conversation in twenty records no owner.
UNASSIGNED_EVERY = 20

INDEXES = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' AND tablename = 'store'"
# An agent's rows lie in the order in which they were written, so a person's are scattered over the table.
FILL = "INSERT INTO store SELECT * FROM arriving ORDER BY updated_at"
CONVERSATIONS = """
    INSERT INTO checkpoints
    SELECT thread, checkpoint_ns, checkpoint_id, parent_checkpoint_id, type,
           checkpoint || jsonb_build_object('ts', at),
           metadata || jsonb_strip_nulls(jsonb_build_object('user_id', person))
    FROM checkpoints, threads ORDER BY at;
    INSERT INTO checkpoint_blobs SELECT thread, checkpoint_ns, channel, version, type, blob
    FROM checkpoint_blobs, threads ORDER BY at;
    INSERT INTO checkpoint_writes
    SELECT thread, checkpoint_ns, checkpoint_id, task_id, idx, channel, type, blob, task_path
    FROM checkpoint_writes, threads ORDER BY at
"""


def thread_of(number: int) -> str:
    return f"thread-{number:08x}"


def load(url: str, memories: int) -> None:
    with PostgresStore.from_conn_string(url) as store:
        store.setup()
    with PostgresSaver.from_conn_string(url) as saver:
        saver.setup()
        graph = StateGraph(MessagesState).add_node("reply", lambda state: {"messages": [("ai", "Записала, спасибо.")]})
        said = {"messages": [("user", "Добрый день! I would like my usual green tea, delivered on Friday.")]}
        graph.add_edge(START, "reply").compile(saver).invoke(said, {"configurable": {"thread_id": MODEL_THREAD}})
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("SET work_mem = '1GB'; SET maintenance_work_mem = '1GB'")
            _copy_memories(connection, memories)
            _copy_conversations(connection, memories // people.MEMORIES_EACH)
            saver.delete_thread(MODEL_THREAD)
            connection.execute("VACUUM ANALYZE")


def _copy_memories(connection: psycopg.Connection, memories: int) -> None:
    connection.execute("CREATE TEMP TABLE arriving (LIKE store)")
    columns = "prefix, key, value, created_at, updated_at, expires_at, ttl_minutes"
    with connection.cursor().copy(f"COPY arriving ({columns}) FROM STDIN") as copy:
        for row in people.Crowd().rows(memories):
            copy.write_row(row)
    definitions = [definition for (definition,) in connection.execute(INDEXES) if "store_pkey" not in definition]
    for definition in definitions:
        connection.execute(f"DROP INDEX {definition.split()[2]}")
    connection.execute("ALTER TABLE store DROP CONSTRAINT store_pkey")
    for statement in (FILL, "DROP TABLE arriving", "ALTER TABLE store ADD PRIMARY KEY (prefix, key)", *definitions):
        connection.execute(statement)


def _copy_conversations(connection: psycopg.Connection, count: int) -> None:
    connection.execute(
        "CREATE TEMP TABLE threads (thread text, person text, "
        "at timestamptz DEFAULT now() - interval '1 hour' - random() * interval '365 days')"
    )
    with connection.cursor().copy("COPY threads (thread, person) FROM STDIN") as copy:
        for number in range(count):
            copy.write_row((thread_of(number), people.person_id(number) if (number + 1) % UNASSIGNED_EVERY else None))
    connection.execute(CONVERSATIONS)
