"""Timing, peak memory, the agent's latency meanwhile, and the table of results."""

import multiprocessing
import random
import resource
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import django
import psycopg
from langgraph.store.postgres import PostgresStore

from benchmarks.scale import people

IDLE_SECONDS = 5
PROBE_PAUSE_SECONDS = 0.02
MAX_MEGABYTES = 300
# With a larger share of the processor withheld, an idle call waits for the host, and flatters any work beside it.
BUSY_HOST = 0.2


@dataclass(frozen=True)
class Bench:
    url: str
    home: Path
    memories: int

    @property
    def people(self) -> int:
        return self.memories // people.MEMORIES_EACH

    def sql(self, statement: str, *params: object) -> list[tuple[Any, ...]]:
        with psycopg.connect(self.url, autocommit=True, options="-c search_path=public,memoryadmin") as connection:
            cursor = connection.execute(statement, params or None)
            return cursor.fetchall() if cursor.description is not None else []

    def settle(self) -> None:
        """What autovacuum and the checkpointer would do soon, so that it falls into no measurement."""
        self.sql("VACUUM ANALYZE")
        self.sql("CHECKPOINT")


def say(work: str, ours: str, baseline: str = "", result: str = "", met: bool | None = None) -> None:
    verdict = "" if met is None else "met" if met else "MISSED"
    print(f"| {work} | {ours} | {baseline} | {result} | {verdict} |", flush=True)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.{1 if seconds < 0.01 else 0}f} ms" if seconds < 1 else f"{seconds:,.1f} s"


def faster(work: str, ours: float, name: str, theirs: float, *, times: float) -> None:
    ratio = theirs / ours
    say(work, duration(ours), f"{name}: {duration(theirs)}", f"{ratio:.1f}x faster (target {times})", ratio >= times)


def within(work: str, ours: float, name: str, theirs: float, *, times: float | None) -> None:
    ratio, target = ours / theirs, f" (target {times})" if times else ""
    say(work, duration(ours), f"{name}: {duration(theirs)}", f"{ratio:.2f}x{target}", times and ratio <= times)


def under(work: str, ours: float, limit: float) -> None:
    say(work, duration(ours), "", f"target {duration(limit)}", ours < limit)


def memory(work: str, megabytes: float) -> None:
    say(f"Memory: {work}", f"{megabytes:.0f} MB", "", f"target {MAX_MEGABYTES} MB", megabytes < MAX_MEGABYTES)


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median_of(runs: int, work: Callable[[], object]) -> float:
    """After one run to warm up."""
    return statistics.median([timed(work) for _run in range(runs + 1)][1:])


def in_turns(
    turns: int, ours: Callable[[], object], theirs: Callable[[], object], *, ours_each: int
) -> tuple[float, float]:
    """The median of each. A shared machine's speed changes within seconds, and this way both meet the same changes."""
    theirs()
    rounds = [(median_of(ours_each, ours), timed(theirs)) for _turn in range(turns)]
    return statistics.median(one for one, _other in rounds), statistics.median(other for _one, other in rounds)


def p95(samples: Sequence[float]) -> float:
    return statistics.quantiles(samples, n=20, method="inclusive")[-1]


def peak_megabytes(pid: int | str = "self") -> float:
    """Linux only."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


@dataclass(frozen=True)
class Ticks:
    """The whole machine's processor time so far. Linux only."""

    used: int
    stolen: int

    @classmethod
    def now(cls) -> "Ticks":
        user, nice, system, _idle, _io, irq, soft_irq, stolen = map(int, Path("/proc/stat").read_text().split()[1:9])
        return cls(user + nice + system + irq + soft_irq, stolen)

    def withheld_since(self) -> float:
        """The share of the time wanted since then that a virtual machine's host gave to others."""
        now = self.now()
        used, stolen = now.used - self.used, now.stolen - self.stolen
        return stolen / max(used + stolen, 1)


@dataclass(frozen=True)
class Ran:
    result: Any
    seconds: float
    # Of the largest process.
    megabytes: float


def apart(work: Callable[..., Any], *arguments: object) -> Ran:
    """In a new process, as a command would run, but without the time that it takes to start."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=django.setup) as pool:
        return pool.submit(_run, work, arguments).result()


def _run(work: Callable[..., Any], arguments: tuple[object, ...]) -> Ran:
    started = time.perf_counter()
    result = work(*arguments)
    seconds = time.perf_counter() - started
    return Ran(result, seconds, max(peak_megabytes(), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024))


@contextmanager
def agent_at_work(bench: Bench, during: str) -> Iterator[None]:
    """Reports an agent's `get` and `put` during the block, beside the same just before it."""
    before = Ticks.now()
    with _probing(bench) as idle:
        time.sleep(IDLE_SECONDS)
    withheld = before.withheld_since()
    with _probing(bench) as busy:
        yield
    for name, samples in busy.items():
        work, is_telling = f"Agent's `{name}` during {during}, p95", withheld <= BUSY_HOST
        baseline = "idle" if is_telling else f"idle, no baseline as the host withheld {withheld:.0%}"
        within(work, p95(samples), baseline, p95(idle[name]), times=1.5 if is_telling else None)
    bench.sql("DELETE FROM store WHERE prefix = 'handbook.probe'")


@contextmanager
def _probing(bench: Bench) -> Iterator[dict[str, list[float]]]:
    samples: dict[str, list[float]] = {"get": [], "put": []}
    stop = threading.Event()

    def probe() -> None:
        with PostgresStore.from_conn_string(bench.url) as store:
            while not stop.wait(PROBE_PAUSE_SECONDS):
                number = random.randrange(bench.people)
                profile, key = (*people.head_of(number), "profile"), str(number % 200)
                samples["get"].append(timed(lambda: store.get(profile, "profile")))  # noqa: B023
                samples["put"].append(timed(lambda: store.put(("handbook", "probe"), key, {"text": "Tea"})))  # noqa: B023

    thread = threading.Thread(target=probe)
    thread.start()
    try:
        yield samples
    finally:
        stop.set()
        thread.join()


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
