"""A page of a filtered list of millions, newest first.

Our identifying columns keep no statistics, so PostgreSQL cannot choose between the two ways to get one: walking down
from the newest until the page is full, which suits a filter that many rows pass, and sorting all that pass, which
suits one that few do. A fixed sample of the table chooses instead, and its count is the list's estimated length.
"""

import math
from dataclasses import dataclass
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

SAMPLE = "SELECT count(*) FILTER (WHERE {where}), count(*) FROM {table} TABLESAMPLE SYSTEM (%s) REPEATABLE (1)"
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
    # SQL that nearly all pass and that is costly to check.
    live: str = "true"
    # Those that the page needs.
    columns: str = "*"

    @property
    def living(self) -> QuerySet[M]:
        return self.rows.filter(RawSQL(self.live, [], BooleanField()))


def newest_first(wanted: Wanted[M], *, cursor: str, estimating: bool) -> Page[M]:
    """Without `estimating`, the length is counted up to `paging.MAX_COUNTED`, which takes longer than the page."""
    if wanted.table_size <= SMALL:
        return paging.newest_first(wanted.living, wanted.field, cursor=cursor)
    total = 0 if wanted.few else _sampled(wanted) if wanted.total is None else wanted.total
    # Where walking and sorting read the same number of rows.
    page = _walked(wanted, cursor, total) if total > math.isqrt(PAGE_SIZE * wanted.table_size) else None
    if wanted.total == 0:
        return Page([])
    if page is None:
        total, ids = _sorted(wanted, cursor)
        page = _page(wanted, ids)
    if not estimating:
        total = wanted.living[: paging.MAX_COUNTED + 1].count() if isinstance(total, Estimate) else total
        return Page(page.items, page.next_cursor, min(total, paging.MAX_COUNTED), total > paging.MAX_COUNTED)
    return Page(page.items, page.next_cursor, total if cursor or page.next_cursor else len(page.items))


def _sampled(wanted: Wanted[M]) -> int:
    where, params = _where(wanted.rows)
    percent = min(100 * SAMPLED / wanted.table_size, 100.0)
    [(passing, seen)] = database.rows(_sql(SAMPLE, wanted, where=where), [*params, percent])
    return Estimate.of(passing / seen * wanted.table_size) if passing >= TELLING else 0


def _walked(wanted: Wanted[M], cursor: str, at_most: int) -> Page[M] | None:
    """None if the page is not full after as many rows as sorting would read."""
    (where, params), (after, bound) = _where(wanted.rows), _after(wanted, cursor)
    found = _rows(wanted, _sql(WALK, wanted, where=where, after=after), [*bound, at_most, *params, PAGE_SIZE + 1])
    if len(found) <= PAGE_SIZE and database.rows(_sql(GOES_ON, wanted, after=after), [*bound, at_most]):
        return None
    return _first_of(wanted, found)


def _sorted(wanted: Wanted[M], cursor: str) -> tuple[int, list[int]]:
    where, params = _where(wanted.rows if wanted.narrowed is None else wanted.narrowed)
    after, bound = _after(wanted, cursor)
    with database.without_table_scans():
        [(total, ids)] = database.rows(_sql(SORT, wanted, where=where, after=after), [*params, *bound, LOOKED_UP])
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
