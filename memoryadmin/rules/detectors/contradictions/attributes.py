"""Statements that give two values to what has only one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from memoryadmin.rules.detectors.contradictions import choices, homes, jobs, values
from memoryadmin.rules.detectors.contradictions.claims import Claim, span
from memoryadmin.rules.detectors.signals import Pair
from memoryadmin.rules.detectors.terms import Clause

# Looking back no further on one topic keeps the time linear.
LOOK_BACK = 4

_SPOUSES = frozenset({"wife", "husband"})


def clashes(clauses: Iterable[tuple[int, Clause]]) -> Iterator[Pair]:
    earlier: dict[object, list[tuple[int, Claim]]] = defaultdict(list)
    for index, clause in clauses:
        for claim in () if clause.denies else _claims(clause):
            # Whatever is said of a wife says of the person that they are married.
            subject = clause.others - _SPOUSES if claim.topic[0] == "marriage" else clause.others
            rivals = earlier[claim.topic, subject]
            for older, rival in rivals[-LOOK_BACK:] if claim.replaces else ():
                if older != index and claim.differs(rival.values, claim.values):
                    yield Pair(older, index, claim.reason, span(rival.terms), span(claim.terms))
            rivals.append((index, claim))


def _claims(clause: Clause) -> Iterator[Claim]:
    if terms := [term for term in clause.terms if term.role not in ("over", "without")]:
        if not clause.keys.isdisjoint(homes.CUES):
            yield from homes.claims(clause, terms)
        if not clause.keys.isdisjoint(jobs.CUES):
            yield from jobs.claims(clause, terms)
        yield from values.claims(clause, terms)
        yield from choices.claims(clause, terms)
