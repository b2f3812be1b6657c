"""Store-wide lists: the namespace tree and memories."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import partial
from typing import Any

from django.db.models import BooleanField, Q, QuerySet
from django.db.models.expressions import RawSQL

from memoryadmin.models import Action, CatalogEntry, Person
from memoryadmin.models.base import concerning, unindexed
from memoryadmin.models.catalog import KIND
from memoryadmin.rules import search
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.ownership import Status
from memoryadmin.rules.patterns import Address
from memoryadmin.services import audit, limits, listing, paging, people, sources, totals, words
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, attach
from memoryadmin.services.conversation_list import conversation_counts as conversation_counts
from memoryadmin.services.conversation_list import conversations as conversations
from memoryadmin.services.conversation_list import oversized_above as oversized_above
from memoryadmin.services.totals import Facet
from memoryadmin.store import catalog_joins, namespaces
from memoryadmin.store.catalog_joins import Expiry

FACTS_SHOWN = 3
COUNTED_FILTERS = {"kind": Facet.KIND, "owner": Facet.STATUS, "channel": Facet.CHANNEL}
LISTED_COLUMNS = ("id", "prefix", "key", "updated_at")
DATE_COLUMNS = {"changed": "updated_at", "created": "created_at", "known": "known_since"}


@dataclass(frozen=True)
class Filters:
    q: str = ""
    namespace: str = ""
    person: str = ""
    kind: str = ""
    owner: str = ""
    source: str = ""
    channel: str = ""
    missing: str = ""
    age: str = ""
    dated_by: str = ""
    since: date | None = None
    until: date | None = None
    expiry: str = ""
    label: str = ""


@dataclass(frozen=True)
class Listed:
    examined: Examined
    person: Person | None
    # The facts that best fit the filters, and how many more the memory holds.
    facts: Sequence[Fact]
    more: int

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(fact.provenance.source for fact in self.facts))

    @property
    def is_sensitive(self) -> bool:
        return any(fact.sensitivities for fact in self.facts)


@dataclass(frozen=True)
class Branch:
    node: namespaces.Node
    # The person whom this label names, if it does.
    person: Person | None


def tree_level(actor: Actor, parent: str, *, cursor: str = "") -> paging.Page[Branch]:
    actor.require(Permission.READ, honours_limit=True)
    attachment = attach()
    if actor.limit and not (parent and actor.limit.covers(parent)):
        nodes = _towards_limit(parent, cursor)
    else:
        nodes = namespaces.children(attachment.store, parent, after=cursor, limit=paging.PAGE_SIZE + 1)
    shown = nodes[: paging.PAGE_SIZE]
    labels = {node: attachment.rules.person_label(node.prefix) for node in shown}
    attachment.load_spellings(labels.values())
    known = {node: attachment.catalogued_spellings(label) or [label] for node, label in labels.items()}
    ids = {node: spellings[0] if len(spellings) == 1 else "" for node, spellings in known.items()}
    named = people.titled(ids.values())
    branches = [Branch(node, named.get(ids[node])) for node in shown]
    return paging.Page(branches, shown[-1].cursor if len(nodes) > len(shown) else "")


def memories(
    actor: Actor,
    filters: Filters,
    *,
    cursor: str = "",
    now: datetime,
    estimating: bool = False,
    first: int | None = None,
) -> paging.Page[Listed]:
    """With `first`, only so many of the page are read, and its cursor is of no use."""
    actor.require(Permission.READ, honours_limit=True)
    attachment = attach()
    entries = _matching(filters, now).only(*LISTED_COLUMNS)
    narrowed = None
    if filters.expiry:
        expiring = partial(catalog_joins.is_live, attachment.store, Expiry(filters.expiry))
        narrowed = entries.filter(RawSQL(expiring(), [], BooleanField()))
        entries = entries.filter(RawSQL(expiring(probing=True), [], BooleanField()))
    everything, live = totals.memories(), catalog_joins.is_live(attachment.store, None)
    total = None if actor.limit else _quick_count(attachment, filters, everything, now)
    # A known total means that there is no other filter.
    in_order = _listed_in_order(filters, entries) if total else None
    newest = catalog_joins.newest_expiring(attachment.store, Expiry(filters.expiry)) if filters.expiry and total else ""
    wanted = listing.Wanted(
        entries if in_order is None else in_order,
        "updated_at",
        everything,
        narrowed,
        total=total,
        few=_are_few(filters),
        indexed=bool(filters.q or filters.source or filters.label or filters.owner not in ("", Status.OWNED)),
        covered=not actor.limit and _is_one_date(filters),
        by_day=bool(filters.q),
        in_order=in_order is not None,
        newest=newest,
        live=live,
        columns=", ".join(LISTED_COLUMNS),
    )
    page = listing.newest_first(wanted, cursor=cursor, estimating=estimating)
    found = attachment.read(Address(entry.prefix, entry.key) for entry in page.items[:first])
    if (filters.person or filters.namespace) and len(owners := {row.owner.person for row in found} - {""}) == 1:
        audit.record(actor, Action.VIEWED, person=owners.pop())
    return page.of(listed(found, filters))


def listed(found: list[Examined], filters: Filters | None = None) -> list[Listed]:
    named = people.titled(examined.owner.person for examined in found)
    rows = []
    for examined in found:
        facts = _most_fitting(examined.reading.facts, filters or Filters())
        rows.append(Listed(examined, named.get(examined.owner.person), facts, len(examined.reading.facts) - len(facts)))
    return rows


def _towards_limit(parent: str, after: str) -> list[namespaces.Node]:
    """A level above the limit: the branches that lead into it, counted in the catalog."""
    limit = limits.current()
    start, labels = parent and parent + ".", limit.next_labels(parent)
    level = partial(namespaces.catalogued_children, parent=parent, after=after, limit=paging.PAGE_SIZE + 1)
    if limit.has_gaps and limit.is_tiny:
        prefixes = limits.inside(CatalogEntry.objects.all()).values_list("prefix", flat=True).distinct()
        return level("prefix = ANY(%s::text[])", [list(prefixes)])
    if limits.ANY in labels:
        return level(f"{limit.predicate.sql.format('prefix')} IS TRUE", limit.predicate.params)
    return limit.branches((start + label for label in sorted(labels) if label > after), at_most=namespaces.MAX_COUNTED)


def _matching(filters: Filters, now: datetime) -> QuerySet[CatalogEntry]:
    in_channel = Q(channels__contains=[filters.channel])
    # The planner takes every channel to be small, and most are much larger than what these filters find.
    by_channel = filters.channel and not (filters.q or filters.source or filters.namespace)
    conditions = [
        (filters.q, filters.q and words.matching(filters.q)),
        (filters.namespace, Q(prefix=filters.namespace) | Q(prefix__startswith=filters.namespace + ".")),
        (filters.kind, Q(kinds__contains=[filters.kind]) if by_channel else Q(kind=filters.kind)),
        (filters.owner, Q(status=filters.owner)),
        (filters.source, Q(sources__contains=[filters.source])),
        (filters.channel, in_channel if by_channel else Q(unindexed(in_channel))),
        (filters.missing, sources.MISSING.get(filters.missing)),
        (filters.label, Q(sensitive=True)),
        (filters.age, sources.age_conditions(now).get(filters.age)),
    ]
    chosen = Q(*(condition for given, condition in conditions if given))
    # The planner would cross the index that finds the few with those of the other filters, which may hold millions.
    chosen = Q(unindexed(chosen)) if chosen and _are_few(filters) else chosen
    entries: QuerySet[CatalogEntry] = CatalogEntry.objects.alias(kinds=KIND).filter(chosen)
    entries = entries.filter(concerning(filters.person)) if filters.person else entries
    return paging.between(
        limits.inside(entries), DATE_COLUMNS[filters.dated_by or "changed"], filters.since, filters.until
    )


def _listed_in_order(filters: Filters, entries: QuerySet[CatalogEntry]) -> QuerySet[CatalogEntry] | None:
    """For a single filter, if an index holds just its memories, newest first."""
    if filters.source:
        return sources.listed_in_order(filters.source)
    return entries if filters.owner not in ("", Status.OWNED) else None


def _given(filters: Filters) -> dict[str, Any]:
    return {name: value for name, value in vars(filters).items() if value and name != "dated_by"}


def _is_one_date(filters: Filters) -> bool:
    """Apart from the last change, by which every list is ordered."""
    given = _given(filters).keys()
    return given == {"age"} or (filters.dated_by in ("created", "known") and given <= {"since", "until"})


def _are_few(filters: Filters) -> bool:
    return bool(filters.person) or limits.current().is_tiny


def _quick_count(attachment: Attachment, filters: Filters, everything: int, now: datetime) -> int | None:
    """For no filter, or a single one that the database keeps count of or has an index for."""
    match list(_given(filters).items()):
        case []:
            return everything
        case [("source", name)]:
            return totals.from_source(name)
        case [("missing", "source")]:
            return totals.from_source("")
        case [("missing", "date")]:
            return totals.number(Facet.UNDATED)
        case [("expiry", Expiry.EXPIRED)]:
            return totals.expiring(attachment, until=now)
        case [("expiry", Expiry.SOON)]:
            return totals.expiring(attachment, since=now, until=now + timedelta(days=catalog_joins.SOON_DAYS))
        case [(name, value)] if name in COUNTED_FILTERS:
            return totals.number(COUNTED_FILTERS[name], value)
    return None


def _most_fitting(facts: Sequence[Fact], filters: Filters) -> Sequence[Fact]:
    if len(facts) == 1:
        return facts
    # The beginnings of the words stand in for stemming: this only picks among facts of a memory that matched.
    beginnings = [word[:4] for word in search.fold(filters.q).split()]
    fitting = [
        fact
        for fact in facts
        if (not beginnings or any(beginning in search.fold(fact.text) for beginning in beginnings))
        and filters.source in ("", fact.provenance.source)
        and filters.channel in ("", fact.provenance.channel)
        and not (filters.missing == "source" and fact.provenance.source)
        and not (filters.label and not fact.sensitivities)
        and not (filters.missing == "date" and fact.provenance.dated)
    ]
    return (fitting or facts)[:FACTS_SHOWN]
