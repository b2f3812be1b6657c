"""Group rows by the shape of their namespace: which labels are fixed, and which vary."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TypeAlias

from memoryadmin.rules.patterns import ANY_LABEL, PERSON, Namespace, split
from memoryadmin.rules.proposal.evidence import Evidence, templates
from memoryadmin.rules.proposal.fields import ids_by_field, is_nameable, spread
from memoryadmin.rules.proposal.sample import SampledRow
from memoryadmin.rules.proposal.spelling import IDS, Spelling, spelling_of
from memoryadmin.rules.proposal.words import PLACEHOLDERS, Role, names_person, role_of

# More different labels than this in one place were written by a program, not chosen by its author.
FEW = 12
MAX_SHAPES = 400


@dataclass(frozen=True)
class Slot:
    """A label that varies."""

    template: str = PERSON
    of_things: bool = False  # keeps `org_1` apart from the people beside it


Labels: TypeAlias = tuple[str | Slot, ...]


@dataclass(frozen=True, eq=False)
class Shape:
    labels: Labels
    rows: Sequence[SampledRow]

    @cached_property
    def namespaces(self) -> list[Namespace]:
        return [split(prefix) for prefix in sorted({row.prefix for row in self.rows})]

    @cached_property
    def pattern(self) -> Namespace:
        return tuple(label if isinstance(label, str) else ANY_LABEL for label in self.labels)

    @cached_property
    def roles(self) -> list[Role | None]:
        return [role_of(label) for label in self.pattern]

    @property
    def name(self) -> str:
        """For a message: the pattern, or the namespace itself where there is only one."""
        return ".".join(self.namespaces[0] if len(self.namespaces) == 1 else self.pattern)[:200]

    def values(self, index: int) -> set[str]:
        return {namespace[index] for namespace in self.namespaces}


def can_be_literal(label: str) -> bool:
    return is_nameable(label) and "*" not in label and not re.search(r"\{\w*\}", label)


def find_shapes(rows: Sequence[SampledRow], evidence: Evidence) -> list[Shape]:
    """The shapes with the most rows first."""
    spelling = cache(spelling_of)
    namespaces = [split(row.prefix) for row in rows]
    wrapped = templates({label for namespace in namespaces for label in namespace}, evidence.people)
    roots = _fixed_roots(rows, evidence, spelling) - wrapped.keys()

    @cache
    def classify(label: str, first: bool) -> str | Slot:
        if label in wrapped:
            return Slot(wrapped[label])
        if label in evidence.people and not first:
            return Slot()
        if (label in roots if first else spelling(label) is Spelling.STRUCTURE) and can_be_literal(label):
            return label
        return Slot(of_things=spelling(label) is Spelling.THING_ID and label not in evidence.people)

    groups: dict[Labels, list[SampledRow]] = defaultdict(list)
    for row, namespace in zip(rows, namespaces, strict=True):
        groups[tuple(classify(label, index == 0) for index, label in enumerate(namespace))].append(row)
    largest = sorted(groups, key=lambda labels: (-len(groups[labels]), repr(labels)))[:MAX_SHAPES]
    return _merge_lookalikes([Shape(labels, groups[labels]) for labels in largest])


def _fixed_roots(rows: Sequence[SampledRow], evidence: Evidence, spelling: Callable[[str], Spelling]) -> set[str]:
    """The first labels that name a tree. An unknown word there is either an application's name or a login."""
    trees: dict[str, list[SampledRow]] = defaultdict(list)
    children: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        root, *rest = split(row.prefix)
        trees[root].append(row)
        children[root].add(rest[0] if rest else "")
    fixed = {root for root in trees if spelling(root) in (Spelling.STRUCTURE, Spelling.TOPIC) and not root[0].isdigit()}
    ids = {root for root in trees if root in evidence.people or spelling(root) in IDS} - fixed
    words = {root for root in trees if spelling(root) is Spelling.WORD} - ids - PLACEHOLDERS
    below_ids = {child for root in ids for child in children[root]}
    no_logins = len(words) <= FEW and all(spelling(root) not in (Spelling.NAME, Spelling.WORD) for root in ids)

    def holds_people(root: str) -> bool:
        below = children[root] - evidence.things
        people = [
            label
            for label in below
            if label in evidence.people or (spelling(label) in IDS and label not in evidence.thread_ids)
        ]
        return 2 * len(people) > len(children[root]) or (len(words) <= FEW < len(below) and not ids)

    def names_others(root: str) -> bool:
        found = ids_by_field(row.value for row in spread(trees[root], 20))
        return any(names_person(field) and len(set(named)) > 1 for field, named in found.items())

    apart = {root for root in words if len(trees[root]) > 1 and names_others(root)}
    if ids and no_logins:
        apart |= {root for root in words if below_ids.isdisjoint(children[root])}
    parents = set(filter(holds_people, words))
    return fixed.union(*(roots for roots in (apart, parents) if len(roots) <= FEW))


def _merge_lookalikes(shapes: list[Shape]) -> list[Shape]:
    """A team called `product` belongs with the other teams, whatever the word means elsewhere."""
    by_labels = {shape.labels: shape for shape in shapes}
    rows: dict[Labels, list[SampledRow]] = defaultdict(list)
    for shape in shapes:
        target = shape.labels
        for index, label in enumerate(shape.labels[1:-1], start=1):
            varied = (*shape.labels[:index], Slot(), *shape.labels[index + 1 :])
            misleading = isinstance(label, str) and shape.roles[index] in (Role.THING, Role.EITHER)
            if misleading and varied in by_labels:
                beside = spread(sorted(by_labels[varied].values(index)))
                if all(spelling_of(text) in (Spelling.WORD, Spelling.TOPIC) for text in beside):
                    target = varied
        rows[target] += shape.rows
    return [Shape(labels, found) for labels, found in rows.items()]
