"""Options that rule each other out: window or aisle, married or single, tea over coffee or the reverse."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from memoryadmin.rules.detectors.contradictions.claims import DATING, WISHES, Claim, content, keys, other_option
from memoryadmin.rules.detectors.contradictions.vocabulary import OPTIONS, WORDS
from memoryadmin.rules.detectors.terms import Clause, Term

_OPTION_KEYS = frozenset(OPTIONS)
_PREFERRING = WORDS["chosen"] | {"want", "ask", "live"}
_DATIVE = ("у", "ю", "ам", "ям", "е")
_ADJECTIVE = ("ую", "юю", "ое", "ее", "ые", "ие")


def claims(clause: Clause, terms: list[Term]) -> Iterator[Claim]:
    if len(terms) < len(clause.terms) or "prefer" in clause.keys:
        yield from _ranking(clause, content(terms))
    if not clause.keys.isdisjoint(_OPTION_KEYS):
        yield from _options(clause, terms)


def _ranking(clause: Clause, chosen: list[Term]) -> Iterator[Claim]:
    rejected = content(term for term in clause.terms if term.role == "over")
    if not rejected and len(chosen) == 2 and not any(term.role for term in chosen):
        # Russian needs no preposition: "предпочитает поезд самолёту".
        first, second = (term.word.form for term in chosen)
        if second.endswith(_DATIVE) and not first.endswith(_ADJECTIVE) and not second.endswith(_ADJECTIVE):
            chosen, rejected = chosen[:1], chosen[1:]
    if chosen and rejected:
        terms = chosen + rejected
        yield Claim(("ranking", keys(terms)), keys(rejected), terms, other_option, "opposite")


def _options(clause: Clause, terms: list[Term]) -> Iterator[Claim]:
    switched = "switch" in clause.keys
    changed = switched or "now" in clause.marks
    preferred = (
        changed
        or "pay" in clause.keys
        or "only" in clause.marks
        or "usual" in clause.marks
        or bool(clause.keys & _PREFERRING)
    )
    terms = [term for term in terms if not (switched and term.role == "from")]
    picked = defaultdict(list)
    for term in terms:
        for choice, option in OPTIONS.get(term.key, ()):
            if preferred or not choice.preferred:
                picked[choice].append((option, term))
    for choice, options in picked.items():
        words = [term for _option, term in options]
        described = [after for term, after in pairwise(terms) if term in words and after.start == term.end + 1]
        if choice.absolute:
            # A single room says nothing of marriage.
            plain = [t for t in content(described) if t.word.form.isascii() and not t.word.capital and t not in words]
            if clause.keys & WISHES - {"like", "prefer"} or (plain and words[0].kind != "relative"):
                continue
            rest = None
        elif ("event" in clause.marks and not changed) or any(term.kind == "relative" for term in described):
            continue
        else:
            rest = keys(term for term in content(terms) if term not in words) - choice.topic
            rest -= DATING if switched else frozenset()
        values = frozenset(option for option, _term in options)
        yield Claim((choice.name, rest), values, words, other_option, "opposite")
