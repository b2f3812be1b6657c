"""Erasures, beside LangGraph's own ways to delete."""

import io
import json
import os
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any
from unittest import mock

from django.core.management import call_command
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.store.postgres import PostgresStore

from benchmarks.scale import load, measuring, people
from benchmarks.scale.measuring import Bench, apart
from memoryadmin import environment
from memoryadmin.services import attachment, conversation_catalog, sweep

MANY = 1000
RUNS = 5
REST_RATIO = 20
AT_REST = f"with a rest ratio of {REST_RATIO}"
TALKATIVE, TALKS = 100, 300
STORE_SCAN = "SELECT count(*) FROM store WHERE prefix || ' ' || key || ' ' || value::text LIKE %s"
CONVERSATION_SCANS = (
    "SELECT count(*) FROM checkpoints WHERE metadata::text LIKE %s",
    "SELECT count(*) FROM checkpoint_blobs WHERE blob LIKE %s::bytea",
    "SELECT count(*) FROM checkpoint_writes WHERE blob LIKE %s::bytea",
)
TALK_AGAIN = """
    INSERT INTO {table} SELECT thread_id || '-' || copy, checkpoint_ns, {columns}
    FROM generate_series(1, %s) copy, {table} WHERE thread_id = ANY(%s) ORDER BY copy
"""
TALKED = {
    "checkpoints": "checkpoint_id, parent_checkpoint_id, type, checkpoint, metadata",
    "checkpoint_blobs": "channel, version, type, blob",
    "checkpoint_writes": "checkpoint_id, task_id, idx, channel, type, blob, task_path",
}


def erase_one(bench: Bench) -> None:
    numbers = [number for number in still_there(bench, 3 * RUNS) if people.has_only_prefixes(number)][: RUNS + 1]
    ids = list(map(people.person_id, numbers))
    more = measuring.median_of(RUNS, lambda: [bench.sql(sql, f"%{ids[0]}%") for sql in CONVERSATION_SCANS])
    previews = [measuring.timed(lambda: _erase([one], "--dry-run")) for one in ids]  # noqa: B023
    scans, whole, deletions = [], [], []
    for one in ids:
        scans.append(measuring.timed(lambda: bench.sql(STORE_SCAN, f"%{one}%")))  # noqa: B023
        with transactions() as held:
            whole.append(measuring.timed(lambda: erased([one])))  # noqa: B023
        deletions.append(max(held))
    name, plain = "one SQL scan of `store` for the id", statistics.median(scans[1:])
    measuring.within("Erasing one person, with receipt", statistics.median(whole[1:]), name, plain, times=1.5)
    measuring.within("The same", statistics.median(whole[1:]), "and of the conversations", plain + more, times=None)
    measuring.within("The preview before it", statistics.median(previews[1:]), name, plain, times=None)
    measuring.under("The deletion itself, prefix layouts", statistics.median(deletions[1:]), 0.1)


def erase_many(bench: Bench) -> None:
    numbers = still_there(bench, 2 * min(MANY, bench.people // 5))
    # In turns of ten, so that both get the same mix of layouts.
    theirs, ours = ([number for place, number in enumerate(numbers) if place // 10 % 2 == side] for side in (0, 1))
    loop = measuring.timed(lambda: _loop(bench, theirs))
    with measuring.agent_at_work(bench, "a bulk erasure"):
        ran = apart(erased, list(map(people.person_id, ours)))
    work = f"Erasing {len(ours):,} people, with receipts"
    measuring.faster(work, ran.seconds, "`search`, `delete`, `delete_thread`", loop, times=5)
    measuring.memory("bulk erasure", ran.megabytes)


def erase_gently(bench: Bench) -> None:
    ids = list(map(people.person_id, still_there(bench, min(MANY, bench.people // 10))))
    with resting(), measuring.agent_at_work(bench, f"a bulk erasure {AT_REST}"):
        ran = apart(erased, ids)
    measuring.say(f"Erasing {len(ids):,} people {AT_REST}", measuring.duration(ran.seconds))


def erase_talkative(bench: Bench) -> None:
    """Our other writers wait for each transaction, and people with many conversations take much longer to delete."""
    numbers = [number for number in still_there(bench, 2 * TALKATIVE) if (number + 1) % load.UNASSIGNED_EVERY]
    numbers = numbers[: min(TALKATIVE, bench.people // 10)]
    for table, columns in TALKED.items():
        bench.sql(TALK_AGAIN.format(table=table, columns=columns), TALKS - 1, list(map(load.thread_of, numbers)))
    conversation_catalog.sync(attachment.attach())
    bench.settle()
    ran = apart(_longest_transaction, list(map(people.person_id, numbers)))
    work = f"Erasing {len(numbers)} people with {TALKS} conversations each"
    measuring.say(work, measuring.duration(ran.seconds), "", f"longest transaction {measuring.duration(ran.result)}")
    measuring.memory("that erasure", ran.megabytes)


def still_there(bench: Bench, count: int) -> list[int]:
    """People whom no earlier run erased, from the end, since the pages show the first."""
    numbers = range(bench.people - 1, max(bench.people - 20 * MANY, 0), -1)
    prefixes = {".".join([*people.head_of(number), "profile"]): number for number in numbers}
    found = bench.sql("SELECT prefix FROM store WHERE prefix = ANY(%s)", list(prefixes))
    return sorted((prefixes[prefix] for (prefix,) in found), reverse=True)[:count]


def erased(ids: list[str]) -> None:
    reports = _erase(ids, "--yes")
    assert all(report["receipt"]["deleted"]["memories"] for report in reports)
    # A namesake in a relation is left for somebody to decide.
    assert all(set(report["remaining"]) <= {"connections"} for report in reports)


@contextmanager
def resting() -> Iterator[None]:
    """For the processes that are started in the block."""
    with mock.patch.dict(os.environ, {environment.REST_RATIO: str(REST_RATIO)}):
        yield


@contextmanager
def transactions() -> Iterator[list[float]]:
    """How long each transaction under the write lock took."""
    held, real = [], attachment.write_lock

    @contextmanager
    def watched(**options: Any) -> Iterator[None]:
        started = time.perf_counter()
        with real(**options):
            yield
        held.append(time.perf_counter() - started)

    with mock.patch.object(attachment, "write_lock", watched), mock.patch.object(sweep, "write_lock", watched):
        yield held


def _longest_transaction(ids: list[str]) -> float:
    with transactions() as held:
        erased(ids)
    return max(held)


def _erase(ids: list[str], *flags: str) -> list[dict[str, Any]]:
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()):
        try:
            call_command("erase", *ids, "--json", *flags)
        except SystemExit as stopped:
            assert stopped.code == 1
    return json.loads(output.getvalue())["people"]


def _loop(bench: Bench, numbers: list[int]) -> None:
    """It is told where each person's rows are, which a real one would have to find out."""
    with PostgresStore.from_conn_string(bench.url) as store, PostgresSaver.from_conn_string(bench.url) as saver:
        for number in numbers:
            person = people.person_id(number)
            places: list[tuple[tuple[str, ...], Any]] = [(people.head_of(number), None)]
            if not people.has_only_prefixes(number):
                places += [(("memories", category, person), None) for category in people.CATEGORIES]
                places.append((("crm", "facts"), {"customer": {"$eq": {"id": person}}}))
            for namespace, wanted in places:
                for item in store.search(namespace, filter=wanted, limit=10_000, refresh_ttl=False):
                    store.delete(item.namespace, item.key)
            saver.delete_thread(load.thread_of(number))
