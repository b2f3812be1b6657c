"""A thing denied, given up or ruled out by a diet in one statement, and affirmed in another."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from memoryadmin.rules.detectors.contradictions.attributes import MAX_TERMS, span
from memoryadmin.rules.detectors.contradictions.vocabulary import BROADER, FORBIDS, WORDS
from memoryadmin.rules.detectors.signals import Pair
from memoryadmin.rules.detectors.terms import Clause, Term

# How many affirming clauses on either side of a denial are tried, which keeps the time linear.
NEAREST = 6

_CONSUMING = frozenset({"eat", "drink", "take", "like", "prefer", "favourite", "buy", "order", "cook", "have"})
# For a denied light verb, the ones that affirm the same thing.
_AFFIRMED_BY = {
    "like": frozenset({"like", "prefer", "favourite", "drink", "eat"}),
    "have": frozenset({"have", "drive", "use", "wear", "take"}),
    "want": frozenset({"want", "ask", "need", "prefer", "like", "receive"}),
    "need": frozenset({"want", "ask", "need", "use"}),
    "use": frozenset({"use", "prefer", "take", "like"}),
    "drive": frozenset({"drive"}),
    "eat": _CONSUMING,
    "drink": _CONSUMING,
    "take": _CONSUMING,
}
_HARMLESS = WORDS["imitations"] | {"allergy", "intolerance", "gift"}
_NEUTRAL = WORDS["neutral"]


class Denial(NamedTuple):
    # A clause that has all these keys, and one of the verbs, affirms what is denied.
    keys: frozenset[str]
    verbs: frozenset[str]
    terms: list[Term]
    reason: str


def clashes(clauses: Sequence[tuple[int, Clause]]) -> Iterator[Pair]:
    denials = [(place, denial) for place, (_index, clause) in enumerate(clauses) for denial in _denials(clause)]
    wanted = {key for _place, denial in denials for key in denial.keys}
    wanted |= {key for key, broader in BROADER.items() if not broader.isdisjoint(wanted)} if wanted else set()
    affirming = defaultdict(list)
    for place, (_index, clause) in enumerate(clauses):
        if not wanted.isdisjoint(clause.keys) and not clause.denies and len(clause.terms) <= MAX_TERMS:
            for key in _affirmed(clause):
                affirming[key].append(place)
    for place, denial in denials:
        index, clause = clauses[place]
        places = min((affirming[key] for key in sorted(denial.keys)), key=len)
        middle = bisect(places, place)
        for other_index, other in (clauses[near] for near in places[max(middle - NEAREST, 0) : middle + NEAREST]):
            if other_index != index and (terms := _affirming_terms(denial, clause, other)):
                (older, older_span), (newer, newer_span) = sorted(
                    [(index, span(denial.terms)), (other_index, span(terms))]
                )
                yield Pair(older, newer, denial.reason, older_span, newer_span)


def _essential(terms: list[Term]) -> list[Term]:
    return [term for term in terms if term.kind not in ("verb", "soft") and term.key not in _NEUTRAL]


def _verbs(clause: Clause) -> frozenset[str]:
    return frozenset([term.key for term in clause.terms if term.kind == "verb"])


def _denials(clause: Clause) -> Iterator[Denial]:
    if len(clause.terms) > MAX_TERMS:
        return
    if clause.denies:
        yield from _negations(clause)
        return
    left = _essential([term for term in clause.terms if term.role == "from"])
    if left and "switch" in clause.keys and not any(term.kind in ("number", "place") for term in left):
        yield Denial(frozenset(term.key for term in left), frozenset(), left, "ended")
    for term in clause.terms:
        if term.role == "without" and len(_essential(clause.terms)) == 1 and term.key in WORDS["foods"]:
            yield Denial(frozenset({term.key}), _CONSUMING, [term], "restriction")
        elif term.role == "without" or (term.key == "black" and "coffee" in clause.keys):
            hosts = {t.key for t in _essential(clause.terms) if t.role != "without" and t is not term}
            missing = "milk" if term.key == "black" else term.key
            yield Denial(frozenset({missing, *hosts}), frozenset(), [term], "denied")
        elif term.key in ("allergy", "intolerance"):
            for allergen in _essential(clause.terms):
                if allergen is not term and allergen.kind != "relative":
                    yield Denial(frozenset({allergen.key}), _CONSUMING, [term, allergen], "restriction")
        elif term.key in FORBIDS and not clause.keys & {"like", "buy", "order", "cook"}:
            for key in FORBIDS[term.key]:
                yield Denial(frozenset({key}), _CONSUMING, [term], "restriction")


def _negations(clause: Clause) -> Iterator[Denial]:
    reason = "ended" if "ended" in clause.marks else "denied"
    mark = clause.marks.get("ended") or clause.marks["not"]
    terms = [term for term in _essential(clause.terms) if term.role != "over"]
    if reason == "ended":
        # When and why it ended is no part of what ended.
        terms = list(takewhile(lambda term: term.key not in WORDS["causes"], terms))
        terms = [term for term in terms if term.key not in WORDS["dating"] and not _is_year(term)]
    if len(terms) > 1:
        terms = [term for term in terms if term.key not in WORDS["implied"]] or terms
    if any(term.role == "without" for term in terms):
        return
    verbs = _verbs(clause)
    affirmed_by = frozenset().union(*(_AFFIRMED_BY.get(verb, {verb}) for verb in verbs))
    if "and" in clause.marks and all(term.key in WORDS["foods"] for term in terms):
        yield from (Denial(frozenset({term.key}), affirmed_by, [mark, term], reason) for term in terms)
    elif keys := frozenset(term.key for term in terms) or verbs:
        yield Denial(keys, affirmed_by, [mark, *(terms or clause.terms)], reason)


def _is_year(term: Term) -> bool:
    return term.kind == "number" and (len(term.key) == 1 or (len(term.key) == 4 and term.key.startswith("20")))


def _affirmed(clause: Clause) -> dict[str, Term]:
    """The keys that a clause affirms, broader ones included: steak is meat, unless it is a vegan steak."""
    keys = {}
    imitation = not clause.keys.isdisjoint(WORDS["imitations"])
    for term in clause.terms:
        if term.role not in ("without", "over", "from") or (term.role == "from" and "switch" not in clause.keys):
            keys[term.key] = term
            for broader in () if imitation else BROADER.get(term.key, ()):
                keys.setdefault(broader, term)
    for term in clause.terms:
        if term.role == "without":
            keys.pop(term.key, None)
    return keys


def _affirming_terms(denial: Denial, denying: Clause, clause: Clause) -> list[Term]:
    affirmed = _affirmed(clause)
    if not denial.keys <= affirmed.keys():
        return []
    terms = [affirmed[key] for key in sorted(denial.keys)]
    matched = {term.key for term in terms}
    if denying.others - denial.keys != clause.others - matched:
        return []
    verbs = _verbs(clause)
    extra = [term for term in _essential(clause.terms) if term.key not in matched and term.kind != "condition"]
    if denial.reason == "restriction":
        safe = bool(clause.keys & _HARMLESS) or (verbs == {"have"} and not clause.conditions)
        return terms if clause.keys & denial.verbs and not safe and not _modifies(terms, clause) else []
    # What happened once goes against "never" and against the same event denied, and nothing else.
    once = "event" in clause.marks and "now" not in clause.marks
    if once and denial.terms[0].word.form not in ("never", "никогда") and (extra or "event" not in denying.marks):
        return []
    if denial.verbs and verbs and verbs.isdisjoint(denial.verbs):
        return []
    if verbs & {"want", "need"} and not denial.verbs & {"want", "need"} and denial.reason == "ended":
        return []
    return terms if len(extra) <= 3 and not _modifies(terms, clause) else []


def _modifies(terms: list[Term], clause: Clause) -> bool:
    """Whether the word only describes the next one, as in "coffee table"."""
    last = max(terms, key=lambda term: term.end)
    return last.word.form.isascii() and any(
        term.start == last.end + 1 and term.key in WORDS["compound_heads"] for term in clause.terms
    )
