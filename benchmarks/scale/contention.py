"""How much of the agent's delay comes from sharing the processor with us, and how much from the database."""

import json
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from benchmarks.scale import building, deleting, measuring, people
from benchmarks.scale.measuring import Bench, apart
from memoryadmin import helper_process
from memoryadmin.store import database

BUSY_SECONDS = 8


def contention(bench: Bench) -> None:
    cores = len(os.sched_getaffinity(0))
    with measuring.agent_at_work(bench, "unrelated computing on every core"), ThreadPoolExecutor(cores) as pool:
        list(pool.map(apart, [_compute] * cores))
    due = building.due_again(bench)
    with measuring.agent_at_work(bench, "a worker's scan that is kept to one core"):
        assert apart(_on_one_core, building.scan_as_a_worker, due).result, "Nothing was scanned."
    ids = list(map(people.person_id, deleting.still_there(bench, min(deleting.MANY, bench.people // 50))))
    bench.settle()
    with measuring.agent_at_work(bench, "a bulk erasure that is kept to one core"):
        apart(_on_one_core, deleting.erased, ids)


def _compute() -> None:
    os.nice(helper_process.NICENESS)
    rows, until = [{"key": str(number)} for number in range(100_000)], time.monotonic() + BUSY_SECONDS
    while time.monotonic() < until:
        json.loads(json.dumps(rows))


def _on_one_core(work: Callable[[Any], object], argument: object) -> object:
    """With the server process of its connection."""
    for pid in (os.getpid(), database.scalar("SELECT pg_backend_pid()")):
        os.sched_setaffinity(pid, {max(os.sched_getaffinity(pid))})
    return work(argument)
