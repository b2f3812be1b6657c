"""The rules that compare all the facts of one person."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from memoryadmin.rules import facts
from memoryadmin.rules.detectors import contradictions, duplicates
from memoryadmin.rules.detectors.hits import Hit, Place, Row
from memoryadmin.rules.detectors.signals import Pair, Span, Statement
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.review import ReviewSection, Rule
from memoryadmin.rules.sections import Kind

# Two episodes may rightly read alike, or tell of opposite things.
NOT_STATEMENTS = frozenset({Kind.EPISODES, Kind.DOCUMENTS})
IDENTICAL = "identical"
MAX_COMPARED_CHARACTERS = 5000

_PAIRWISE = frozenset({Rule.DUPLICATE, Rule.CONTRADICTION})


class Said(NamedTuple):
    row: Row
    fact: Fact

    @property
    def text(self) -> str:
        return self.fact.text or self.fact.details_line

    @property
    def statement(self) -> Statement:
        fact, key = self.fact, self.row.address.key
        keyed = fact.parts == (("value",),) and not fact.path and key.replace("_", "").isalpha()
        field = fact.field or ((key,) if keyed else ())
        return Statement(self.text, facts.label(field).lower().replace(" › ", " ") if field else "")

    def place(self, span: Span | None = None) -> Place:
        """A span is kept where the fact's words are one stored text."""
        numbers = (number for number, text in self.row.numbered.get(self.fact.path, ()) if text.text == self.text)
        number = next(numbers, None) if span else None
        return self.row.place(self.fact.path, ((number, *span),) if span and number is not None else ())


def oldest_first(rows: Iterable[Row]) -> list[Said]:
    said = [Said(row, fact) for row in rows for fact in row.reading.facts if fact.text or fact.details]

    def age(one: Said) -> tuple[float, Address]:
        learnt = one.row.learnt(one.fact)
        return learnt.timestamp() if learnt else 0, one.row.address

    return sorted(said, key=age)


def statements_of(rows: Iterable[Row]) -> list[Said]:
    return [one for one in oldest_first(rows) if _is_statement(one)]


def examine(rows: Sequence[Row], settings: ReviewSection, *, similar: Iterable[tuple[Address, Address]]) -> list[Hit]:
    """`similar` are memories whose embeddings are close."""
    from memoryadmin.rules.detectors import terms  # slow to load, which only a scan should pay for

    said: list[Said] = []
    others: list[Said] = []
    for one in oldest_first(rows):
        (said if _is_statement(one) else others).append(one)
    # A lone statement has nothing to be compared with.
    statements = [one.statement for one in said] if len(said) > 1 else []
    readings = terms.read_all(statements) if not _PAIRWISE.issubset(settings.rules_off) else []
    whole = {one.row.address: index for index, one in enumerate(said) if not one.fact.path}
    close = sorted((min(whole[a], whole[b]), max(whole[a], whole[b])) for a, b in similar if a in whole and b in whole)
    clashes = [] if Rule.CONTRADICTION in settings.rules_off else contradictions.find(statements, readings=readings)
    clashing = {(pair.older, pair.newer) for pair in clashes}
    hits = [paired(Rule.CONTRADICTION, said, pair) for pair in clashes]
    if Rule.DUPLICATE not in settings.rules_off:
        for pair in duplicates.find(statements, close, readings=readings):
            # Two profiles of one person serve two agents, and each needs its own copy of a field.
            if (pair.older, pair.newer) not in clashing and not (
                said[pair.older].fact.field and said[pair.newer].fact.field
            ):
                hits.append(paired(Rule.DUPLICATE, said, pair))
        hits += _identical(others)
    return hits + ([] if Rule.OVERSIZE in settings.rules_off else list(_oversize(rows, settings.budget_characters)))


def paired(rule: Rule, said: Sequence[Said], pair: Pair) -> Hit:
    """The hit is on the fact that would go: the less lately known of two, or the later copy if not a profile's."""
    older, newer = said[pair.older], said[pair.newer]
    places = older.place(pair.older_span), newer.place(pair.newer_span)
    known = older.row.last_known(older.fact), newer.row.last_known(newer.fact)
    reaffirmed = known[0] and known[1] and known[0] > known[1]
    if not newer.fact.field if rule is Rule.DUPLICATE else reaffirmed:
        return Hit(rule, pair.reason, places[1], places[0])
    return Hit(rule, pair.reason, *places)


def size_of(row: Row) -> int:
    return sum([len(text.text) for text in row.texts])


def _is_statement(one: Said) -> bool:
    return one.row.kind not in NOT_STATEMENTS and len(one.text) <= MAX_COMPARED_CHARACTERS


def _identical(said: Iterable[Said]) -> Iterator[Hit]:
    first: dict[str, Said] = {}
    for one in said:
        if (original := first.setdefault(one.fact.fingerprint, one)) is not one:
            yield Hit(Rule.DUPLICATE, IDENTICAL, one.place(), original.place())


def _oversize(rows: Sequence[Row], budget: int) -> Iterator[Hit]:
    """Filed under their largest memory. In place of a fingerprint it has a step of growth, which ends a dismissal."""
    sizes = {row.address: size_of(row) for row in rows}
    if (total := sum(sizes.values())) > budget:
        largest = max(sorted(sizes), key=sizes.__getitem__)
        yield Hit(Rule.OVERSIZE, "", Place(largest, (), str(2 * total // budget)))
