"""A page of a filtered list of millions, newest first.

Our identifying columns keep no statistics, so PostgreSQL cannot choose between the ways to get one. Walking down from
the newest until the page is full suits a filter that many rows pass. Sorting all that pass suits one that few do. For
those between, the filter's index is crossed with a span of dates, and only the rows in both are read.
A fixed sample of the table chooses, and its count is the list's estimated length.
"""

import math
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, Generic

from django.db import connection
from django.db.models import BooleanField, QuerySet
from django.db.models.expressions import RawSQL

from memoryadmin.models import direct
from memoryadmin.services import paging
from memoryadmin.services.paging import PAGE_SIZE, Estimate, M, Page
from memoryadmin.store import database

# Up to this many rows in the table, any plan is quick.
SMALL = 3000
SAMPLED, FINER = 2000, 8
# Fewer in the sample say nothing about the length of the list.
TELLING = 8
# So few in the finer one still say how to page it.
HINTING = 2
# Rows that have left the store stay listed until the next sync, so more than a page is looked up.
LOOKED_UP = 10 * PAGE_SIZE
SORTED_QUICKLY = 10_000
# Costs are in scattered rows. One takes as long as this many entries of an index, and finding a span as this many.
ENTRIES_A_ROW, ROWS_A_SPAN = 30, 1000
# Or as sorting this many entries.
SORTED_A_ROW = 15
# Days in a filter's own index are much cheaper to cross, but coarse: alone they serve spans of more rows than this.
DAY_ENTRIES_A_ROW, LONG_SPAN, MAX_DAYS = 500, 40_000, 400
# Beside days, the filter's own entries are skipped through.
SKIPPED_A_ROW = 150
# Looking a row up in another table takes as long as this many.
ROWS_A_PROBE = 8
# A span is meant to hold this many pages. One that falls short is followed by a longer one.
PAGES_A_SPAN, LONGER = 3, 3
# With less, PostgreSQL keeps a long span by pages of the table, and reads them all.
CROSSING = {"work_mem": "32MB"}

SAMPLE = "SELECT count(*) FILTER (WHERE {where}), count(*) FROM {table} TABLESAMPLE SYSTEM (%s) REPEATABLE (1)"
# The planner is not told the limit. Expecting no more rows than that, it would sort them all.
IN_ORDER = """
    SELECT {columns} FROM {table} WHERE {where} AND {after} AND {live}
    ORDER BY {field} DESC, id DESC LIMIT (SELECT %s::int)
"""
WALK = """
    SELECT {columns} FROM (SELECT * FROM {table} WHERE {after} ORDER BY {field} DESC, id DESC LIMIT %s) {table}
    WHERE {where} AND {live} ORDER BY {field} DESC, id DESC LIMIT %s
"""
GOES_ON = "SELECT FROM {table} WHERE {after} ORDER BY {field} DESC, id DESC OFFSET %s LIMIT 1"
LIVING = "SELECT {columns} FROM {table} WHERE id = ANY(%s::bigint[]) AND {live}"
SORT = """
    WITH passing AS MATERIALIZED (SELECT id, {field} FROM {table} WHERE {where})
    SELECT (SELECT count(*) FROM passing),
           ARRAY(SELECT id FROM passing WHERE {after} ORDER BY {field} DESC, id DESC LIMIT %s)
"""
# The planner takes a range between two unknown dates to be short, and so crosses the indexes.
IN_A_SPAN = "{field} <= (SELECT %s::timestamptz) AND {field} >= (SELECT %s::timestamptz)"
ON_DAYS = "ARRAY[({field} AT TIME ZONE 'UTC')::date] && %s::date[]"
SPAN = """
    SELECT (SELECT {field} FROM {table} WHERE {after} ORDER BY {field} DESC, id DESC LIMIT 1), {field}
    FROM {table} TABLESAMPLE SYSTEM (%s) REPEATABLE (1) WHERE {after} ORDER BY 2 DESC OFFSET %s LIMIT 1
"""


class _Guess(int):
    """Good enough to choose a way by, but not to show."""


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
    # An index holds all that sorting them needs.
    covered: bool = False
    # That of `indexed` holds their days too, as `ON_DAYS` says them.
    by_day: bool = False
    # An index holds just these, newest first.
    in_order: bool = False
    # Where the filter probes another table: SQL for the newest that pass, as `catalog_joins.newest_expiring` gives.
    newest: str = ""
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
        is_vague = page.capped or isinstance(page.total, Estimate)
        total = _counted(wanted) if is_vague else page.total
        return Page(page.items, page.next_cursor, min(total, paging.MAX_COUNTED), total > paging.MAX_COUNTED)
    return page if cursor or page.next_cursor else Page(page.items, total=len(page.items))


def _counted(wanted: Wanted[M]) -> int:
    """Up to one more than the cap. At twice the cap, those that have left the store are not looked for."""
    over = paging.MAX_COUNTED + 1
    if wanted.total and wanted.total >= 2 * over:
        return over
    with database.without_table_scans(**CROSSING):
        if wanted.narrowed is not None:
            return wanted.narrowed[:over].count()
        return over if wanted.rows[: 2 * over].count() == 2 * over else wanted.living[:over].count()


def _found(wanted: Wanted[M], cursor: str, likely: int) -> Page[M]:
    """`likely` is how many there are, or 0 if too few for the sample to tell. Sorting reads that many rows."""
    if wanted.in_order:
        return replace(_in_order(wanted, cursor), total=likely)
    if likely:
        walking = PAGE_SIZE * wanted.table_size / likely
        if wanted.newest and likely < ROWS_A_PROBE * walking and (page := _among_the_newest(wanted, cursor)):
            return replace(page, total=likely, capped=False)
        passing = likely / (SKIPPED_A_ROW if wanted.by_day else ENTRIES_A_ROW)
        crossing = ROWS_A_SPAN + passing + _cost(wanted, PAGES_A_SPAN * walking)
        sorting = likely / SORTED_A_ROW if wanted.covered else likely
        walks = walking < min(sorting, crossing) and not isinstance(likely, _Guess)
        page = _walked(wanted, cursor, int(min(sorting, LONGER * crossing))) if walks else None
        if page := page or (_crossed(wanted, cursor, likely) if crossing < likely else None):
            return page if isinstance(likely, _Guess) else replace(page, total=likely, capped=False)
    total, ids = _sorted(wanted, cursor)
    return replace(_page(wanted, ids), total=total)


def _cost(wanted: Wanted[M], span: float) -> float:
    if not wanted.indexed:
        return math.inf
    return span / (DAY_ENTRIES_A_ROW if wanted.by_day and span > LONG_SPAN else ENTRIES_A_ROW)


def _in_order(wanted: Wanted[M], cursor: str) -> Page[M]:
    (where, params), (after, bound) = _where(wanted.rows), _after(wanted, cursor)
    sql = _sql(IN_ORDER, wanted, where=where, after=after)
    return _first_of(wanted, _rows(wanted, sql, [*params, *bound, PAGE_SIZE + 1]))


def _sampled(wanted: Wanted[M]) -> int:
    """In a very large table, even those that the sample misses may be too many to sort. A larger one then looks."""
    (where, params), share = _where(wanted.rows), wanted.share_sampled
    for one in (share, FINER * share) if wanted.indexed and TELLING / share > SORTED_QUICKLY else (share,):
        [(passing, seen)] = database.rows(_sql(SAMPLE, wanted, where=where), [*params, min(100 * one, 100.0)])
        if passing >= TELLING:
            return Estimate.of(passing / seen * wanted.table_size)
    return _Guess(passing / seen * wanted.table_size) if one > share and passing >= HINTING else 0


def _walked(wanted: Wanted[M], cursor: str, at_most: int) -> Page[M] | None:
    """In stretches of `at_most` rows. None after one that does little to fill the page."""
    (where, params), found = _where(wanted.rows), list[M]()
    while True:
        after, bound = _after(wanted, paging.cursor_after(found[-1], wanted.field) if found else cursor)
        lacking = PAGE_SIZE + 1 - len(found)
        found += (
            more := _rows(wanted, _sql(WALK, wanted, where=where, after=after), [*bound, at_most, *params, lacking])
        )
        if len(more) == lacking or not database.rows(_sql(GOES_ON, wanted, after=after), [*bound, at_most]):
            return _first_of(wanted, found)
        if len(more) * LONGER < lacking:
            return None


def _crossed(wanted: Wanted[M], cursor: str, likely: int) -> Page[M] | None:
    """None if no span that costs less than sorting holds a full page."""
    span = PAGES_A_SPAN * PAGE_SIZE * wanted.table_size / likely
    for length in (span, span * LONGER):
        if _cost(wanted, length) > likely or not (within := _span(wanted, cursor, length, likely)):
            break
        if page := _full_page(wanted, cursor, within):
            return page
    return None


def _span(wanted: Wanted[M], cursor: str, length: float, likely: int) -> RawSQL | None:
    """A condition that about so many rows after the cursor pass. None if fewer are left, or sorting costs less."""
    (after, bound), share = _after(wanted, cursor), wanted.share_sampled
    params = [*bound, 100 * share, *bound, math.ceil(length * share)]
    for newest, oldest in database.rows(_sql(SPAN, wanted, after=after), params):
        between = (newest.date() - oldest.date()).days
        by_day = wanted.by_day and between < MAX_DAYS
        days = [oldest.date() + timedelta(days=number) for number in range(between + 1)] if by_day else []
        if len(days) > 1 and length > LONG_SPAN:
            return RawSQL(_sql(ON_DAYS, wanted), [days], BooleanField())
        if length <= likely * ENTRIES_A_ROW:
            sql, more = (f"{IN_A_SPAN} AND {ON_DAYS}", [days]) if days else (IN_A_SPAN, [])
            return RawSQL(_sql(sql, wanted), [newest, oldest, *more], BooleanField())
    return None


def _among_the_newest(wanted: Wanted[M], cursor: str) -> Page[M] | None:
    params = [paging.read_cursor(cursor)[0] if cursor else "infinity", PAGES_A_SPAN * PAGE_SIZE]
    within = RawSQL(wanted.newest, params, BooleanField())
    return _full_page(replace(wanted, narrowed=wanted.rows.model._default_manager.all()), cursor, within)


def _full_page(wanted: Wanted[M], cursor: str, within: RawSQL) -> Page[M] | None:
    """Its total is only as many as the span proves."""
    seen, ids = _sorted(wanted, cursor, within)
    is_full = len(ids) > PAGE_SIZE and (page := _page(wanted, ids)).next_cursor
    return replace(page, total=seen - 1, capped=True) if is_full else None


def _sorted(wanted: Wanted[M], cursor: str, *within: RawSQL) -> tuple[int, list[int]]:
    """How many pass, and the ids of the newest after the cursor."""
    where, params = _where((wanted.rows if wanted.narrowed is None else wanted.narrowed).filter(*within))
    after, bound = _after(wanted, cursor)
    sql = _sql(SORT, wanted, where=where, after=after)
    with database.without_table_scans(**CROSSING):
        [(total, ids)] = database.rows(sql, [*params, *bound, LOOKED_UP])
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
    return direct.rows(wanted.rows.model, sql, params)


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
