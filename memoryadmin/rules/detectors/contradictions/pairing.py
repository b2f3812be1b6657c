"""From the clashes between clauses to a few pairs of statements."""

from collections import Counter
from collections.abc import Iterator, Sequence

from memoryadmin.rules.detectors.contradictions import attributes, denials, frames
from memoryadmin.rules.detectors.signals import Pair
from memoryadmin.rules.detectors.terms import Reading

MAX_PAIRS = 2
# Past these, a text is a story rather than a fact, and its clauses are too loosely read to be held against others.
MAX_CLAUSES = 12
MAX_TERMS = 24


def pairs(readings: Sequence[Reading]) -> list[Pair]:
    clauses = [
        (index, clause)
        for index, reading in enumerate(readings)
        for clause in reading.clauses[:MAX_CLAUSES]
        if "past" not in clause.marks and "unsure" not in clause.marks and len(clause.terms) <= MAX_TERMS
    ]
    found: dict[tuple[int, int], Pair] = {}
    for pair in (*attributes.clashes(clauses), *denials.clashes(clauses), *frames.clashes(clauses)):
        if _same_person(readings[pair.older], readings[pair.newer]):
            found.setdefault((pair.newer, -pair.older), pair)
    return list(_few_each([found[key] for key in sorted(found)]))


def _same_person(one: Reading, other: Reading) -> bool:
    return not (one.name and other.name) or not one.name.isdisjoint(other.name)


def _few_each(found: list[Pair]) -> Iterator[Pair]:
    uses = Counter[int]()
    for pair in found:
        if uses[pair.older] < MAX_PAIRS and uses[pair.newer] < MAX_PAIRS:
            uses.update((pair.older, pair.newer))
            yield pair
