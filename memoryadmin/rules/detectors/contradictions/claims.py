"""A claim gives a value to something that has only one at a time, such as a home or a shoe size."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from memoryadmin.rules.detectors.contradictions.vocabulary import WORDS
from memoryadmin.rules.detectors.signals import Span
from memoryadmin.rules.detectors.terms import Term, same_name

Keys = frozenset[str]

WISHES, DATING = WORDS["wishes"], WORDS["dating"]
_EMPTY = WORDS["empty"] | {"switch"}
_GENERAL_KINDS = frozenset({"verb", "soft", "relative"})


def other_value(one: Keys, other: Keys) -> bool:
    """Whether each has a word that the other lacks: "5 May" is no other birthday than "5 May 1990"."""
    return not _covers(one, other) and not _covers(other, one)


def other_option(one: Keys, other: Keys) -> bool:
    return one.isdisjoint(other)


class Claim(NamedTuple):
    # Claims are compared only when their topics are equal.
    topic: tuple[object, ...]
    values: Keys
    terms: list[Term]
    differs: Callable[[Keys, Keys], bool] = other_value
    reason: str = "other_value"
    # False for a claim that a later one can replace, but that replaces nothing itself.
    replaces: bool = True


def keys(terms: Iterable[Term]) -> Keys:
    return frozenset([term.key for term in terms])


def content(terms: Iterable[Term]) -> list[Term]:
    return [term for term in terms if term.kind not in _GENERAL_KINDS and term.key not in _EMPTY]


def is_name(term: Term) -> bool:
    return term.kind == "place" or (term.word.capital and term.start > 0 and term.kind in ("word", "noun"))


def span(terms: list[Term]) -> Span:
    return min(term.start for term in terms), max(term.end for term in terms)


def _covers(values: Keys, others: Keys) -> bool:
    return all(any(same_name(value, other) for value in values) for other in others - values)
