"""Somebody else's agent: plain LangGraph on a connection of its own, knowing nothing of us."""

import re
import subprocess
from contextlib import contextmanager

import psycopg
from django.conf import settings
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.postgres import PostgresStore
from psycopg.rows import dict_row, tuple_row

from memoryadmin import private_postgres
from memoryadmin.demo.embedder import embed

DIMENSIONS = len(embed(["probe"])[0])


class Agent:
    def __init__(self, url, *, vectors=False, schema="public", saver=PostgresSaver):
        self.url = url
        self.connection = psycopg.connect(
            url, autocommit=True, row_factory=dict_row, prepare_threshold=None, options=f"-c search_path={schema}"
        )
        index = {"dims": DIMENSIONS, "embed": embed, "fields": ["text"]} if vectors else None
        self.store = PostgresStore(self.connection, index=index)
        self.saver = saver(self.connection)
        graph = StateGraph(MessagesState).add_node("reply", lambda state: {"messages": [("ai", "Noted.")]})
        self.graph = graph.add_edge(START, "reply").compile(checkpointer=self.saver)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.connection.close()

    def setup(self):
        self.store.setup()
        self.saver.setup()

    def put(self, prefix, key, value, **options):
        self.store.put(tuple(prefix.split(".")), key, {"text": value} if isinstance(value, str) else value, **options)

    def put_raw(self, prefix, key, json_text):
        """For values that `put` cannot write, and older versions or other clients could."""
        self.sql("INSERT INTO store (prefix, key, value) VALUES (%s, %s, %s)", prefix, key, json_text)

    def get(self, prefix, key):
        item = self.store.get(tuple(prefix.split(".")), key, refresh_ttl=False)
        return item and item.value

    def talk(self, thread_id, text="Hello", **configurable):
        self.graph.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": thread_id, **configurable}})

    def expire(self, key="%"):
        self.sql("UPDATE store SET expires_at = now() - interval '1 hour', ttl_minutes = 60 WHERE key LIKE %s", key)

    def sql(self, statement, *params):
        cursor = self.connection.cursor(row_factory=tuple_row).execute(statement, params or None)
        return cursor.fetchall() if cursor.description is not None else None

    def row(self, prefix, key):
        sql = "SELECT *, value::text AS raw FROM store WHERE prefix = %s AND key = %s"
        return self.connection.execute(sql, [prefix, key]).fetchone()

    def addresses(self):
        return set(self.sql("SELECT prefix, key FROM store"))

    def threads(self):
        tables = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")
        return {thread for table in tables for (thread,) in self.sql(f"SELECT thread_id FROM {table}")}

    def vectors(self, prefix, key):
        sql = "SELECT field_name, embedding::text FROM store_vectors WHERE prefix = %s AND key = %s"
        return dict(self.sql(sql, prefix, key))

    def embedding_of(self, text):
        return self.sql("SELECT %s::float4[]::vector::text", embed([text])[0])[0][0]

    def tables(self):
        """Every row of LangGraph's tables, to compare before and after."""
        names = self.sql("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
        return {name: sorted(self.sql(f'SELECT t::text FROM "{name}" t')) for (name,) in names}

    @contextmanager
    def transaction(self):
        """A second connection in an open transaction, to hold locks with."""
        with psycopg.connect(self.url) as other:
            yield other

    def run(self, program, *arguments, **options):
        path = private_postgres.program(program, settings.TEST_HOME)
        return subprocess.run([path, "-d", self.url, *arguments], capture_output=True, check=True, **options).stdout

    def dump_holds(self, *texts, but_requests=False):
        """Those of the texts that pg_dump shows anywhere, blobs included."""
        left_out = ["--exclude-table-data=memoryadmin.memoryadmin_request"] if but_requests else []
        dump = self.run("pg_dump", *left_out).decode().lower()
        dump += re.sub(r"\.(\w')", r"\1", dump)  # as `rules.stems` files a word
        return [text for text in texts if text.lower() in dump or text.encode().hex() in dump]
