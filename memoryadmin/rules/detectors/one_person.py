"""The rules that compare all the facts of one person."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from memoryadmin.rules import facts, lazy
from memoryadmin.rules.detectors import contradictions, duplicates
from memoryadmin.rules.detectors.hits import Hit, Place, Row
from memoryadmin.rules.detectors.signals import Pair, Span, Statement
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.review import ReviewSection, Rule
from memoryadmin.rules.sections import Kind

if TYPE_CHECKING:
    from memoryadmin.rules.detectors.terms import Reading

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
    return examine_each([(rows, similar)], settings)[0]


def examine_each(
    people: Iterable[tuple[Sequence[Row], Iterable[tuple[Address, Address]]]], settings: ReviewSection
) -> list[list[Hit]]:
    comparisons = [_Comparison(rows, settings, similar) for rows, similar in people]
    lazy.in_stages(comparisons, "statements", "readings", "clashes", "copies")
    return [one.hits() for one in comparisons]


class _Comparison:
    def __init__(
        self, rows: Sequence[Row], settings: ReviewSection, similar: Iterable[tuple[Address, Address]]
    ) -> None:
        self.rows, self.settings, self.similar = rows, settings, similar
        self.said: list[Said] = []
        self.others: list[Said] = []
        for one in oldest_first(rows):
            (self.said if _is_statement(one) else self.others).append(one)

    @lazy.attribute
    def statements(self) -> list[Statement]:
        """A lone one has nothing to be compared with."""
        return [one.statement for one in self.said] if len(self.said) > 1 else []

    @lazy.attribute
    def readings(self) -> list["Reading"]:
        from memoryadmin.rules.detectors import terms  # slow to load, which only a scan should pay for

        return [] if _PAIRWISE.issubset(self.settings.rules_off) else terms.read_all(self.statements)

    @lazy.attribute
    def clashes(self) -> list[Pair]:
        if Rule.CONTRADICTION in self.settings.rules_off:
            return []
        return contradictions.find(self.statements, readings=self.readings)

    @lazy.attribute
    def copies(self) -> list[Pair]:
        if Rule.DUPLICATE in self.settings.rules_off:
            return []
        said, clashing = self.said, {(pair.older, pair.newer) for pair in self.clashes}
        whole = {one.row.address: index for index, one in enumerate(said) if not one.fact.path}
        close = [(whole[a], whole[b]) for a, b in self.similar if a in whole and b in whole]
        return [
            pair
            for pair in duplicates.find(self.statements, close, readings=self.readings)
            if (pair.older, pair.newer) not in clashing
            # Two profiles of one person serve two agents, and each needs its own copy of a field.
            and not (said[pair.older].fact.field and said[pair.newer].fact.field)
        ]

    def hits(self) -> list[Hit]:
        hits = [paired(Rule.CONTRADICTION, self.said, pair) for pair in self.clashes]
        hits += [paired(Rule.DUPLICATE, self.said, pair) for pair in self.copies]
        if Rule.DUPLICATE not in self.settings.rules_off:
            hits += _identical(self.others)
        if Rule.OVERSIZE not in self.settings.rules_off:
            hits += _oversize(self.rows, self.settings.budget_characters)
        return hits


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
