"""Whose memory, or whose conversation, is this?"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple, TypeAlias

from memoryadmin.errors import InvalidInput
from memoryadmin.i18n import gettext as _
from memoryadmin.rules import lazy, patterns, values
from memoryadmin.rules.config import Config, Kind, Layout
from memoryadmin.rules.values import Json

MAX_ID_LENGTH = 500
NAMESPACES_KEPT = 4096

# The known ids that the agents would write as a given label. See `[people] dots`.
Spellings: TypeAlias = Callable[[str], Collection[str]]


class Status(StrEnum):
    OWNED = "owned"
    SHARED = "shared"
    UNASSIGNED = "unassigned"
    AMBIGUOUS = "ambiguous"


@dataclass(frozen=True)
class Owner:
    status: Status
    candidates: frozenset[str] = frozenset()
    layout: Layout | None = None

    @lazy.attribute
    def person(self) -> str:
        """The one owner's id, or an empty string."""
        return next(iter(self.candidates)) if self.status is Status.OWNED else ""


# The layouts that fit a namespace, most specific first, each with the labels that stand for a person.
_Fitting: TypeAlias = list[tuple[Layout, list[str]]]


class _Namespace(NamedTuple):
    fitting: _Fitting
    owner: Owner | None


def no_spellings(label: str) -> Collection[str]:
    return ()


def check_id(person: str) -> None:
    if not person.strip():
        raise InvalidInput(_("A person's id cannot be empty."))
    if len(person) > MAX_ID_LENGTH:
        raise InvalidInput(_("A person's id can have at most %(limit)d characters.") % {"limit": MAX_ID_LENGTH})
    values.check_text(person)


def ids_in(value: Json) -> set[str]:
    """The people that a field of a value or of metadata names. The number 42 is the person `42`."""
    found = set()
    for item in value if isinstance(value, list) else [value]:
        if values.is_number(item):
            number = Decimal(str(item))
            item = format(number.to_integral_value() if number == number.to_integral_value() else number, "f")
        if isinstance(item, str) and _is_id(item):
            found.add(item)
    return found


class Ownership:
    """The configuration's rules, ready to apply to many rows."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.reserved = {layout.pattern.literal_head[0] for layout in config.layouts if layout.pattern.literal_head}
        named = {field for layout in config.layouts for field in (layout.person_field, layout.kind_field) if field}
        # The only parts of a value that decide its owner and kind, so that scans need not read the rest.
        self.deciding_fields = tuple(sorted(named))
        ranked = [(one, one.pattern) for one in sorted(config.layouts, key=_specificity, reverse=True)]
        # Those that a namespace may fit, by its first label. None stands for any that no layout spells.
        self._by_first_label = {
            first: [(one, pattern) for one, pattern in ranked if _may_begin(pattern, first)]
            for first in (*self.reserved, None)
        }
        # Not `lru_cache` around a method, which would keep all this alive until the garbage collector's next pass.
        self._seen: dict[str, _Namespace] = {}
        self._patterns = [pattern for _one, pattern in ranked]
        self._spelt = {label for one in self._patterns for label in one.labels if patterns.is_literal(label)}
        # By outline, which has None for each label that no layout spells.
        self._outlines: dict[tuple[str | None, ...], tuple[Layout, int] | None] = {}

    def label(self, person: str) -> str:
        """How the agents write this id inside a namespace."""
        dots = self.config.people.dots
        return person.replace(".", dots) if dots else person

    def person_labels(self, prefix: str) -> list[str]:
        """What stands for a person in a namespace, by any layout that fits it."""
        return [label for _layout, labels in self._fitting(patterns.split(prefix)) for label in labels]

    def person_label(self, prefix: str) -> str:
        """What stands for a person in the last label of a branch of the tree, or an empty string."""
        namespace = patterns.split(prefix)
        for layout in self.config.layouts:
            if layout.pattern.person_index == len(namespace) - 1 and not self._is_reserved(layout, namespace):
                branch = patterns.NamespacePattern(layout.pattern.labels[: len(namespace)], open_ended=False)
                if labels := branch.match(namespace):
                    return labels[0]
        return ""

    def fields_of(self, value: Json) -> dict[str, Json]:
        return {field: values.get(value, values.field_path(field)) for field in self.deciding_fields}

    def of_memory(
        self, prefix: str, key: str, fields: Mapping[str, Json], spellings: Spellings = no_spellings
    ) -> Owner:
        fitting, owner = self._seen.get(prefix) or self._namespace(prefix)
        return owner or self._owner(fitting, key, fields, spellings)

    def of_namespace(self, prefix: str) -> Owner | None:
        """The owner of every memory in it, or None where a key, a field or a label's spellings may have a say."""
        return self._namespace(prefix).owner

    def of_conversation(self, thread_id: str, recorded: Iterable[str], is_known: Callable[[str], bool]) -> Owner:
        """`recorded` are the people that its checkpoints and the owner table name. They outrank its id."""
        people = set(recorded)
        if not people:
            people = self.readings(thread_id)
            if len(people) > 1:
                people = set(filter(is_known, people)) or people
        status = Status.UNASSIGNED if not people else Status.OWNED if len(people) == 1 else Status.AMBIGUOUS
        return Owner(status, frozenset(people))

    def readings(self, thread_id: str) -> set[str]:
        """The ids that a conversation's id may hold, by the matching patterns with the most literal text."""
        by_length: dict[int, set[str]] = {}
        if len(thread_id) <= 2 * MAX_ID_LENGTH:
            for pattern in self.config.threads.id_patterns:
                if found := ids_in(list(patterns.thread_id_readings(pattern, thread_id))):
                    by_length.setdefault(len(pattern.replace("*", "")), set()).update(found)
        return by_length[max(by_length)] if by_length else set()

    def _owner(self, fitting: _Fitting, key: str, fields: Mapping[str, Json], spellings: Spellings) -> Owner:
        best, shared, people = None, False, set[str]()
        for layout, labels in fitting:
            if best and layout.pattern.literal_count < best.pattern.literal_count:
                break
            if _key_fits(layout, key):
                best, shared = best or layout, shared or layout.shared
                people |= self._named(layout, labels, key, fields, spellings)
        if not people:
            return Owner(Status.SHARED if shared else Status.UNASSIGNED, layout=best)
        return Owner(Status.AMBIGUOUS if shared or len(people) > 1 else Status.OWNED, frozenset(people), best)

    def _namespace(self, prefix: str) -> _Namespace:
        if found := self._seen.get(prefix):
            return found
        if len(self._seen) >= NAMESPACES_KEPT:
            self._seen.clear()
        namespace, dots = patterns.split(prefix), self.config.people.dots
        if dots and dots in prefix:
            found = _Namespace(self._fitting(namespace), None)
        elif (usual := self._of_outline(namespace)) and _is_id(person := namespace[usual[1]]):
            found = _Namespace([], Owner(Status.OWNED, frozenset((person,)), usual[0]))
        else:
            found = self._judged(namespace)
        self._seen[prefix] = found
        return found

    def _judged(self, namespace: patterns.Namespace) -> _Namespace:
        fitting = self._fitting(namespace)
        is_open = any(one.key or one.person_field for one, _labels in fitting)
        return _Namespace(fitting, None if is_open else self._owner(fitting, "", {}, no_spellings))

    def _fitting(self, namespace: patterns.Namespace) -> _Fitting:
        possible = self._by_first_label[namespace[0] if namespace[0] in self.reserved else None]
        return [(one, labels) for one, pattern in possible if (labels := pattern.match(namespace)) is not None]

    def _of_outline(self, namespace: patterns.Namespace) -> tuple[Layout, int] | None:
        """The layout and the place of the owner's id, if they are the same whatever the unspelt labels are.

        A store has a namespace or several for each person, but few outlines.
        """
        outline = tuple([label if label in self._spelt else None for label in namespace])
        if outline not in self._outlines:
            if len(self._outlines) >= NAMESPACES_KEPT:
                self._outlines.clear()
            # No stored label holds a NUL.
            blank = tuple(label or f"\0{index}" for index, label in enumerate(outline))
            self._outlines[outline] = None
            owner = None if any(one.may_glue(blank) for one in self._patterns) else self._judged(blank).owner
            if owner and owner.layout and owner.person.startswith("\0"):
                self._outlines[outline] = owner.layout, blank.index(owner.person)
        return self._outlines[outline]

    def _is_reserved(self, layout: Layout, namespace: patterns.Namespace) -> bool:
        return layout.pattern.person_index == 0 and namespace[0] in self.reserved

    def _named(
        self, layout: Layout, labels: list[str], key: str, fields: Mapping[str, Json], spellings: Spellings
    ) -> set[str]:
        exact = ids_in(fields.get(layout.person_field)) if layout.person_field else set()
        if layout.key and layout.keyed_by_person:
            exact |= ids_in(patterns.bind(layout.key, key))
        dots = self.config.people.dots
        for label in ids_in(labels) - {self.label(person) for person in exact}:
            exact.update((dots and dots in label and spellings(label)) or [label])
        return exact


def unsettled(old: Config, new: Config) -> set[patterns.NamespacePattern]:
    """Outside these namespaces, every memory has the same owner under both."""
    if old.people.dots or new.people.dots:
        return {patterns.namespace_pattern(patterns.ANY_TAIL)}
    before, after = ({one.owning for one in config.layouts} for config in (old, new))
    changed = {patterns.namespace_pattern(namespace) for namespace, *_rest in before ^ after}
    # A label that one layout begins with is nobody's id in the others.
    labels = Ownership(old).reserved ^ Ownership(new).reserved
    return changed | {patterns.NamespacePattern((label,), open_ended=True) for label in labels}


def kind_of(layout: Layout | None, fields: Mapping[str, Json]) -> Kind:
    """The layout's kind, unless its `kind_field` names another, in the singular or the plural."""
    if layout is None:
        return Kind.FACTS
    named = fields.get(layout.kind_field) if layout.kind_field else None
    if isinstance(named, str):
        return next((kind for kind in Kind if kind.rstrip("s") == named.lower().rstrip("s")), layout.kind)
    return layout.kind


def _is_id(text: str) -> bool:
    return len(text) <= MAX_ID_LENGTH and bool(text.strip())


def _may_begin(pattern: patterns.NamespacePattern, reserved: str | None) -> bool:
    if pattern.literal_head:
        return pattern.literal_head[0] == reserved
    return reserved is None or pattern.person_index != 0


def _key_fits(layout: Layout, key: str) -> bool:
    if layout.key is None:
        return True
    return patterns.bind(layout.key, key) is not None if layout.keyed_by_person else layout.key == key


def _specificity(layout: Layout) -> tuple[int, bool, int, bool]:
    pattern = layout.pattern
    return pattern.literal_count, layout.key is not None, len(pattern.labels), not pattern.open_ended
