"""Whether the words that two statements share play the same parts in both."""

from collections.abc import Iterator

from memoryadmin.rules.detectors.duplicates.gist import Gist
from memoryadmin.rules.detectors.duplicates.vocabulary import FALLING, RISING
from memoryadmin.rules.detectors.terms import FIRST_NAMES


def same_roles(one: Gist, other: Gist) -> bool:
    """Whether the same words are about the same person, and play the same parts."""
    names = one.reading.name, other.reading.name
    if all(names) and not (names[0] <= names[1] or names[1] <= names[0]):
        return False
    # "Mark owes her" is not "owes Mark".
    if any(key.isascii() and key in FIRST_NAMES for key in (names[0] & other.words) | (names[1] & one.words)):
        return "name" in one.optional | other.optional
    if _direction(one) * _direction(other) < 0:
        return False
    shared = one.words & other.words
    denied = one.denied & shared, other.denied & shared
    if not (denied[0] <= denied[1] or denied[1] <= denied[0]):
        return False
    roles = {term.key: term.role for term in one.reading.terms}
    for term in other.reading.terms:
        if term.key in shared and len(shared) > 1:
            both = {term.role, roles[term.key]}
            if both == {"from", "to"} or (both == {"from", "in"} and term.kind == "place"):
                return False
    rejected = [{t.key for t in gist.reading.terms if t.role == "over"} & shared for gist in (one, other)]
    if all(rejected):
        return rejected[0] == rejected[1]
    if any(rejected) and not any("prefer" in gist.verbs for gist in (one, other)):
        return False
    return not any(_swaps(one, other, shared))


def _direction(gist: Gist) -> int:
    return sum((term.word.stem in RISING) - (term.word.stem in FALLING) for term in gist.reading.terms)


def _swaps(one: Gist, other: Gist, shared: frozenset[str]) -> Iterator[bool]:
    """Two words that changed places while all else stood still: "tea at home, coffee at work" and its reverse."""
    rows = [[term for term in gist.reading.terms if term.key in shared] for gist in (one, other)]
    moved = [(index, a, b) for index, (a, b) in enumerate(zip(*rows, strict=False)) if a.key != b.key]
    if len(moved) == 2 and len(rows[0]) == len(rows[1]):
        (first, a, b), (second, c, d) = moved
        yield a.role == b.role != c.role == d.role and a.kind == c.kind
        yield second - first > 1 and len(rows[0]) > 3 and a.kind == c.kind and a.role == b.role and c.role == d.role
        recased = a.word.form != d.word.form and b.word.form != c.word.form
        yield "prefer" in one.verbs & other.verbs and recased and a.kind == c.kind
