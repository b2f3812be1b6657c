"""Leaving the database to the agents between the batches of long work."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from django.conf import settings
from django.db import connection

T = TypeVar("T")

# A batch that waited long for a lock must not be followed by hours of rest.
LONGEST_REST_SECONDS = 60


def resting(batches: Iterable[T]) -> Iterator[T]:
    """Before each but the first, rests `REST_RATIO` times as long as the last took, unless that would hold a lock."""
    began = None
    for batch in batches:
        if began is not None and settings.REST_RATIO and not connection.in_atomic_block:
            time.sleep(min(settings.REST_RATIO * (time.monotonic() - began), LONGEST_REST_SECONDS))
        began = time.monotonic()
        yield batch
