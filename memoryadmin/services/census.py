"""Counting inside a limit, where the totals that the database keeps are of no use: exactly, or from a sample."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from memoryadmin.models import CatalogEntry, samples
from memoryadmin.services import limits, paging

K = TypeVar("K")
EXACT_UP_TO = paging.MAX_COUNTED
SAMPLED, FINELY_SAMPLED = 3000, 20_000
COSTLIER = 5
# Fewer in a sample say too little.
TELLING = 30
COLUMNS = ("person", "status", "kind", "sources", "channels", "created_at", "updated_at", "known_since", "undated")


@dataclass(frozen=True)
class Census:
    entries: list[Any]
    # How many each entry stands for.
    weight: int

    def scaled(self, number: int) -> int:
        return _scaled(number, self.weight)

    def by(self, names: Callable[[Any], Iterable[K]]) -> dict[K, int]:
        """An entry counts under each of its names."""
        counted = Counter(name for entry in self.entries for name in names(entry))
        return {name: self.scaled(number) for name, number in counted.items()}


def of_memories(*, fine: bool = False) -> Census:
    """A `fine` one takes longer, and tells groups of a few hundred apart."""
    rows, weight = _of_catalog(FINELY_SAMPLED if fine else SAMPLED)
    return Census(list(rows.values_list(*COLUMNS, named=True)), weight)


def count(rows: QuerySet[Any]) -> int:
    return _count(rows, lambda: rows, SAMPLED, exact_up_to=EXACT_UP_TO)


def count_by_person(rows: QuerySet[Any]) -> int:
    """For rows that `limits.narrowed` takes. Each is checked against its person's memories, so fewer are looked at."""
    return _count(rows, lambda: limits.narrowed(rows), SAMPLED // COSTLIER, exact_up_to=EXACT_UP_TO // (2 * COSTLIER))


def memories_where(condition: RawSQL) -> int:
    """For a condition that no index serves: it is tried on the sample alone."""
    rows, weight = _of_catalog(SAMPLED)
    return _scaled(rows.filter(condition).count(), weight)


def _count(rows: QuerySet[Any], in_full: Callable[[], QuerySet[Any]], size: int, *, exact_up_to: int) -> int:
    if limits.current().is_large:
        sample, weight = samples.drawn(rows, size)
        if (passing := sample.count()) >= TELLING and passing * weight > exact_up_to:
            return _scaled(passing, weight)
    if (counted := in_full()[: EXACT_UP_TO + 1].count()) <= EXACT_UP_TO:
        return counted
    sample, weight = samples.drawn(rows, FINELY_SAMPLED)
    return _scaled(sample.count(), weight)


def _of_catalog(size: int) -> tuple[QuerySet[Any], int]:
    rows = limits.inside(CatalogEntry.objects.all())
    if limits.current().is_large:
        return samples.drawn(rows, size)
    return (rows, 1) if rows[: EXACT_UP_TO + 1].count() <= EXACT_UP_TO else samples.drawn(rows, FINELY_SAMPLED)


def _scaled(number: int, weight: int) -> int:
    return number if weight == 1 else paging.Estimate.of(number * weight)
