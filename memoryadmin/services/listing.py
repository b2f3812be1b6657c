"""A page of a filtered list of millions, newest first.

Our identifying columns keep no statistics, so PostgreSQL cannot choose between the ways to get one. Walking down from
the newest until the page is full suits a filter that many rows pass. Sorting all that pass suits one that few do. For
those between, the filter's index is crossed with a span of the index by date, and only the rows in both are read.
A fixed sample of the table chooses, and its count is the list's estimated length.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Generic

from django.db import connection
from django.db.models import BooleanField, QuerySet
from django.db.models.expressions import RawSQL

from memoryadmin.services import paging
from memoryadmin.services.paging import PAGE_SIZE, Estimate, M, Page
from memoryadmin.store import database

# Up to this many rows in the table, any plan is quick.
SMALL = 3000
SAMPLED = 2000
# Fewer in the sample say nothing about the length of the list.
TELLING = 8
# Rows that have left the store stay listed until the next sync, so more than a page is looked up.
LOOKED_UP = 10 * PAGE_SIZE
# Reading this many scattered rows is quick enough, whether to walk or to sort them.
FEW = 2000
# Of an index, for the time that one scattered row takes.
ENTRIES_A_ROW = 50
# A span is meant to hold this many pages. One that falls short is followed by a longer one.
PAGES_A_SPAN, LONGER = 2, 4
# With less, PostgreSQL keeps a long span by pages of the table, and reads them all.
CROSSING = {"work_mem": "32MB"}

SAMPLE = "SELECT count(*) FILTER (WHERE {where}), count(*) FROM {table} TABLESAMPLE SYSTEM (%s) REPEATABLE (1)"
WALK = """
    SELECT {columns} FROM (SELECT * FROM {table} WHERE {after} ORDER BY {field} DESC, id DESC LIMIT %s) {table}
    WHERE {where} AND {live} ORDER BY {field} DESC, id DESC LIMIT %s
"""
GOES_ON = "SELECT FROM {table} WHERE {after} ORDER BY {field} DESC, id DESC OFFSET %s LIMIT 1"
LIVING = "SELECT {columns} FROM {table} WHERE id = ANY(%s::bigint[]) AND {live}"
SORT = """
    WITH passing AS MATERIALIZED (SELECT id, {field} FROM {table} WHERE {where} LIMIT %s)
    SELECT (SELECT count(*) FROM passing),
           ARRAY(SELECT id FROM passing WHERE {after} ORDER BY {field} DESC, id DESC LIMIT %s)
"""
# The planner takes a range between two unknown dates to be short, and so crosses the indexes.
IN_A_SPAN = """{field} <= (SELECT %s::timestamptz) AND {field} >= (
    SELECT {field} FROM {table} TABLESAMPLE SYSTEM (%s) REPEATABLE (1) WHERE {after} ORDER BY 1 DESC OFFSET %s LIMIT 1)
"""


@dataclass(frozen=True)
class Wanted(Generic[M]):
    rows: QuerySet[M]
    field: str
    table_size: int
    # The same rows, said so that an index can find them.
    narrowed: QuerySet[M] | None = None
    # How many there are, where that is known. `few` says only that they are not many.
    total: int | None = None
    few: bool = False
    # An index finds them, without reading the table.
    indexed: bool = False
    # SQL that nearly all pass and that is costly to check.
    live: str = "true"
    # Those that the page needs.
    columns: str = "*"

    @property
    def living(self) -> QuerySet[M]:
        return self.rows.filter(RawSQL(self.live, [], BooleanField()))

    @property
    def share_sampled(self) -> float:
        return min(SAMPLED / self.table_size, 1.0)


def newest_first(wanted: Wanted[M], *, cursor: str, estimating: bool) -> Page[M]:
    """Without `estimating`, the length is counted up to `paging.MAX_COUNTED`, which takes longer than the page."""
    if wanted.table_size <= SMALL:
        return paging.newest_first(wanted.living, wanted.field, cursor=cursor)
    if wanted.total == 0:
        return Page([])
    likely = 0 if wanted.few else _sampled(wanted) if wanted.total is None else wanted.total
    page = _found(wanted, cursor, likely)
    if not estimating:
        is_rough = page.capped or isinstance(page.total, Estimate)
        total = wanted.living[: paging.MAX_COUNTED + 1].count() if is_rough else page.total
        return Page(page.items, page.next_cursor, min(total, paging.MAX_COUNTED), total > paging.MAX_COUNTED)
    return page if cursor or page.next_cursor else Page(page.items, total=len(page.items))


def _found(wanted: Wanted[M], cursor: str, likely: int) -> Page[M]:
    """`likely` is how many there are, or 0 if too few for the sample to tell."""
    # Walking reads this many rows divided by their number. Sorting reads their number.
    walking = PAGE_SIZE * wanted.table_size
    is_crossed = wanted.indexed and not wanted.few
    walks = walking < likely * (min(likely, FEW) if is_crossed else likely)
    if walks and (page := _walked(wanted, cursor, min(likely, LONGER * FEW) if is_crossed else likely)):
        return replace(page, total=likely)
    if is_crossed and likely > FEW and (page := _crossed(wanted, cursor, likely)):
        return replace(page, total=likely)
    # In a very large table, even those that the sample misses may be too many to sort.
    if is_crossed and not likely and (unseen := wanted.table_size * TELLING // SAMPLED) > LONGER * FEW:
        total, ids = _sorted(wanted, cursor, at_most=FEW + 1)
        if total <= FEW:
            return replace(_page(wanted, ids), total=total)
        if page := _crossed(wanted, cursor, math.isqrt(FEW * unseen)):
            return replace(page, total=FEW, capped=True)
    total, ids = _sorted(wanted, cursor)
    return replace(_page(wanted, ids), total=total)


def _sampled(wanted: Wanted[M]) -> int:
    where, params = _where(wanted.rows)
    [(passing, seen)] = database.rows(_sql(SAMPLE, wanted, where=where), [*params, 100 * wanted.share_sampled])
    return Estimate.of(passing / seen * wanted.table_size) if passing >= TELLING else 0


def _walked(wanted: Wanted[M], cursor: str, at_most: int) -> Page[M] | None:
    """None if the page is not full after `at_most` rows."""
    (where, params), (after, bound) = _where(wanted.rows), _after(wanted, cursor)
    found = _rows(wanted, _sql(WALK, wanted, where=where, after=after), [*bound, at_most, *params, PAGE_SIZE + 1])
    if len(found) <= PAGE_SIZE and database.rows(_sql(GOES_ON, wanted, after=after), [*bound, at_most]):
        return None
    return _first_of(wanted, found)


def _crossed(wanted: Wanted[M], cursor: str, likely: int) -> Page[M] | None:
    """None if no span that costs less than sorting holds a full page."""
    (after, bound), span = _after(wanted, cursor), PAGES_A_SPAN * PAGE_SIZE * wanted.table_size / likely
    for length in (span, span * LONGER, span * LONGER**2):
        if length > likely * ENTRIES_A_ROW:
            break
        params = [bound[0] if bound else "infinity", 100 * wanted.share_sampled, *bound]
        params.append(int(length * wanted.share_sampled))
        within = RawSQL(_sql(IN_A_SPAN, wanted, after=after), params, BooleanField())
        _total, ids = _sorted(wanted, cursor, within)
        if len(ids) > PAGE_SIZE and (page := _page(wanted, ids)).next_cursor:
            return page
    return None


def _sorted(wanted: Wanted[M], cursor: str, *within: RawSQL, at_most: int | None = None) -> tuple[int, list[int]]:
    """How many pass, and the ids of the newest after the cursor. Past `at_most`, those are the wrong ones."""
    where, params = _where((wanted.rows if wanted.narrowed is None else wanted.narrowed).filter(*within))
    after, bound = _after(wanted, cursor)
    sql = _sql(SORT, wanted, where=where, after=after)
    with database.without_table_scans(**CROSSING):
        [(total, ids)] = database.rows(sql, [*params, at_most, *bound, LOOKED_UP])
    return total, ids


def _page(wanted: Wanted[M], ids: list[int]) -> Page[M]:
    """Where nearly all that were looked up have left the store, the page is short and the next goes on after them."""
    items: list[M] = []
    for start in range(0, len(ids), PAGE_SIZE + 1):
        batch = ids[start : start + PAGE_SIZE + 1]
        found = {row.pk: row for row in _rows(wanted, _sql(LIVING, wanted), [batch])}
        items += [found[pk] for pk in batch if pk in found]
        if len(items) > PAGE_SIZE:
            return _first_of(wanted, items)
    last = wanted.rows.model._default_manager.filter(pk=ids[-1]).first() if len(ids) == LOOKED_UP else None
    return Page(items, paging.cursor_after(last, wanted.field) if last else "")


def _first_of(wanted: Wanted[M], rows: list[M]) -> Page[M]:
    goes_on = len(rows) > PAGE_SIZE
    return Page(rows[:PAGE_SIZE], paging.cursor_after(rows[PAGE_SIZE - 1], wanted.field) if goes_on else "")


def _rows(wanted: Wanted[M], sql: str, params: list[Any]) -> list[M]:
    return list(wanted.rows.model._default_manager.raw(sql, params))


def _where(rows: QuerySet[M]) -> tuple[str, list[Any]]:
    if not rows.query.where:
        return "true", []
    sql, params = rows.query.get_compiler(connection=connection).compile(rows.query.where)
    return sql, list(params)


def _after(wanted: Wanted[M], cursor: str) -> tuple[str, list[Any]]:
    return (f"({wanted.field}, id) < (%s, %s)", list(paging.read_cursor(cursor))) if cursor else ("true", [])


def _sql(template: str, wanted: Wanted[M], **more: str) -> str:
    table = wanted.rows.model._meta.db_table
    return template.format(table=table, field=wanted.field, live=wanted.live, columns=wanted.columns, **more)
