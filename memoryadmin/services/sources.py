"""Where memories came from, and how old they are. A memory with facts from several sources counts under each."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Q
from django.utils.translation import gettext_lazy as _

from memoryadmin.models import CatalogEntry
from memoryadmin.rules import dates, provenance
from memoryadmin.services import paging
from memoryadmin.services.access import Actor, Permission
from memoryadmin.store import database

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

BY_CHANNEL = """
    SELECT channel, count(*), count(*) FILTER (WHERE undated), {ages}, count(*) OVER ()
    FROM memoryadmin_catalogentry, unnest(channels) channel
    GROUP BY channel ORDER BY channel = '' DESC, count(*) DESC, channel LIMIT %s
"""
BY_SOURCE = """
    SELECT source, count(*), count(DISTINCT nullif(person, '')), min(created_at), max(updated_at), count(*) OVER ()
    FROM memoryadmin_catalogentry, unnest(sources) source
    WHERE source <> '' AND strpos(lower(source), lower(%(query)s)) > 0
    GROUP BY source ORDER BY count(*) DESC, source LIMIT %(limit)s OFFSET %(offset)s
"""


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
    people: int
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
    return {name: Q(known_since__gt=older, known_since__lte=newer) for name, older, newer in _age_spans(now)}


def summary(actor: Actor, *, now: datetime) -> Summary:
    actor.require(Permission.READ)
    spans = _age_spans(now)
    ages = ", ".join(["count(*) FILTER (WHERE known_since > %s AND known_since <= %s)"] * len(spans))
    bounds = [bound for _name, older, newer in spans for bound in (older, newer)]
    found = database.rows(BY_CHANNEL.format(ages=ages), [*bounds, MAX_CHANNELS])
    names = [name for name, _older, _newer in spans]
    channels = [Channel(row[0], row[1], row[2], list(zip(names, row[3:-1], strict=True))) for row in found]
    totals = CatalogEntry.objects.aggregate(
        memories=Count("*"),
        unsourced=Count("id", filter=MISSING["source"]),
        dateless=Count("id", filter=MISSING["date"]),
    )
    channels.sort(key=lambda channel: not channel.name)
    more = found[0][-1] - len(found) if found else 0
    return Summary(totals["memories"], totals["unsourced"], totals["dateless"], channels, more)


def largest(actor: Actor, *, query: str = "", cursor: str = "") -> paging.Page[Source]:
    actor.require(Permission.READ)
    offset = paging.offset(cursor)
    found = database.rows(BY_SOURCE, {"query": query, "limit": paging.PAGE_SIZE, "offset": offset})
    total = found[0][-1] if found else 0
    following = offset + len(found)
    return paging.Page([Source(*row[:-1]) for row in found], str(following) if following < total else "", total)


def _age_spans(now: datetime) -> list[tuple[str, datetime, datetime]]:
    """Each age with the moments between which it lies. A date in the future counts as new."""
    edges = [datetime.max.replace(tzinfo=now.tzinfo), *(now - timedelta(days=days) for _name, _label, days in AGES[1:])]
    edges.append(datetime.min.replace(tzinfo=now.tzinfo))
    return [(name, edges[index + 1], edges[index]) for index, (name, _label, _days) in enumerate(AGES)]
