"""A person's graph: the relations in their memory, and those elsewhere that point at them."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Q

from memoryadmin.models import CatalogEntry, Person
from memoryadmin.rules import relations
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.relations import Edge
from memoryadmin.services import limits, owned, people, subjects
from memoryadmin.services.access import Actor
from memoryadmin.services.attachment import Examined, attach
from memoryadmin.services.subjects import Subject

MAX_FROM_ELSEWHERE = 200


@dataclass(frozen=True)
class Node:
    key: str
    label: str
    kind: str
    # The id of a person in this store.
    person: str = ""


@dataclass(frozen=True)
class Link:
    start: Node
    predicate: str
    end: Node
    examined: Examined
    elsewhere: bool


@dataclass(frozen=True)
class Graph:
    subject: Subject
    centre: Node
    links: list[Link]
    # More memories elsewhere point at them than were read.
    capped: bool


def graph(actor: Actor, person: str) -> Graph:
    subject, attachment = subjects.viewed(actor, person), attach()
    listed = subject.listed
    theirs = {*map(relations.spelling, subject.aliases), *(listed.contact_keys if listed else ())}
    theirs |= relations.spellings_of_name(listed.name if listed else "")
    own = owned.perhaps_relating(attachment, person)
    # Apart, or the limit below would have the planner walk the whole catalog.
    ids = list(CatalogEntry.objects.filter(ends__overlap=list(theirs)).values_list("id", flat=True))
    pointing = CatalogEntry.objects.filter(id__any=ids).exclude(person__any=subject.aliases)
    others = [
        Address(*row)
        for row in limits.inside(pointing).order_by("id").values_list("prefix", "key")[: MAX_FROM_ELSEWHERE + 1]
    ]
    stated = [(one, edge) for one in attachment.read([*own, *others[:MAX_FROM_ELSEWHERE]]) for edge in _edges(one)]
    nodes = _Nodes(subject, theirs, stated)
    links = []
    for examined, edge in stated:
        start, end = nodes.of(edge.subject, "", examined), nodes.of(edge.object, edge.predicate, examined)
        elsewhere = examined.owner.person not in subject.aliases
        if not elsewhere or nodes.centre in (start, end):
            links.append(Link(start, edge.predicate.replace("_", " "), end, examined, elsewhere))
    return Graph(subject, nodes.centre, links, len(others) > MAX_FROM_ELSEWHERE)


class _Nodes:
    def __init__(self, subject: Subject, theirs: set[str], stated: list[tuple[Examined, Edge]]) -> None:
        self.centre = Node(f"person {subject.id}", subject.title, "self", subject.id)
        self._subject, self._theirs = subject, theirs
        self._owners = people.named(examined.owner.person for examined, _edge in stated)
        self._known = _people_meant({end for _examined, edge in stated for end in (edge.subject, edge.object)})
        self._things: dict[str, Node] = {}
        # Any edge that points at a thing may say what it is.
        for _examined, edge in stated:
            if relations.kind_of(edge.object, edge.predicate) != "thing":
                self._thing(edge.object, edge.predicate)

    def of(self, end: str, predicate: str, examined: Examined) -> Node:
        spelled, owner = relations.spelling(end), self._owners.get(examined.owner.person)
        own_names = [relations.spelling(name) for name in (owner.name, *owner.name.split()[:1])] if owner else []
        if examined.owner.person and (spelled in relations.SELF or spelled in own_names):
            return self._person(examined.owner.person, owner)
        if end in self._subject.aliases or (spelled in self._theirs and not spelled.isdigit()):
            return self.centre
        thing = self._thing(end or examined.key, predicate)
        # An order's number may equal somebody's id.
        known = self._known.get(end) if thing.kind != "order" else None
        return self._person(known.person, known) if known else thing

    def _person(self, person: str, listed: Person | None) -> Node:
        if person in self._subject.aliases:
            return self.centre
        return Node(f"person {person}", listed.title if listed else person, "person", person)

    def _thing(self, end: str, predicate: str) -> Node:
        key = relations.spelling(end)
        return self._things.setdefault(key, Node(key, end, relations.kind_of(end, predicate)))


def _edges(examined: Examined) -> list[Edge]:
    found = relations.edges(examined.memory.value, examined.owner.layout)
    return [Edge(*map(examined.masker.text, edge)) for edge in found]


def _people_meant(ends: Iterable[str]) -> dict[str, Person]:
    """By id or contact, or by a full name that only one person has."""
    ends = list(ends)
    meant = {end: ids[0] for end, ids in people.resolve(ends).items() if len(ids) == 1}
    names = [end for end in ends if relations.full_name(end)]
    rows = people.visible(Person.objects.filter(Q(person__any=meant.values()) | Q(name__any=names)))
    by_id = {row.person: row for row in rows}
    by_name = {row.name: row for row in rows if sum(other.name == row.name for other in rows) == 1}
    return {name: by_name[name] for name in names if name in by_name} | {
        end: by_id[meant[end]] for end in meant if meant[end] in by_id
    }
