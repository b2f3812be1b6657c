"""Counting inside a limit, where the totals that the database keeps are of no use: exactly, or from a sample."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from django.db.models import BooleanField, QuerySet
from django.db.models.expressions import RawSQL

from memoryadmin.models import CatalogEntry
from memoryadmin.services import limits, paging
from memoryadmin.store import database

K = TypeVar("K")
EXACT_UP_TO = paging.MAX_COUNTED
SAMPLED = 20_000
TABLE_SIZE = "SELECT reltuples FROM pg_class WHERE oid = %s::regclass"
IN_SAMPLE = "{table}.id = ANY(ARRAY(SELECT id FROM {table} TABLESAMPLE SYSTEM (%s) REPEATABLE (1)))"
COLUMNS = ("person", "status", "kind", "sources", "channels", "created_at", "updated_at", "known_since", "undated")


@dataclass(frozen=True)
class Census:
    entries: list[Any]
    # How many each entry stands for.
    weight: float

    def scaled(self, number: int) -> int:
        return _scaled(number, self.weight)

    def by(self, names: Callable[[Any], Iterable[K]]) -> dict[K, int]:
        """An entry counts under each of its names."""
        counted = Counter(name for entry in self.entries for name in names(entry))
        return {name: self.scaled(number) for name, number in counted.items()}


def of_memories() -> Census:
    rows, weight = _sample(limits.inside(CatalogEntry.objects.all()))
    return Census(list(rows.values_list(*COLUMNS, named=True)), weight)


def count(rows: QuerySet[Any]) -> int:
    if (counted := rows[: EXACT_UP_TO + 1].count()) <= EXACT_UP_TO:
        return counted
    sample, weight = _drawn(rows)
    return _scaled(sample.count(), weight)


def memories_where(condition: RawSQL) -> int:
    """For a condition that no index serves: it is tried on the sample alone."""
    rows, weight = _sample(limits.inside(CatalogEntry.objects.all()))
    return _scaled(rows.filter(condition).count(), weight)


def _sample(rows: QuerySet[Any]) -> tuple[QuerySet[Any], float]:
    return (rows, 1) if rows[: EXACT_UP_TO + 1].count() <= EXACT_UP_TO else _drawn(rows)


def _drawn(rows: QuerySet[Any]) -> tuple[QuerySet[Any], float]:
    table = rows.model._meta.db_table
    weight = max(float(database.scalar(TABLE_SIZE, [table])) / SAMPLED, 1)
    return rows.filter(RawSQL(IN_SAMPLE.format(table=table), [100 / weight], BooleanField())), weight


def _scaled(number: int, weight: float) -> int:
    return number if weight == 1 else paging.Estimate.of(number * weight)
