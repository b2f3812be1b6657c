"""What must stay the same for two statements to be one fact."""

from dataclasses import dataclass, replace

from memoryadmin.rules import lazy
from memoryadmin.rules.detectors.duplicates.vocabulary import GENERAL, INTENDING, STOCK_FACTS, SUPPORTING, senses
from memoryadmin.rules.detectors.signals import Statement
from memoryadmin.rules.detectors.terms import NO_KEYS, Reading, Term, read

_OPTIONAL = SUPPORTING | GENERAL | {"1"}

Outline = tuple[frozenset[str], frozenset[str], object, frozenset[str]]


@dataclass
class Gist:
    statement: Statement
    reading: Reading
    words: frozenset[str]
    verbs: frozenset[str]
    # Words that one wording may have and another lack, such as `colour` in "favourite colour is red".
    optional: frozenset[str]
    # Numbers, relatives, tense and whether anything is denied: no difference in these is a small one.
    frame: tuple[frozenset[str], bool]
    denied: frozenset[str]
    marks: frozenset[str]

    @lazy.attribute
    def keys(self) -> frozenset[str]:
        return self.words | self.verbs | self.optional | self.reading.name

    @lazy.attribute
    def senses(self) -> dict[str, frozenset[str]]:
        """For each key, what its word shares with its relatives and near synonyms."""
        return {term.key: _senses(term) for term in self.reading.terms}

    @lazy.attribute
    def all_senses(self) -> frozenset[str]:
        return frozenset[str]().union(*self.senses.values())


def is_name(term: Term) -> bool:
    return term.word.capital and term.start > 0 and term.kind == "word"


def _senses(term: Term) -> frozenset[str]:
    exact = term.kind in ("number", "code") or is_name(term)
    return frozenset({term.key}) if exact else senses(term.key, term.word.stem, term.word.form)


def gist_of(statement: Statement, reading: Reading) -> Gist:
    gist = _gist(statement, reading)
    if len(gist.words) <= 4 and gist.words in _STOCK_WORDS and (plainer := _STOCK.get(_outline(gist))):
        return _gist(statement, replace(plainer, name=gist.reading.name))
    return gist


def _outline(gist: Gist) -> Outline:
    return gist.words, gist.verbs - {"have"}, gist.frame, gist.optional


def _gist(statement: Statement, reading: Reading) -> Gist:
    words, verbs, optional, fixed, denied, marks = [], [], [], [], [], []
    for clause in reading.clauses:
        denies = clause.denies
        for term in clause.terms:
            if denies != (term.role == "without"):
                denied.append(term.key)
            if term.kind == "verb":
                verbs.append(term.key)
            elif term.kind == "soft" or (term.key in _OPTIONAL and not is_name(term)):
                optional.append(term.key)
            else:
                words.append(term.key)
                if term.kind in ("number", "code", "relative"):
                    fixed.append("spouse" if term.key in ("wife", "husband") else term.key)
                elif term.key == "married" and any(map(is_name, clause.terms[:4])):
                    fixed.append("spouse")
        for mark, term in clause.marks.items():
            marks.append(mark)
            if mark == "unsure" and term.word.form in INTENDING:
                verbs.append("want")
            elif mark in ("past", "unsure"):
                fixed.append(mark)
    frame = (frozenset(fixed) if fixed else NO_KEYS, bool(denied))
    return Gist(
        statement,
        reading,
        frozenset(words),
        frozenset(verbs) if verbs else NO_KEYS,
        frozenset(optional) if optional else NO_KEYS,
        frame,
        frozenset(denied) if denied else NO_KEYS,
        frozenset(marks) if marks else NO_KEYS,
    )


def _stock() -> dict[Outline, Reading]:
    stock: dict[Outline, Reading] = {}
    for wordings in STOCK_FACTS:
        statements = [Statement(wording) for wording in wordings]
        stock |= {_outline(_gist(each, read(each))): read(statements[0]) for each in statements[1:]}
    return stock


_STOCK = _stock()
_STOCK_WORDS = {outline[0] for outline in _STOCK}
