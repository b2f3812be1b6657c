"""Sharing work between processes, by ranges of ids."""

import multiprocessing
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, as_completed, wait
from typing import Any, TypeVar

from django.conf import settings
from django.db.models import F, QuerySet

from memoryadmin import helper_process

T = TypeVar("T")
R = TypeVar("R")

MAX_USUAL_PROCESSES = 4


def usual_processes() -> int:
    """One, where the agents' latency matters more than our speed."""
    return 1 if settings.REST_RATIO else min(os.cpu_count() or 1, MAX_USUAL_PROCESSES)


def ranges(rows: QuerySet[Any], column: str, width: int) -> list[tuple[int, int]]:
    """Those that hold one of these rows. Their ends are fixed, so the same work always has the same name."""
    numbers = rows.annotate(part=F(column) / width).values_list("part", flat=True).distinct()
    return [(number * width, (number + 1) * width - 1) for number in sorted(numbers)]


def each(work: Callable[[T], R], parts: Iterable[T], *, processes: int) -> Iterator[R]:
    """In new processes, which give way to others that want the processor."""
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), initializer=helper_process.start)
    try:
        # Few at a time, as the parts may be many and large.
        started: set[Future[R]] = set()
        for part in parts:
            started.add(pool.submit(work, part))
            if len(started) > processes:
                done, started = wait(started, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)
        yield from (future.result() for future in as_completed(started))
    finally:
        pool.shutdown(cancel_futures=True)
