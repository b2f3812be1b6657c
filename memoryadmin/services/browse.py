"""Store-wide lists: the namespace tree, memories and conversations."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from django.contrib.postgres.search import SearchQuery
from django.db.models import BooleanField, Count, Q, QuerySet
from django.db.models.expressions import RawSQL

from memoryadmin.models import Action, CatalogEntry, Conversation, Person
from memoryadmin.rules import search
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.patterns import Address
from memoryadmin.services import audit, catalog, paging, people, sources
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Examined, attach
from memoryadmin.store import catalog_joins, namespaces
from memoryadmin.store.catalog_joins import Expiry

FACTS_SHOWN = 3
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
    actor.require(Permission.READ)
    attachment = attach()
    nodes = namespaces.children(attachment.store, parent, after=cursor, limit=paging.PAGE_SIZE + 1)
    shown = nodes[: paging.PAGE_SIZE]
    labels = {node: attachment.rules.person_label(node.prefix) for node in shown}
    attachment.load_spellings(labels.values())
    known = {node: attachment.catalogued_spellings(label) or [label] for node, label in labels.items()}
    ids = {node: spellings[0] if len(spellings) == 1 else "" for node, spellings in known.items()}
    named = people.named(ids.values())
    branches = [Branch(node, named.get(ids[node])) for node in shown]
    return paging.Page(branches, shown[-1].cursor if len(nodes) > len(shown) else "")


def memories(actor: Actor, filters: Filters, *, cursor: str = "", now: datetime) -> paging.Page[Listed]:
    actor.require(Permission.READ)
    attachment = attach()
    live = catalog_joins.is_live(attachment.store, Expiry(filters.expiry) if filters.expiry else None)
    entries = _matching(filters, now).filter(RawSQL(live, [], BooleanField())).only("prefix", "key", "updated_at")
    page = paging.newest_first(entries, "updated_at", cursor=cursor)
    found = attachment.read(Address(entry.prefix, entry.key) for entry in page.items)
    if (filters.person or filters.namespace) and len(owners := {row.owner.person for row in found} - {""}) == 1:
        audit.record(actor, Action.VIEWED, person=owners.pop())
    return page.of(listed(found, filters))


def listed(found: list[Examined], filters: Filters | None = None) -> list[Listed]:
    named = people.named(examined.owner.person for examined in found)
    rows = []
    for examined in found:
        facts = _most_fitting(examined.reading.facts, filters or Filters())
        rows.append(Listed(examined, named.get(examined.owner.person), facts, len(examined.reading.facts) - len(facts)))
    return rows


def conversations(
    actor: Actor, *, owner: str = "", person: str = "", size: str = "", q: str = "", cursor: str = ""
) -> paging.Page[tuple[Conversation, Person | None]]:
    actor.require(Permission.READ)
    rows = Conversation.objects.filter(status=owner) if owner else Conversation.objects.all()
    if person:
        rows = rows.filter(Q(person=person) | Q(candidates__contains=[person]))
    if q:
        rows = rows.filter(thread_id__icontains=q)
    if size:
        page = paging.highest_first(rows.filter(size__gt=oversized_above()), "size", cursor=cursor)
    else:
        page = paging.newest_first(rows, "last_active", cursor=cursor)
    named = people.named(row.person for row in page.items)
    return page.of([(row, named.get(row.person)) for row in page.items])


def conversation_counts(actor: Actor) -> dict[str, int]:
    actor.require(Permission.READ)
    by_status = {status: Count("id", filter=Q(status=status)) for status in ("unassigned", "ambiguous")}
    return Conversation.objects.aggregate(
        all=Count("*"), oversized=Count("id", filter=Q(size__gt=oversized_above())), **by_status
    )


def oversized_above() -> int:
    return attach().config.retention.oversized_bytes


def _matching(filters: Filters, now: datetime) -> QuerySet[CatalogEntry]:
    words = SearchQuery(search.text_query(filters.q), config=catalog.TEXT_SEARCH, search_type="raw")
    conditions = [
        (filters.q, Q(terms=words)),
        (filters.namespace, Q(prefix=filters.namespace) | Q(prefix__startswith=filters.namespace + ".")),
        (filters.person, Q(person=filters.person) | Q(candidates__contains=[filters.person])),
        (filters.kind, Q(kind=filters.kind)),
        (filters.owner, Q(status=filters.owner)),
        (filters.source, Q(sources__contains=[filters.source])),
        (filters.channel, Q(channels__contains=[filters.channel])),
        (filters.missing, sources.MISSING.get(filters.missing)),
        (filters.label, Q(sensitive=True)),
        (filters.age, sources.age_conditions(now).get(filters.age)),
    ]
    entries = CatalogEntry.objects.filter(*(condition for given, condition in conditions if given))
    return paging.between(entries, DATE_COLUMNS[filters.dated_by or "changed"], filters.since, filters.until)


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
