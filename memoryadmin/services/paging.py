"""Pages of long lists. A cursor names the last row seen, so a deep page costs what the first one does."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Generic, TypeVar

from django.db.models import Model, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput

PAGE_SIZE = 50
MAX_COUNTED = 10_000

T = TypeVar("T")
U = TypeVar("U")
M = TypeVar("M", bound=Model)


class Estimate(int):
    """A number that pages mark as approximate."""

    @classmethod
    def of(cls, number: float) -> "Estimate":
        return cls(float(f"{number:.2g}"))

    def __add__(self, other: int) -> "Estimate":
        return Estimate.of(int(self) + other)

    __radd__ = __add__


@dataclass(frozen=True)
class Page(Generic[T]):
    items: Sequence[T]
    next_cursor: str = ""
    total: int = 0
    # There are more than `total`; counting stopped there.
    capped: bool = False

    def of(self, items: Sequence[U]) -> "Page[U]":
        return Page(items, self.next_cursor, self.total, self.capped)


def newest_first(
    rows: QuerySet[M], field: str, *, cursor: str, size: int = PAGE_SIZE, total: int | None = None
) -> Page[M]:
    """`total` is the length of the list, where that is known or estimated."""
    ordered = rows.order_by(f"-{field}", "-id")
    if cursor:
        moment, last_id = read_cursor(cursor)
        ordered = ordered.filter(**{f"{field}__lte": moment}).exclude(**{field: moment, "id__gte": last_id})
    items = list(ordered[: size + 1])
    last = items[size - 1] if len(items) > size else None
    next_cursor = cursor_after(last, field) if last else ""
    if total is not None and (cursor or last):
        return Page(items[:size], next_cursor, total)
    total = rows[: MAX_COUNTED + 1].count() if cursor or last else len(items)
    return Page(items[:size], next_cursor, min(total, MAX_COUNTED), total > MAX_COUNTED)


def highest_first(
    rows: QuerySet[M], field: str, *, cursor: str, size: int = PAGE_SIZE, counted: bool = True
) -> Page[M]:
    """By a whole number, and then the oldest first."""
    ordered = rows.order_by(f"-{field}", "id")
    if cursor:
        rank, _gap, last_id = cursor.partition("_")
        if not all(part.isascii() and part.isdigit() and len(part) < 19 for part in (rank, last_id)):
            raise _damaged()
        # Apart, because no single range of an index holds both, and a million rows may share a rank.
        same = ordered.filter(**{field: int(rank), "id__gt": int(last_id)})[: size + 1]
        lower = ordered.filter(**{f"{field}__lt": int(rank)})[: size + 1]
        ordered = same.union(lower, all=True).order_by(f"-{field}", "id")
    items = list(ordered[: size + 1])
    last = items[size - 1] if len(items) > size else None
    total = rows[: MAX_COUNTED + 1].count() if counted else 0
    next_cursor = f"{getattr(last, field)}_{last.pk}" if last else ""
    return Page(items[:size], next_cursor, min(total, MAX_COUNTED), total > MAX_COUNTED)


def offset(cursor: str) -> int:
    """For the lists that have no order to seek in, where a cursor is a row number."""
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 10):
        raise _damaged()
    return int(cursor or 0)


def sliced(items: Sequence[T], cursor: str, size: int = PAGE_SIZE) -> Page[T]:
    """A cursor past the end, as after deleting the last row, gives the last page."""
    start = min(offset(cursor), max(len(items) - 1, 0) // size * size)
    return Page(items[start : start + size], str(start + size) if start + size < len(items) else "", len(items))


def numbered(rows: QuerySet[M, T], cursor: str, *, at_most: int | None = None, total: int | None = None) -> Page[T]:
    """`at_most` is where counting stops. The pages go on. With `total`, nothing is counted."""
    start = offset(cursor)
    items = list(rows[start : start + PAGE_SIZE + 1])
    next_cursor = str(start + PAGE_SIZE) if len(items) > PAGE_SIZE else ""
    if total is not None:
        return Page(items[:PAGE_SIZE], next_cursor, total)
    total = (rows.order_by()[: at_most + 1] if at_most else rows).count()
    return Page(items[:PAGE_SIZE], next_cursor, min(total, at_most or total), total > (at_most or total))


def between(rows: QuerySet[M], field: str, since: date | None, until: date | None) -> QuerySet[M]:
    """Both days are included, and are the reader's."""
    zone = timezone.get_current_timezone()
    if since:
        rows = rows.filter(**{f"{field}__gte": datetime.combine(since, time.min, zone)})
    if until:
        rows = rows.filter(**{f"{field}__lte": datetime.combine(until, time.max, zone)})
    return rows


def cursor_after(row: Model, field: str) -> str:
    return f"{getattr(row, field).isoformat()}_{row.pk}"


def read_cursor(cursor: str) -> tuple[datetime, int]:
    moment, _gap, last_id = cursor.partition("_")
    try:
        return datetime.fromisoformat(moment).astimezone(UTC), max(0, min(int(last_id), 2**63 - 1))
    except (ValueError, OverflowError):
        raise _damaged() from None


def _damaged() -> InvalidInput:
    return InvalidInput(_("This link to a page of the list is damaged. Start from the first page."))
