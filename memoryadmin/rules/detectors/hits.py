"""What the detectors are shown of a memory, and what they report."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from memoryadmin.rules import texts, values
from memoryadmin.rules.config import Layout
from memoryadmin.rules.facts import Fact, Reading
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.review import Rule
from memoryadmin.rules.sections import Kind
from memoryadmin.rules.texts import Text
from memoryadmin.rules.values import Json, Path

# The number of a text within its fact, and a stretch of that text.
Spot = tuple[int, int, int]

AGE = "age"
FLAGGED = "flagged"
JUDGED = "judged"


class Standing(NamedTuple):
    """What staff have said about a fact."""

    confirmed: datetime | None = None
    pinned: bool = False
    expires: bool = False


@dataclass(frozen=True)
class Row:
    address: Address
    value: Json
    reading: Reading
    kind: Kind
    layout: Layout | None = None
    updated_at: datetime | None = None
    expires: bool = False
    # By fingerprint.
    standings: Mapping[str, Standing] = field(default_factory=dict)

    @cached_property
    def texts(self) -> list[Text]:
        return texts.of(self.address.key, self.value)

    @cached_property
    def facts(self) -> dict[Path, Fact]:
        return {fact.path: fact for fact in self.reading.facts}

    @cached_property
    def numbered(self) -> dict[Path, list[tuple[int, Text]]]:
        """The texts of each fact. Those outside every fact, and the key, go under the whole memory."""
        grouped: dict[Path, list[tuple[int, Text]]] = {(): [(texts.KEY, Text((), self.address.key))]}
        for number, text in enumerate(self.texts):
            starts = (text.path[:length] for length in range(len(text.path), 0, -1))
            path = next((start for start in starts if start in self.facts), ())
            members = grouped.setdefault(path, [])
            members.append((len(members) if path else number, text))
        return grouped

    @cached_property
    def _twins_before(self) -> dict[Path, int]:
        seen: Counter[tuple[Path, str]] = Counter()
        before = {}
        for fact in self.reading.facts:
            before[fact.path] = seen[fact.path[:-1], fact.fingerprint]
            seen[fact.path[:-1], fact.fingerprint] += 1
        return before

    @cached_property
    def _fingerprint(self) -> str:
        return values.digest(self.value)

    def place(self, path: Path, spots: tuple[Spot, ...] = ()) -> "Place":
        fact = self.facts.get(path)
        fingerprint = fact.fingerprint if fact else self._fingerprint
        return Place(self.address, path, fingerprint, self._twins_before.get(path, 0), spots)

    def standing(self, fact: Fact) -> Standing:
        return self.standings.get(fact.fingerprint, Standing()) if self.standings else Standing()

    def learnt(self, fact: Fact) -> datetime | None:
        return fact.provenance.dated or self.updated_at

    def last_known(self, fact: Fact) -> datetime | None:
        """When somebody last said that the fact holds."""
        moments = (self.learnt(fact), fact.provenance.confirmed, self.standing(fact).confirmed)
        return max(filter(None, moments), default=None)


class Place(NamedTuple):
    """A fact, or a whole memory, and the words in it that matter."""

    address: Address
    path: Path
    fingerprint: str
    # How many identical facts come before it in its list.
    twin: int = 0
    spots: tuple[Spot, ...] = ()


class Hit(NamedTuple):
    rule: Rule
    reason: str
    place: Place
    # The fact that it repeats or contradicts.
    other: Place | None = None
