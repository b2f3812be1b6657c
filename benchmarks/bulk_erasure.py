"""Erases a list of people in one go, beside a loop over LangGraph's own API on a copy of the same database.

Run from the checkout: python -m benchmarks.bulk_erasure [PEOPLE]
"""

import json
import resource
import sys
import tempfile
import time
from pathlib import Path

import psycopg
from psycopg.conninfo import make_conninfo

from memoryadmin import private_postgres
from tests.support.agent import Agent
from tests.support.processes import command

MEMORIES_EACH = 10
CONFIG = """
[[layouts]]
namespace = "customers.{person}.profile"
kind = "profile"

[[layouts]]
namespace = "customers.{person}.**"
"""
# One real conversation is copied for everyone, since running a graph for each would take most of the time.
LOAD = f"""
    CREATE TEMP TABLE ids AS SELECT 'c-' || n AS id, n FROM generate_series(1, {{people}}) n;
    INSERT INTO store (prefix, key, value)
    SELECT 'customers.' || id || '.profile', 'profile',
           jsonb_build_object('email', 'customer' || n || '@example.com', 'phone', '+7 000 ' || 1000000 + n) FROM ids;
    INSERT INTO store (prefix, key, value)
    SELECT 'customers.' || id || '.facts', md5(id || k),
           jsonb_build_object('text', 'Любит зелёный чай, and orders it every month', 'source', 'chat-2026-10-04')
    FROM ids, generate_series(2, {MEMORIES_EACH}) k;
    INSERT INTO checkpoints
    SELECT 'thread-' || n, checkpoint_ns, checkpoint_id, parent_checkpoint_id, type, checkpoint,
           metadata || jsonb_build_object('user_id', id) FROM checkpoints, ids;
    INSERT INTO checkpoint_blobs SELECT 'thread-' || n, checkpoint_ns, channel, version, type, blob
    FROM checkpoint_blobs, ids;
    INSERT INTO checkpoint_writes
    SELECT 'thread-' || n, checkpoint_ns, checkpoint_id, task_id, idx, channel, type, blob, task_path
    FROM checkpoint_writes, ids;
    ANALYZE
"""


def main(erased: int) -> None:
    with tempfile.TemporaryDirectory() as home, private_postgres.running(Path(home)) as server:
        ours, theirs = (make_conninfo(server, dbname=name) for name in ("ours", "theirs"))
        with psycopg.connect(server, autocommit=True) as admin:
            admin.execute("CREATE DATABASE ours")
            with Agent(ours) as agent:
                agent.setup()
                agent.talk("model")
                agent.sql(LOAD.format(people=2 * erased))
            admin.execute("CREATE DATABASE theirs TEMPLATE ours")
        numbers = range(2, 2 * erased + 1, 2)
        baseline = _loop(theirs, numbers)
        seconds = _erase(ours, home, numbers)
    print(f"{erased:,} of {2 * erased:,} people, with {MEMORIES_EACH} memories and a conversation each")
    print(f"LangGraph loop, deleting only: {baseline:.0f} s")
    print(f"erase --from-file:             {seconds:.0f} s, {seconds / baseline:.2f} times the loop")
    print(f"Largest process:               {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024} MB")


def _loop(url: str, numbers: range) -> float:
    started = time.perf_counter()
    with Agent(url) as agent:
        for number in numbers:
            for item in agent.store.search(("customers", f"c-{number}"), limit=1000, refresh_ttl=False):
                agent.store.delete(item.namespace, item.key)
            agent.saver.delete_thread(f"thread-{number}")
    return time.perf_counter() - started


def _erase(url: str, home: str, numbers: range) -> float:
    def run(*arguments: str, stdin: str = "") -> str:
        result = command(*arguments, stdin=stdin, seconds=3600, database_url=url, home=home)
        assert result.returncode == 0, result.stderr[-2000:]
        return str(result.stdout)

    run("migrate")
    run("configure", "-", stdin=CONFIG)
    run("sync")
    started = time.perf_counter()
    output = run("erase", "--from-file", "-", "--yes", "--json", stdin="\n".join(f"c-{n}" for n in numbers))
    seconds = time.perf_counter() - started
    receipts = [report["receipt"] for report in json.loads(output)["people"]]
    assert [receipt["deleted"]["memories"] for receipt in receipts] == [MEMORIES_EACH] * len(numbers)
    return seconds


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
