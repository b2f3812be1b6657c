"""A statement as clauses: what each says, of whom, under what conditions, and whether it denies it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from memoryadmin.rules.detectors.signals import Statement
from memoryadmin.rules.detectors.terms.lexicon import FIRST_NAMES, look_up
from memoryadmin.rules.detectors.terms.scanning import Term, scan

# Python makes a new empty set each time, of over 200 bytes.
NO_KEYS: frozenset[str] = frozenset()

_ROLES = frozenset({"without", "over", "from", "to", "in", "on", "with", "as", "by", "about"})
_MARKS = frozenset({"not", "ended", "past", "unsure", "only", "usual", "now", "can", "should"})
_GRAMMAR = (
    _ROLES | _MARKS | {"filler", "person", "be", "dash", "stop", "comma", "and", "free", "dislike", "none", "non"}
)
_PREDICATES = frozenset({"verb", "action", "be", "not", "ended", "dislike"})
_STATES = frozenset({"live", "work", "study", "like", "have", "drive", "smoke", "wear"})
# Participles that tell how things stand rather than what once happened.
_LASTING = frozenset({"prefer", "subscribe", "enable", "interested", "satisfied", "agree", "fear", "name"})
_PARTICIPLES = frozenset({"got", "diagnosed", "employed", "based", "located"})
_SOMETIMES_MEANT = frozenset({"a", "she", "he", "they"})
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|[./]")
_VERB_ENDING = re.compile(r"(?:[a-z]{2}[^su']s|ed|[еи]т|[еи]тся|[аиея]ла?|лся|лась)$")


@dataclass(slots=True)
class Clause:
    # The words that carry meaning, in order.
    terms: list[Term] = field(default_factory=list)
    # Of `not`, `ended` (quit, sold), `past` (used to), `unsure` (might, plans to), `event` (ordered),
    # `only`, `usual`, `now`, `can`, `should`, `and`, `dash`.
    marks: dict[str, Term] = field(default_factory=dict)
    # How many terms stand before "is", a colon or a dash, or make up the field's name.
    label: int = 0
    keys: frozenset[str] = frozenset()
    # Relatives and pets it speaks of, and the times and places it is limited to.
    others: frozenset[str] = frozenset()
    conditions: frozenset[str] = frozenset()

    @property
    def denies(self) -> bool:
        return ("not" in self.marks) != ("ended" in self.marks)


@dataclass(slots=True)
class Reading:
    clauses: list[Clause]
    terms: list[Term]
    # The personal name it opens with, which may well be the person's own.
    name: frozenset[str]


def read(statement: Statement) -> Reading:
    row = scan(statement.text)
    name = NO_KEYS
    if statement.field:
        row = [*_field_terms(statement), *row]
    elif named := _opening_name(row):
        name = frozenset(term.key for term in named)
        row = [term for term in row if term not in named]
    clauses = _clauses(row)
    terms = clauses[0].terms if len(clauses) == 1 else [term for clause in clauses for term in clause.terms]
    return Reading(clauses, terms, name)


def read_all(statements: Sequence[Statement]) -> list[Reading]:
    """Equal statements share one reading, and both rules may be given the same, so treat them as frozen."""
    readings = {statement: read(statement) for statement in dict.fromkeys(statements)}
    return [readings[statement] for statement in statements]


def _field_terms(statement: Statement) -> list[Term]:
    """The field's name and a colon. They have no place in the text, so they stand for all of it."""
    terms = scan(_CAMEL_HUMP.sub(" ", statement.field).lower() + ":")
    for term in terms:
        term.start, term.end = 0, len(statement.text)
    return terms


def _opening_name(row: list[Term]) -> list[Term]:
    """`Anna` in "Anna likes tea", "Customer Anna Lee likes tea" or "У Анны есть кот"."""
    start = 0
    while start < len(row) and row[start].kind in ("filler", "person", "dash"):
        start += 1
    end = start
    while end < len(row) and row[end].kind == "word" and row[end].word.capital and end < start + 3:
        end += 1
    if end in (start, len(row)):
        return []
    first, following = row[start].word, row[end]
    if first.stem in FIRST_NAMES:
        return row[start:end] if following.key not in ("name", "and") else []
    # An unlisted word is a name before a verb that only people do, unless it looks like a verb or an object itself.
    if following.kind in ("verb", "action") and _VERB_ENDING.search(following.word.form) and not following.word.past:
        plain = first.form.isascii() and not first.form.endswith(("s", "ly", "ed", "ing"))
        return row[start:end] if (plain and following.key != "have") or end - start > 1 else []
    return []


def _clauses(row: list[Term]) -> list[Clause]:
    clauses = [clause := Clause()]
    role = ""
    for index, term in enumerate(row):
        kind = term.kind
        if kind not in _GRAMMAR:
            if kind == "verb" and role not in ("over", "without"):
                role = ""
            term.role = role
            if term.word.negated and kind == "verb":
                clause.marks["not"] = term
            elif term.word.negated or row[index - 1].kind == "non":
                term.role = "without"
            if term.key == "call" and _names_someone(row[index + 1 : index + 3]):
                term.key, term.kind = "name", "soft"
            clause.terms.append(term)
        elif kind in ("filler", "person"):
            if term.word.form in _SOMETIMES_MEANT and _is_meant(row, index, clause):
                clause.terms.append(Term(term.word._replace(key=term.word.form, kind="word"), term.start, term.end))
        elif kind in _ROLES:
            if term.word.form == "on" and index + 1 == len(row) and row[index - 1].kind == "be":
                clause.terms.append(Term(look_up("enable"), term.start, term.end))
            role = _role(term, row[index + 1 : index + 2], clause, role)
        elif kind in ("stop", "comma", "and"):
            if index + 1 == len(row) and kind == "stop":
                break
            if _opens_contrast(row, index) and clause.terms:
                row[index + 1].kind = "over"
            elif clause.terms and (kind == "stop" or _opens_clause(row, index)):
                clauses.append(clause := Clause())
                role = ""
            elif clause.terms:
                clause.marks["and"] = term
        elif kind in ("be", "dash"):
            clause.label = clause.label or len(clause.terms)
            role = ""
            if kind == "dash" or term.word.past:
                clause.marks["dash" if kind == "dash" else "event"] = term
        elif kind == "none" and _after_object(clause) and index + 1 < len(row) and row[index + 1].kind != "stop":
            role = "without"
        elif kind == "free":
            _read_free(term, clause, row[index - 1])
        elif kind != "non":
            _mark(term, clause)
    # Only the last can be empty.
    if not clause.terms:
        clauses.pop()
    for clause in clauses:
        _finish(clause, clauses[0])
    return clauses


def _role(term: Term, following: list[Term], clause: Clause, current: str) -> str:
    if term.kind == "to" and term.word.form == "to" and len(clause.terms) > 1 and current in ("", "by"):
        verbs = [earlier.key for earlier in clause.terms[:8] if earlier.kind in ("verb", "action")]
        if verbs == ["prefer"] and clause.terms[0].key == "prefer":
            return "over"
    if term.word.form in ("с", "со") and any(earlier.key in ("switch", "move") for earlier in clause.terms[-2:]):
        # "Перешла с МТС", but "переехала с мужем".
        return "with" if following and following[0].kind == "relative" else "from"
    return current if current == "over" else term.kind


def _names_someone(following: list[Term]) -> bool:
    """Whether "call" is that of "called Rex" or "call him Sam"."""
    named = next((term for term in following if term.kind != "person"), None)
    return named is not None and named.word.capital and named.kind != "filler"


def _is_meant(row: list[Term], index: int, clause: Clause) -> bool:
    """Whether a little word is the point, as in "vitamin A" or "pronouns: she/her"."""
    if row[index].word.form != "a":
        return bool(clause.label) and clause.terms[clause.label - 1].key == "pronoun"
    shouted = row[index - 1].word.capital and index < len(row) - 1 and row[index + 1].word.capital
    return row[index].word.capital and bool(clause.terms) and not shouted


def _after_object(clause: Clause) -> bool:
    """Whether "no" comes after the thing it is missing from, as in "takes coffee with no sugar"."""
    return not clause.label and len(clause.terms) > 1 and clause.terms[0].kind == "verb"


def _opens_contrast(row: list[Term], index: int) -> bool:
    """The comma in "tea, not coffee"."""
    following = row[index + 1 : index + 3]
    return len(following) == 2 and following[0].word.form in ("not", "не") and not _is_predicate(following[1])


def _opens_clause(row: list[Term], index: int) -> bool:
    """A comma or an "and" parts clauses when a verb follows, and the items of a list otherwise."""
    for term in row[index + 1 : index + 5]:
        if term.kind in ("comma", "and", "stop", "over"):
            break
        if _is_predicate(term) or term.kind == "now" or term.word.form == "нет":
            return True
    return False


def _is_predicate(term: Term) -> bool:
    form = term.word.form
    return term.kind in _PREDICATES or (term.kind == "word" and form >= "а" and bool(_VERB_ENDING.search(form)))


def _read_free(term: Term, clause: Clause, before: Term) -> None:
    if clause.terms and clause.terms[-1] is before and before.kind != "verb":
        before.role = "without"
    else:
        term.kind = "word"
        clause.terms.append(term)


def _mark(term: Term, clause: Clause) -> None:
    if term.kind == "dislike":
        clause.terms.append(Term(look_up("like"), term.start, term.end))
    mark = "not" if term.kind in ("dislike", "none") else term.kind
    if term.kind == "dislike" and mark in clause.marks:
        del clause.marks[mark]
    else:
        clause.marks[mark] = term


def _finish(clause: Clause, first: Clause) -> None:
    terms = clause.terms
    if len(terms) > 1 and terms[0].word.form == "left" and terms[1].word.capital:
        clause.marks["ended"] = terms.pop(0)
    never = "not" in clause.marks and clause.marks["not"].word.form in ("never", "никогда")
    if never and len(terms) > 1 and terms[0].word.form in ("has", "have"):
        # The "has" of "has never flown" is no having.
        del terms[0]
    clause.keys = frozenset([term.key for term in terms])
    for index, term in enumerate(terms):
        if term.kind == "relative":
            # In "lives with her sister" and "emergency contact is her sister", the fact is not the sister's.
            if term.role != "with" and not (0 < clause.label <= index and not term.role):
                clause.others |= {term.key}
        elif term.kind == "condition":
            clause.conditions |= {term.key}
        elif term.word.past and term.key not in _LASTING:
            perfect = index and terms[index - 1].key == "have"
            # "Had surgery in 2018" tells of an event, and "had a dog" of a state that is over.
            dated = term.key == "have" and any(other.kind == "number" and other.role == "in" for other in terms[:12])
            if term.key in _STATES and not dated and not (term.key == "have" and "surgery" in clause.keys):
                participle = term.word.form in _PARTICIPLES or term.word.form.endswith(("ен", "ена", "ан", "ана"))
                if not (perfect or never or participle):
                    clause.marks["past"] = term
            elif not clause.label and (index == 0 or (index == 1 and term.kind in ("verb", "action"))):
                clause.marks["event"] = term
    if "ended" in clause.marks and terms and terms[0].key == "want" and terms[0].start < clause.marks["ended"].start:
        clause.marks["unsure"] = terms[0]
    # "Her mother is 70 and lives in Tver" goes on about the mother.
    if first.terms and first.terms[0].kind == "relative" and not clause.others:
        clause.others = first.others
