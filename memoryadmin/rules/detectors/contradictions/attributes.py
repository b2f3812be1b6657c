"""Statements that give two values to what has only one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from memoryadmin.rules.detectors.contradictions import choices, homes, jobs, values
from memoryadmin.rules.detectors.contradictions.claims import Claim, span
from memoryadmin.rules.detectors.contradictions.vocabulary import WORDS
from memoryadmin.rules.detectors.signals import Pair
from memoryadmin.rules.detectors.terms import Clause, is_typo

# Looking back no further on one topic keeps the time linear.
LOOK_BACK = 4

_SPOUSES = frozenset({"wife", "husband"})


def clashes(clauses: Iterable[tuple[int, Clause]]) -> Iterator[Pair]:
    earlier: dict[object, list[tuple[int, Claim]]] = defaultdict(list)
    for index, clause in clauses:
        for claim in () if clause.denies else _claims(clause):
            # Whatever is said of a wife says of the person that they are married.
            subject = clause.others - _SPOUSES if claim.topic[0] == "marriage" else clause.others
            rivals = earlier[claim.topic, subject, _named_relative(clause, claim)]
            for older, rival in rivals[-LOOK_BACK:] if claim.replaces else ():
                if older != index and claim.differs(rival.values, claim.values) and not _repeats(rival, claim):
                    yield Pair(older, index, claim.reason, span(rival.terms), span(claim.terms))
            rivals.append((index, claim))


def _named_relative(clause: Clause, claim: Claim) -> str:
    """Sister Mia and sister Eva may well live apart."""
    if len(clause.terms) < 3 or clause.terms[0].key not in WORDS["several"]:
        return ""
    name = clause.terms[1]
    return name.key if name.word.capital and not name.role and name not in claim.terms else ""


def _repeats(one: Claim, other: Claim) -> bool:
    """Whether the values are the same words, give or take a typo."""
    return (
        one.reason == "other_value"
        and len(one.terms) == len(other.terms)
        and all(
            a.key == b.key or (not a.word.capital and is_typo(a.word.form, b.word.form))
            for a, b in zip(one.terms, other.terms, strict=True)
        )
    )


def _claims(clause: Clause) -> Iterator[Claim]:
    if terms := [term for term in clause.terms if term.role not in ("over", "without")]:
        if not clause.keys.isdisjoint(homes.CUES):
            yield from homes.claims(clause, terms)
        if not clause.keys.isdisjoint(jobs.CUES):
            yield from jobs.claims(clause, terms)
        yield from values.claims(clause, terms)
        yield from choices.claims(clause, terms)
