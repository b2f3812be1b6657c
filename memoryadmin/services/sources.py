"""Where memories came from, and how old they are. A memory with facts from several sources counts under each."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import accumulate
from typing import Any

from django.db.models import BooleanField, Q, QuerySet
from django.db.models.expressions import RawSQL
from django.utils.translation import gettext_lazy as _

from memoryadmin.models import CatalogEntry
from memoryadmin.models.totals import Source as Counted
from memoryadmin.rules import dates, provenance
from memoryadmin.services import census, limits, paging, totals
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import write_lock
from memoryadmin.store import database, many_rows

MAX_CHANNELS = 30

# Name, label, and the age in days at which it begins.
AGES = (
    ("week", _("Under a week"), 0),
    ("month", _("1 to 4 weeks"), 7),
    ("half-year", _("1 to 6 months"), 30),
    ("year", _("6 to 12 months"), 180),
    ("older", _("Over a year"), 365),
)
MISSING = {"source": Q(sources__contains=[""]), "date": Q(undated=True)}

# A page counts this many memories itself, so that in a small store every figure is exact.
COUNTED_BY_A_PAGE = 5000
RECOUNTED_AT_ONCE = 50_000

CHANNELS = """
    SELECT name, number,
           coalesce((SELECT number FROM memoryadmin_total WHERE facet = 'channel_undated' AND name = c.name), 0),
           ages.*, channels
    FROM (SELECT name, number, count(*) OVER () AS channels FROM memoryadmin_total WHERE facet = 'channel'
          ORDER BY name = '' DESC, number DESC, name LIMIT %s) c,
    LATERAL (SELECT {ages} FROM memoryadmin_total WHERE facet = 'channel_known' AND name = c.name) ages
    ORDER BY name = '', number DESC, name
"""
AGE = "coalesce(sum(number) FILTER (WHERE day BETWEEN %s AND %s), 0)::bigint"
FIGURES = """count(*), count(DISTINCT nullif(person, '') COLLATE "C"), min(created_at), max(updated_at)"""
RECOUNT = f"""
    SELECT wanted, c.* FROM unnest(%s::text[]) wanted,
    LATERAL (SELECT {FIGURES} FROM memoryadmin_catalogentry WHERE sources @> ARRAY[wanted]) c
"""
BY_SOURCE = f"""
    SELECT source COLLATE "C", {FIGURES} FROM (SELECT unnest(sources) AS source, * FROM ({{entries}}) c) c
    WHERE source <> '' GROUP BY 1
"""
# Planned as if all were wanted, or PostgreSQL would read the table in the hope of meeting one soon.
AMONG_SEVERAL = """
    WITH found AS MATERIALIZED (
        SELECT FROM memoryadmin_catalogentry WHERE sources @> ARRAY[%s::text] AND sources[2] IS NOT NULL)
    SELECT EXISTS (SELECT FROM found)
"""
IS_FIRST = "hashtext(sources[1]) = hashtext(%s) AND " + database.seldom_failing("sources[1] = %s")


@dataclass(frozen=True)
class Channel:
    name: str
    memories: int
    undated: int
    by_age: list[tuple[str, int]]


@dataclass(frozen=True)
class Source:
    name: str
    memories: int
    # A sample cannot tell, since it seldom meets a person twice.
    people: int | None
    first_seen: datetime
    last_seen: datetime

    @property
    def channel(self) -> str:
        return provenance.channel_of(self.name)

    @property
    def date(self) -> datetime | None:
        return dates.find(self.name)[0]


@dataclass(frozen=True)
class Summary:
    memories: int
    unsourced: int
    undated: int
    # The largest ones, then the memories with no source.
    channels: list[Channel]
    more_channels: int


def age_conditions(now: datetime) -> dict[str, Q]:
    return {
        name: Q(known_since__range=(datetime.combine(first, time.min, UTC), datetime.combine(last, time.max, UTC)))
        for name, first, last in _age_spans(now)
    }


def by_age(now: datetime, counted: census.Census | None = None) -> list[tuple[str, int]]:
    """`counted` spares a second look inside a limit."""
    if limits.current():
        counted = counted or census.of_memories()
        return _ages_of(counted, counted.entries, now)
    known = totals.by_day(totals.Facet.KNOWN)
    return [(name, sum(n for day, n in known.items() if first <= day <= last)) for name, first, last in _age_spans(now)]


def summary(actor: Actor, *, now: datetime) -> Summary:
    actor.require(Permission.READ, honours_limit=True)
    if actor.limit:
        return _summary_inside(now)
    spans = _age_spans(now)
    bounds = [bound for _name, first, last in spans for bound in (first, last)]
    found = database.rows(CHANNELS.format(ages=", ".join([AGE] * len(spans))), [MAX_CHANNELS, *bounds])
    names = [name for name, _first, _last in spans]
    channels = [Channel(row[0], row[1], row[2], list(zip(names, row[3:-1], strict=True))) for row in found]
    more = found[0][-1] - len(found) if found else 0
    return Summary(totals.memories(), totals.from_source(""), totals.number(totals.Facet.UNDATED), channels, more)


def largest(actor: Actor, *, query: str = "", cursor: str = "") -> paging.Page[Source]:
    actor.require(Permission.READ, honours_limit=True)
    if actor.limit:
        return paging.sliced([one for one in _largest_inside() if query.casefold() in one.name.casefold()], cursor)
    named = Counted.objects.exclude(name="").order_by("-memories", "name")
    page = paging.numbered(named.filter(name__icontains=query) if query else named, cursor, at_most=paging.MAX_COUNTED)
    smallest_first = sorted((one for one in page.items if not one.recounted), key=lambda one: one.memories)
    sums = accumulate(one.memories for one in smallest_first)
    _recounted([one for one, so_far in zip(smallest_first, sums, strict=True) if so_far <= COUNTED_BY_A_PAGE])
    return page.of(
        [
            Source(
                one.name,
                one.memories,
                one.people if one.recounted else paging.Estimate.of(one.people),
                one.first_seen,
                one.last_seen,
            )
            for one in page.items
        ]
    )


def listed_in_order(name: str) -> QuerySet[CatalogEntry] | None:
    """Its memories, as an index holds them by date. None if one of them has another source too."""
    if database.scalar(AMONG_SEVERAL, [name]):
        return None
    return CatalogEntry.objects.filter(RawSQL(IS_FIRST, [name, name], BooleanField()))


def recount() -> None:
    """What cannot be kept by adding and subtracting."""
    stale, last = Counted.objects.filter(recounted=False).exclude(name="").order_by("id"), 0
    while found := list(stale.filter(id__gt=last)[:1000]):
        sums = accumulate(one.memories for one in found)
        batch = [one for one, so_far in zip(found, sums, strict=True) if so_far <= RECOUNTED_AT_ONCE] or found[:1]
        with database.patiently(alone=True):
            counted = _recounted(batch)
        with write_lock():
            now = dict(Counted.objects.filter(id__any=[one.pk for one in counted]).values_list("id", "memories"))
            for one in counted:
                one.recounted = now.get(one.pk) == one.memories
            many_rows.update([one for one in counted if one.recounted], ("first_seen", "last_seen"))
            many_rows.update(counted, ("people", "recounted"))
        last = batch[-1].pk


def _summary_inside(now: datetime) -> Summary:
    counted = census.of_memories()
    groups = _grouped(counted, "channels")
    shown = sorted(groups, key=lambda name: (name != "", -len(groups[name]), name))[:MAX_CHANNELS]

    def undated(entries: list[Any]) -> int:
        return counted.scaled(sum(entry.undated for entry in entries))

    channels = [
        Channel(name, counted.scaled(len(groups[name])), undated(groups[name]), _ages_of(counted, groups[name], now))
        for name in sorted(shown, key=lambda name: name == "")
    ]
    unsourced = counted.scaled(sum("" in entry.sources for entry in counted.entries))
    return Summary(
        counted.scaled(len(counted.entries)), unsourced, undated(counted.entries), channels, len(groups) - len(shown)
    )


def _largest_inside() -> list[Source]:
    entries, weight = census.of_catalog(fine=True)
    sql, params = entries.values_list("sources", "person", "created_at", "updated_at").query.sql_with_params()
    found = [
        Source(name, census.scaled(memories, weight), people if weight == 1 else None, *seen)
        for name, memories, people, *seen in database.rows(BY_SOURCE.format(entries=sql), params)
    ]
    return sorted(found, key=lambda one: (-one.memories, one.name))


def _grouped(counted: census.Census, column: str) -> dict[str, list[Any]]:
    groups = defaultdict(list)
    for entry in counted.entries:
        for name in getattr(entry, column):
            groups[name].append(entry)
    return groups


def _ages_of(counted: census.Census, entries: list[Any], now: datetime) -> list[tuple[str, int]]:
    days = [entry.known_since.astimezone(UTC).date() for entry in entries]
    return [(name, counted.scaled(sum(first <= day <= last for day in days))) for name, first, last in _age_spans(now)]


def _recounted(stale: list[Counted]) -> list[Counted]:
    """Not saved."""
    by_name = {one.name: one for one in stale}
    found = [row for row in database.rows(RECOUNT, [list(by_name)]) if row[1]]
    for name, *figures in found:
        one = by_name[name]
        one.recounted, one.memories, one.people, one.first_seen, one.last_seen = True, *figures
    return [by_name[row[0]] for row in found]


def _age_spans(now: datetime) -> list[tuple[str, date, date]]:
    """Each age with its first and last day, in UTC. A date in the future counts as new."""
    today = now.astimezone(UTC).date()
    lasts = [date.max, *(today - timedelta(days=days) for _name, _label, days in AGES[1:])]
    firsts = [*(last + timedelta(days=1) for last in lasts[1:]), date.min]
    return [(name, first, last) for (name, _label, _days), first, last in zip(AGES, firsts, lasts, strict=True)]
