"""What must stay the same for two statements to be one fact."""

from dataclasses import dataclass

from memoryadmin.rules.detectors.signals import Statement
from memoryadmin.rules.detectors.terms import Reading, read


@dataclass(slots=True)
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


def gist_of(statement: Statement) -> Gist:
    reading = read(statement)
    words, verbs, optional, fixed, denied = set(), set(), set(), set(), set()
    for clause in reading.clauses:
        denies = clause.denies
        for term in clause.terms:
            if denies != (term.role == "without"):
                denied.add(term.key)
            if term.kind == "verb":
                verbs.add(term.key)
            elif term.kind == "soft" or term.key == "1":
                optional.add(term.key)
            else:
                words.add(term.key)
                if term.kind in ("number", "code", "relative"):
                    fixed.add(term.key)
        if clause.marks:
            fixed.update(clause.marks.keys() & {"past", "unsure"})
    frame = (frozenset(fixed), bool(denied))
    return Gist(statement, reading, frozenset(words), frozenset(verbs), frozenset(optional), frame, frozenset(denied))
