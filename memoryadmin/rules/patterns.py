"""The patterns of the configuration: namespaces, keys and conversation ids."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeAlias

from memoryadmin.rules import lazy

Namespace: TypeAlias = tuple[str, ...]

PERSON = "{person}"
ANY_LABEL = "*"
ANY_TAIL = "**"


class Address(NamedTuple):
    """A memory's namespace, as the `store` table spells it, and its key."""

    prefix: str
    key: str


def split(prefix: str) -> Namespace:
    """The labels of a namespace, from the way the `store` table spells it."""
    return tuple(prefix.split("."))


def bind(template: str, text: str) -> str | None:
    """The id that makes a template such as `user_{person}` spell `text`."""
    before, _, after = template.partition(PERSON)
    if len(text) > len(before) + len(after) and text.startswith(before) and text.endswith(after):
        return text[len(before) : len(text) - len(after)]
    return None


def is_literal(label: str) -> bool:
    return label not in (ANY_LABEL, ANY_TAIL) and PERSON not in label


@dataclass(frozen=True)
class NamespacePattern:
    labels: Namespace
    open_ended: bool

    @lazy.attribute
    def literal_count(self) -> int:
        return sum(map(is_literal, self.labels))

    @lazy.attribute
    def literal_head(self) -> Namespace:
        """The labels before the first one that varies."""
        varying = [index for index, label in enumerate(self.labels) if not is_literal(label)]
        return self.labels[: varying[0]] if varying else self.labels

    @lazy.attribute
    def person_index(self) -> int | None:
        return next((index for index, label in enumerate(self.labels) if PERSON in label), None)

    def match(self, namespace: Namespace) -> list[str] | None:
        """The labels' text that stands for `{person}`, or None when the namespace does not fit."""
        if not self._may_fit(namespace):
            return None
        bound = []
        for template, label in zip(self.labels, namespace, strict=False):
            if PERSON in template:
                if (person := bind(template, label)) is None:
                    return None
                bound.append(person)
        return bound

    def may_glue(self, namespace: Namespace) -> bool:
        """Whether it fits or not by what a label holds around the id, as `user_{person}` does."""
        return any(PERSON in label and label != PERSON for label in self.labels) and self._may_fit(namespace)

    def _may_fit(self, namespace: Namespace) -> bool:
        if len(namespace) < len(self.labels) or (len(namespace) > len(self.labels) and not self.open_ended):
            return False
        return all(namespace[index] == literal for index, literal in self._literals)

    @lazy.attribute
    def _literals(self) -> list[tuple[int, str]]:
        return [(index, label) for index, label in enumerate(self.labels) if label != ANY_LABEL and PERSON not in label]


@cache
def namespace_pattern(text: str) -> NamespacePattern:
    labels = split(text)
    open_ended = labels[-1] == ANY_TAIL
    return NamespacePattern(labels[:-1] if open_ended else labels, open_ended)


def thread_id_readings(pattern: str, thread_id: str) -> set[str]:
    """Every id that makes a pattern such as `{person}@@*` spell `thread_id`. `*` is any text."""
    before, _, after = pattern.partition(PERSON)
    starts = _ends_of_match(before, thread_id)
    ends = [len(thread_id) - length for length in _ends_of_match(after[::-1], thread_id[::-1])]
    return {thread_id[start:end] for start in starts for end in ends if start < end}


def _ends_of_match(glob: str, text: str) -> list[int]:
    """The lengths of the beginnings of `text` that `glob` matches. Its last piece is literal."""
    first, *rest = glob.split("*")
    if not text.startswith(first):
        return []
    position = len(first)
    if not rest:
        return [position]
    for piece in rest[:-1]:
        if (found := text.find(piece, position)) < 0:
            return []
        position = found + len(piece)
    return [index + len(rest[-1]) for index in range(position, len(text)) if text.startswith(rest[-1], index)]
