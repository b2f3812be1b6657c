"""What a person does for a living, where they work or study, and whether they work at all."""

from collections.abc import Iterator

from memoryadmin.rules.detectors.contradictions.claims import (
    DATING,
    WISHES,
    Claim,
    content,
    is_name,
    keys,
    other_option,
)
from memoryadmin.rules.detectors.contradictions.vocabulary import TRADES, WORDS
from memoryadmin.rules.detectors.terms import Clause, Term

_IDLE = frozenset({"unemployed", "retired"})
_WORKING = frozenset({"work", "join", "job"})
_NOT_EMPLOYERS = DATING | WORDS["departments"]
CUES = TRADES | _IDLE | _WORKING | {"employer", "company", "study", "department"}


def claims(clause: Clause, terms: list[Term]) -> Iterator[Claim]:
    if clause.keys & WORDS["sidelines"] or clause.keys & WISHES:
        return
    if "study" in clause.keys and "job" not in clause.keys:
        yield from _school(terms)
    if idle := [term for term in terms if term.key in _IDLE]:
        yield Claim(("employment",), frozenset({"idle"}), idle, reason="opposite")
        return
    departments = [term for term in terms if term.key in WORDS["departments"] and term.role != "from"]
    if departments and ("department" in clause.keys or (departments[0].role == "in" and "work" in clause.keys)):
        yield Claim(("department",), keys(departments), departments, other_option)
    for claim in (*_trade(clause, terms), *_employer(clause, terms)):
        yield claim
        yield Claim(("employment",), frozenset({"working"}), claim.terms, reason="opposite")


def _school(terms: list[Term]) -> Iterator[Claim]:
    """Only where no subject is named: a person may study law in one place and guitar in another."""
    names = [term for term in terms if term.role == "in" and is_name(term) and term.key != "university"]
    rest = keys(content(terms)) - keys(names)
    if names and rest <= {"study", "university"} and ("university" in rest or names[0].kind == "word"):
        yield Claim(("school",), keys(names), names)


def _trade(clause: Clause, terms: list[Term]) -> Iterator[Claim]:
    label = keys(terms[: clause.label]) - clause.others
    trades = [term for term in terms if term.key in TRADES and term.role in ("", "as")]
    if label == {"job"}:
        trades = content(term for term in terms[clause.label :] if not term.role)
        if "dash" not in clause.marks and not keys(trades) & TRADES:
            return
    elif clause.keys & _WORKING:
        promoted = {"switch", "job"} <= clause.keys
        named = [t for t in terms if t.role == "as" or _is_instrumental(t) or (promoted and t.role == "to")]
        trades = trades or [term for term in content(named) if not is_name(term) and "department" not in clause.keys]
    elif label or not all(t.role or t in trades or t.kind == "relative" or t.key in WORDS["ranks"] for t in terms):
        return
    if trades:
        yield Claim(("trade", clause.conditions - DATING), keys(trades), trades, other_option)


def _is_instrumental(term: Term) -> bool:
    """The case of a trade in "работает сварщиком"."""
    return not term.role and term.kind == "word" and term.word.form.endswith(("ом", "ем", "цей", "кой"))


def _employer(clause: Clause, terms: list[Term]) -> Iterator[Claim]:
    label = keys(terms[: clause.label]) - clause.others
    if label and label <= {"employer", "company", "name"}:
        employers = [term for term in content(terms[clause.label :]) if "dash" in clause.marks or is_name(term)]
        employers = [term for term in employers if term.kind != "number"]
    elif not label and (clause.keys & _WORKING or terms[0].key in TRADES):
        placed = [term for term in terms if term.role in ("in", "to") or (not term.role and "join" in clause.keys)]
        employers = [term for term in placed if is_name(term) and term.kind != "place"]
        kinds = [term for term in terms if term.key in WORDS["workplaces"] and term.role in ("in", "on", "to")]
        if kinds and not employers:
            yield Claim(("workplace", clause.conditions - DATING), keys(kinds), kinds, other_option)
    else:
        return
    employers = [term for term in employers if term.key not in _NOT_EMPLOYERS]
    if employers and not clause.keys & WORDS["tools"]:
        yield Claim(("employer", clause.conditions - DATING), keys(employers), employers)
