"""Counting inside a limit, where the totals that the database keeps are of no use: exactly, or from a sample."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from django.db.models import Count, Q, QuerySet
from django.db.models.expressions import RawSQL

from memoryadmin.models import CatalogEntry, samples
from memoryadmin.services import limits, paging, totals

K = TypeVar("K")
EXACT_UP_TO = paging.MAX_COUNTED
SAMPLED, FINELY_SAMPLED = 3000, 20_000
# Reading so many memories takes as long as drawing the fine sample, and leaves more of them to count.
THINNED_UP_TO, THINNED_TO = 30_000, 1500
COSTLIER = 5
CHECKED_UP_TO = 12_000
# A tenant with more is worth a larger sample, though it has a small share of the people.
PEOPLE_CHECKED = 4000
# Fewer in a sample say too little.
TELLING = 30
COLUMNS = ("person", "status", "kind", "sources", "channels", "created_at", "updated_at", "known_since", "undated")


@dataclass(frozen=True)
class Census:
    entries: list[Any]
    # How many each entry stands for.
    weight: int

    def scaled(self, number: int) -> int:
        return scaled(number, self.weight)

    def by(self, names: Callable[[Any], Iterable[K]]) -> dict[K, int]:
        """An entry counts under each of its names."""
        counted = Counter(name for entry in self.entries for name in names(entry))
        return {name: self.scaled(number) for name, number in counted.items()}


def of_memories(**more: RawSQL) -> Census:
    """`more` are further columns."""
    rows, weight = of_catalog(fine=False)
    return Census(list(rows.annotate(**more).values_list(*COLUMNS, *more, named=True)), weight)


def of_catalog(*, fine: bool) -> tuple[QuerySet[Any], int]:
    """With how many each stands for. A `fine` sample takes longer, and tells groups of a few hundred apart."""
    rows = limits.inside(CatalogEntry.objects.all())
    if limits.current().is_large:
        return samples.drawn(rows, FINELY_SAMPLED if fine else SAMPLED)
    if (counted := limits.current().count(THINNED_UP_TO + 1)) <= EXACT_UP_TO:
        return rows, 1
    if counted > THINNED_UP_TO:
        return samples.drawn(rows, FINELY_SAMPLED)
    step = max(counted // THINNED_TO, 1)
    return samples.thinned(rows, step), step


def count(rows: QuerySet[Any]) -> int:
    many = _estimate(rows, SAMPLED, above=EXACT_UP_TO) if limits.current().is_large_in(rows) else None
    return many or _counted(rows, rows)


def count_each(rows: QuerySet[Any], conditions: Mapping[str, Q]) -> dict[str, int]:
    """In a large limit one sample serves all the conditions, and only those that few pass are counted."""
    if not limits.current().is_large_in(rows):
        return _each(rows, conditions)
    many = _estimates(rows, conditions, SAMPLED, above=EXACT_UP_TO // COSTLIER)
    return {name: many.get(name) or _counted(rows.filter(one), rows.filter(one)) for name, one in conditions.items()}


def count_by_person(rows: QuerySet[Any], *, roughly: bool = False) -> int:
    """For rows that `limits.narrowed` takes. Each is checked against its person's memories, so fewer are looked at.

    Where many people are inside and few rows pass, counting checks every row. `roughly` estimates instead.
    """
    size, above = SAMPLED // COSTLIER, EXACT_UP_TO // (2 * COSTLIER)
    share = limits.current().people_sampled / limits.SAMPLED
    if 0 < share * size < TELLING and has_many_people():
        size = math.ceil(2 * TELLING / share)
    if share * size >= TELLING and (many := _estimate(rows, size, above=above)):
        return many
    in_full = limits.narrowed(rows)
    if roughly and (in_full is rows or has_many_people()):
        sample, weight = samples.drawn(rows, SAMPLED)
        if weight * SAMPLED >= CHECKED_UP_TO:
            return scaled(sample.count(), weight)
    return _counted(rows, in_full)


def has_many_people() -> bool:
    """Whether the limit in force holds too many to go through for a page."""
    return limits.current().people_sampled / limits.SAMPLED * totals.people() > PEOPLE_CHECKED


def scaled(number: int, weight: int) -> int:
    return number if weight == 1 else paging.Estimate.of(number * weight)


def _estimate(rows: QuerySet[Any], size: int, *, above: int) -> int | None:
    """A sample that holds too few is followed by a larger one, if that checks fewer rows than counting would."""
    sample, weight = samples.drawn(rows, size)
    if 0 < (seen := sample.count()) < TELLING and (larger := 2 * TELLING * size // seen) < seen * weight:
        sample, weight = samples.drawn(rows, larger)
        seen = sample.count()
    return scaled(seen, weight) if _are_many(seen, weight, above) else None


def _estimates(rows: QuerySet[Any], conditions: Mapping[str, Q], size: int, *, above: int) -> dict[str, int]:
    """Of those conditions that many pass."""
    sample, weight = samples.drawn(rows, size)
    found = _each(sample, conditions)
    return {name: scaled(seen, weight) for name, seen in found.items() if _are_many(seen, weight, above)}


def _are_many(seen: int, weight: int, above: int) -> bool:
    return seen >= TELLING and seen * weight > above


def _each(rows: QuerySet[Any], conditions: Mapping[str, Q]) -> dict[str, int]:
    return rows.aggregate(**{name: Count("id", filter=one or None) for name, one in conditions.items()})


def _counted(rows: QuerySet[Any], in_full: QuerySet[Any]) -> int:
    if (counted := in_full[: EXACT_UP_TO + 1].count()) <= EXACT_UP_TO:
        return counted
    sample, weight = samples.drawn(rows, FINELY_SAMPLED)
    return scaled(sample.count(), weight)
