"""The namespaces to which an account or a token is limited, and the limit in force for this request or job.

The gate, the API's door and a run put a limit in force. Whatever reads for a user passes its rows through here.
Without a limit, nothing in this module changes or adds a query.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, TypeVar

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Model, Q, QuerySet
from django.utils.translation import gettext as _

from memoryadmin.backend import arrays
from memoryadmin.errors import InvalidField
from memoryadmin.models import (
    CatalogEntry,
    Conversation,
    Finding,
    Person,
    Quarantined,
    Revision,
    Role,
    VaultItem,
    samples,
)
from memoryadmin.models.base import unindexed
from memoryadmin.models.predicates import Predicate
from memoryadmin.rules import lazy
from memoryadmin.services import tenants
from memoryadmin.store import database
from memoryadmin.store.namespaces import Node, catalogued_branches

M = TypeVar("M", bound=Model)
ANY = tenants.ANY
MAX_NAMESPACES = 50
MAX_LENGTH = 500
# Whatever holds a memory, or held one.
PLACES: tuple[Any, ...] = (CatalogEntry, Quarantined, Revision, VaultItem)
# Those with an index of `models.base.LABELS`.
LABELLED = (CatalogEntry, Finding)
# A tenant is small if it has fewer than `FEW` of `SAMPLED` people.
SAMPLED, FEW = 100, 20
# A limit is large if it holds this many memories, and this share of all.
LARGE, LARGE_SHARE, ENTRIES_SAMPLED = 20_000, 0.05, 400
MEMORIES_A_FINDING = 5
TINY = 2000


@dataclass(frozen=True)
class Limit:
    """Each namespace stands for all below it too. With none, there is no limit."""

    namespaces: tuple[str, ...] = ()

    @classmethod
    def of(cls, namespaces: Iterable[str]) -> "Limit":
        return cls(tuple(namespaces))

    def __bool__(self) -> bool:
        return bool(self.namespaces)

    def __str__(self) -> str:
        return ", ".join(self.namespaces)

    def covers(self, prefix: str) -> bool:
        labels = prefix.split(".")
        return not self or any(len(own) <= len(labels) and _agree(own, labels) for own in self._labels)

    def next_labels(self, parent: str) -> set[str]:
        """Those that lead on towards the limit from a branch above it."""
        labels = parent.split(".") if parent else []
        return {own[len(labels)] for own in self._labels if len(own) > len(labels) and _agree(own, labels)}

    @property
    def expressions(self) -> list[str]:
        """For PostgreSQL's `~`."""
        return [_expression(own) for own in self._labels]

    def condition(self, column: str = "prefix") -> Q:
        return self.predicate.of(column) if self else Q()

    @lazy.attribute
    def predicate(self) -> Predicate:
        """Of a namespace. The labels before any `*` are said apart, for the index."""
        either = [Predicate.joined("AND", [_under(".".join(_literal(own))), *_further(own)]) for own in self._labels]
        return Predicate.joined("OR", either or [_under("")])

    @lazy.attribute
    def has_gaps(self) -> bool:
        """Whether it names a label after a `*`."""
        return any(map(_has_gap, self._labels))

    @lazy.attribute
    def heads(self) -> tenants.Heads:
        """Empty if no index holds the people of one of its namespaces."""
        under: dict[tuple[str, ...], list[str]] = {}
        for namespace, own in zip(self.namespaces, self._labels, strict=True):
            under.setdefault(tenants.head_of(own), []).append(namespace)
        return {} if () in under else {head: Limit.of(namespaces).predicate for head, namespaces in under.items()}

    @property
    def is_shallow(self) -> bool:
        """Whether its `heads` say all of it."""
        return all(tuple(own) in self.heads for own in self._labels)

    def by_labels(self) -> Q:
        """`condition`, said so that the index of labels finds what no range of namespaces holds."""
        either = [_with_labels(own) if _has_gap(own) else _under(".".join(_literal(own))) for own in self._labels]
        return Predicate.joined("OR", either).of("prefix") & Q(unindexed(self.condition()))

    @lazy.attribute
    def is_large(self) -> bool:
        """Whether so much of the catalog is inside that the index on namespaces is of no help. It only picks plans."""
        return self._holds_much(CatalogEntry.objects.all(), LARGE)

    @lazy.attribute
    def has_many_findings(self) -> bool:
        """`is_large`, of the findings. Most are about old facts, so a new tenant has few whatever its size."""
        return self._holds_much(Finding.objects.all(), LARGE // MEMORIES_A_FINDING)

    def is_large_in(self, rows: QuerySet[Any]) -> bool:
        return self.has_many_findings if rows.model is Finding else self.is_large

    @lazy.attribute
    def is_tiny(self) -> bool:
        """Whether reading all inside it is quicker than any other index. It too only picks plans."""
        return bool(self) and not self.is_large and self.count(TINY) < TINY

    @lazy.attribute
    def people_sampled(self) -> int:
        """How many of `SAMPLED` people have memories inside it. It too only picks plans."""
        with applied(self):
            sample = Person.objects.order_by("person_hash")[:SAMPLED]
            return sum(sample.values_list(unindexed(has_memories()), flat=True))

    def count(self, at_most: int, branch: str = "") -> int:
        """Its memories, or those in a branch."""
        if branch or not self.has_gaps:
            return sum(node.count for node in self.branches([branch], at_most=at_most))
        with database.without_table_scans():
            return CatalogEntry.objects.filter(self.by_labels())[:at_most].count()

    def branches(self, prefixes: Iterable[str], *, at_most: int) -> list[Node]:
        """Those that hold a memory inside it, counted in ranges of the catalog's index."""
        has_stars = any(ANY in own for own in self._labels)
        sql, params = self.predicate if has_stars else Predicate("true")
        ranges = {prefix: self._ranges_in(prefix) for prefix in prefixes}
        return catalogued_branches(ranges, f"{sql.format('prefix')} IS TRUE", params, at_most=at_most)

    def _ranges_in(self, branch: str) -> list[str]:
        """Namespaces that hold all of the branch that is inside. None of them holds another."""
        labels = branch.split(".") if branch else []
        heads = {".".join(labels + _literal(own[len(labels) :])) for own in self._labels if _agree(own, labels)}
        return [one for one in heads if not one.startswith(tuple(f"{other}." for other in heads))]

    def _holds_much(self, rows: QuerySet[Any], above: int) -> bool:
        if not self:
            return False
        sample, weight = samples.drawn(rows, ENTRIES_SAMPLED)
        passing = sample.filter(unindexed(self.condition())).count()
        return passing >= LARGE_SHARE * ENTRIES_SAMPLED and passing * weight > above

    @property
    def _labels(self) -> list[list[str]]:
        return [namespace.split(".") for namespace in self.namespaces]


NONE = Limit()
_in_force: ContextVar[Limit] = ContextVar("limit", default=NONE)


def checked(namespaces: Sequence[str], roles: Collection[str]) -> list[str]:
    """As an account or a token keeps them."""
    if namespaces and Role.ADMIN in roles:
        message = _("An admin cannot be limited to namespaces. Remove the admin role, or the namespaces.")
        raise InvalidField("namespaces", message)
    if len(namespaces) > MAX_NAMESPACES:
        raise InvalidField("namespaces", _("Give at most %(limit)d namespaces.") % {"limit": MAX_NAMESPACES})
    for namespace in namespaces:
        labels = namespace.split(".")
        whole = all(label == ANY or (label and label == label.strip() and ANY not in label) for label in labels)
        if not whole or set(labels) == {ANY} or not namespace.isprintable() or len(namespace) > MAX_LENGTH:
            message = _(
                "“%(namespace)s” cannot be a limit. Join whole labels with dots, as in acme.support. "
                "A * stands for one whole label, and at least one label must be named."
            )
            raise InvalidField("namespaces", message % {"namespace": repr(namespace[:80])[1:-1]})
    return sorted(set(namespaces))


def current() -> Limit:
    return _in_force.get()


@contextmanager
def applied(limit: Limit) -> Iterator[None]:
    before = _in_force.set(limit)
    try:
        yield
    finally:
        _in_force.reset(before)


def enter(limit: Limit) -> None:
    """Until the `applied` around the request ends."""
    _in_force.set(limit)


def inside(rows: QuerySet[M]) -> QuerySet[M]:
    """Of rows that are about a memory."""
    if not (limit := current()):
        return rows
    if not limit.is_large_in(rows):
        return looked_up(rows)
    # Or the planner, expecting few inside, would probe another table for each.
    return rows.filter(Predicate(database.seldom_failing(limit.predicate.sql), limit.predicate.params).of("prefix"))


def looked_up(rows: QuerySet[M]) -> QuerySet[M]:
    """`inside`, by the index of namespaces or of their labels, however large the limit."""
    limit = current()
    return rows.filter(limit.by_labels() if limit.has_gaps and rows.model in LABELLED else limit.condition())


def sifted(rows: QuerySet[M]) -> QuerySet[M]:
    """`inside`, for rows that another index finds."""
    return rows.filter(unindexed(current().condition())) if current() else rows


def findings() -> QuerySet[Finding]:
    """Both facts of a pair must be inside."""
    rows = inside(Finding.objects.all())
    if not (limit := current()):
        return rows
    if not limit.has_many_findings:
        # Apart, or the planner would walk all findings in the order that is asked for.
        rows = Finding.objects.filter(id__any=ArraySubquery(rows.values("id")))
    return rows.filter(Q(other_prefix=None) | limit.condition("other_prefix"))


def revisions() -> QuerySet[Revision]:
    """The summary of a superseded fact quotes the one that stayed, which may be outside."""
    rows = inside(Revision.objects.all())
    return rows.filter(~Q(summary__contains=" → ") | nowhere_else()) if current() else rows


def conversations() -> QuerySet[Conversation]:
    """They have no namespace, so a limit admits those of one person who has memories inside it alone."""
    rows = Conversation.objects.all()
    return rows.filter(_wholly_inside().of("person"), person__gt="") if current() else rows


def begun_inside(rows: QuerySet[M], column: str = "namespaces") -> QuerySet[M]:
    """Of requests, receipts and runs: those that were made under some of the same namespaces, and no others."""
    if not (limit := current()):
        return rows
    return rows.filter(**{f"{column}__contained_by": list(limit.namespaces), f"{column}__len__gt": 0})


def narrowed(rows: QuerySet[M], *, first: int | None = None) -> QuerySet[M]:
    """The same rows, given that they pass `has_memories`, but found from a small tenant's own memories.

    With `first`, only the rows of so many people are wanted, in the order of their ids. Then it helps any tenant.
    """
    if not (limit := current()) or (limit.people_sampled >= FEW and not (first and limit.heads)):
        return rows
    if limit.heads and (limit.is_shallow or limit.people_sampled >= FEW or limit.is_large):
        return rows.filter(tenants.among_people(limit.heads, first=first).of("person"))
    return rows.filter(person__any=ArraySubquery(looked_up(CatalogEntry.objects.all()).values("person").distinct()))


def gathered(rows: QuerySet[M]) -> QuerySet[M]:
    """`narrowed`, and found before they are ordered, or the planner would walk the whole table in that order."""
    if (few := narrowed(rows)) is rows:
        return rows
    return rows.model._default_manager.filter(id__any=ArraySubquery(few.values("id")))


def has_memories() -> Q:
    """For rows that have a `person`, like the next."""
    return _has_memories().of("person")


def nowhere_else() -> Q:
    return ~_has_rows(PLACES, outside=True).of("person")


def people_inside(ids: Collection[str]) -> set[str]:
    return _people(_has_rows(PLACES, outside=False), ids)


def people_outside(ids: Collection[str]) -> set[str]:
    return _people(_has_rows(PLACES, outside=True), ids)


def is_colleague(namespaces: Collection[str]) -> bool:
    """Whether an account with these namespaces may be named to whoever is under the limit in force."""
    return not (current() and namespaces) or not set(namespaces).isdisjoint(current().namespaces)


def _wholly_inside() -> Predicate:
    """In this order, most who fail do so at the first row that is read."""
    elsewhere, here = _has_rows([CatalogEntry], outside=True), _has_memories()
    once_elsewhere = _has_rows([model for model in PLACES if model is not CatalogEntry], outside=True)
    sql = f"CASE WHEN {elsewhere.sql} THEN false WHEN {here.sql} THEN NOT {once_elsewhere.sql} ELSE false END"
    return Predicate(sql, (*elsewhere.params, *here.params, *once_elsewhere.params))


def _has_memories() -> Predicate:
    return tenants.has_memories(current().heads, current().predicate)


def _has_rows(models: Iterable[Any], *, outside: bool) -> Predicate:
    return tenants.has_rows(models, current().predicate, outside=outside)


def _people(test: Predicate, ids: Collection[str]) -> set[str]:
    if not (wanted := set(ids) - {""}):
        return set()
    sql = f"SELECT wanted FROM unnest(%s::text[]) wanted WHERE {test.sql.format('wanted')}"
    return {person for (person,) in database.rows(sql, [arrays.texts(wanted), *test.params])}


def _literal(labels: list[str]) -> list[str]:
    return list(takewhile(lambda label: label != ANY, labels))


def _under(head: str) -> Predicate:
    return Predicate("({0} = %s OR {0} LIKE %s)", (head, f"{database.like(head)}.%")) if head else Predicate("true")


def _has_gap(labels: list[str]) -> bool:
    return bool(set(labels[len(_literal(labels)) :]) - {ANY})


def _with_labels(labels: list[str]) -> Predicate:
    named = ".".join(label for label in labels if label != ANY)
    return Predicate("string_to_array({0}, '.') @> string_to_array(%s, '.')", (named,))


def _further(labels: list[str]) -> Iterator[Predicate]:
    """About the labels from the first `*` on. A regular expression takes several times as long."""
    for place in range(len(_literal(labels)), len(labels)):
        if labels[place] != ANY:
            yield Predicate(f"split_part({{0}}, '.', {place + 1}) = %s", (labels[place],))
    if labels[-1] == ANY:
        yield Predicate("{0} LIKE %s", (".".join("%" * len(labels)),))


def _agree(own: list[str], labels: list[str]) -> bool:
    return all(one in (ANY, label) for one, label in zip(own, labels, strict=False))


def _expression(labels: list[str]) -> str:
    return "^" + r"\.".join("[^.]*" if label == ANY else re.escape(label) for label in labels) + r"(\.|$)"
