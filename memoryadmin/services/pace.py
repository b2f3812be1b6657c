"""Leaving the database to the agents between the batches of long work."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from django.conf import settings
from django.core.cache import cache
from django.db import connection

T = TypeVar("T")

# A batch that waited long for a lock must not be followed by hours of rest.
LONGEST_REST_SECONDS = 60
# Periodic work rests this many times as long as it ran, to leave a large database to its agents.
REST_FACTOR = 10
QUICK_CHORE_SECONDS, LONGEST_PAUSE_SECONDS = 2, 300


@dataclass
class Stride:
    """How many items the next transaction takes, so that it lasts about `seconds` however heavy they are."""

    size: int
    largest: int
    seconds: float

    def __int__(self) -> int:
        return max(min(self.size, self.largest), 1)

    @contextmanager
    def over(self, items: int) -> Iterator[None]:
        began = time.monotonic()
        yield
        self.size = int(self.seconds * per_second(items, began))


def per_second(items: int, began: float) -> float:
    return items / max(time.monotonic() - began, 1e-6)


def resting(batches: Iterable[T]) -> Iterator[T]:
    """Before each but the first, rests `REST_RATIO` times as long as the last took, unless that would hold a lock."""
    began = None
    for batch in batches:
        if began is not None and settings.REST_RATIO and not connection.in_atomic_block:
            time.sleep(min(settings.REST_RATIO * (time.monotonic() - began), LONGEST_REST_SECONDS))
        began = time.monotonic()
        yield batch


def unless_resting(chore: Callable[[], None]) -> None:
    """For one that is asked for several times a minute. While it is slow turn after turn, workers pass over some."""
    resting, last_took = f"resting:{chore.__name__}", f"took:{chore.__name__}"
    if cache.get(resting):
        return
    began = time.monotonic()
    chore()
    if (seconds := time.monotonic() - began) <= QUICK_CHORE_SECONDS:
        cache.delete(last_took)
        return
    if before := cache.get(last_took):
        cache.set(resting, True, min(REST_FACTOR * min(before, seconds), LONGEST_PAUSE_SECONDS))
    cache.set(last_took, seconds, None)
