"""What the detectors are shown of a memory, and what they report."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from memoryadmin.rules import lazy, masking, texts, values
from memoryadmin.rules.config import Layout
from memoryadmin.rules.detectors import strangers
from memoryadmin.rules.detectors.signals import Signal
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


_NOTHING_SAID = Standing()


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

    @lazy.attribute
    def texts(self) -> list[Text]:
        return texts.of(self.address.key, self.value)

    @lazy.attribute
    def facts(self) -> dict[Path, Fact]:
        return {fact.path: fact for fact in self.reading.facts}

    @lazy.attribute
    def numbered(self) -> dict[Path, list[tuple[int, Text]]]:
        """The texts of each fact. Those outside every fact, and the key, go under the whole memory."""
        grouped: dict[Path, list[tuple[int, Text]]] = {(): [(texts.KEY, Text((), self.address.key))]}
        if not any(self.facts):
            grouped[()] += enumerate(self.texts)
            return grouped
        for number, text in enumerate(self.texts):
            path = text.path
            while path and path not in self.facts:
                path = path[:-1]
            members = grouped.setdefault(path, [])
            members.append((len(members) if path else number, text))
        return grouped

    @lazy.attribute
    def telling(self) -> list[tuple[Path, int, Text]]:
        """The texts that a rule has to read, each with its fact and its number: not ordinary names and timestamps."""
        return [
            (path, number, text)
            for path, numbered in self.numbered.items()
            for number, text in numbered
            if not (_is_plain_name(text.text) if text.is_name else _is_plain_moment(text))
        ]

    @lazy.attribute
    def suspects(self) -> list[tuple[Path, int, strangers.Suspect]]:
        """What may name another person, each with its fact and the number of its text."""
        return [(path, number, one) for path, number, text in self.telling for one in strangers.suspects(text)]

    @lazy.attribute
    def secrets(self) -> list[tuple[Path, int, Signal]]:
        return [(path, number, one) for path, number, text in self.telling for one in masking.secrets_in(text)]

    @lazy.attribute
    def masker(self) -> masking.Masker:
        """The same as `Masker.of`, but most memories are spared a second search."""
        return masking.Masker.of(self.address.key, self.value) if self.secrets else masking.NOTHING

    @lazy.attribute
    def _twins_before(self) -> dict[Path, int]:
        seen: Counter[tuple[Path, str]] = Counter()
        before = {}
        for fact in self.reading.facts:
            before[fact.path] = seen[fact.path[:-1], fact.fingerprint]
            seen[fact.path[:-1], fact.fingerprint] += 1
        return before

    @lazy.attribute
    def _fingerprint(self) -> str:
        return values.digest(self.value)

    def place(self, path: Path, spots: tuple[Spot, ...] = ()) -> "Place":
        fact = self.facts.get(path)
        fingerprint = fact.fingerprint if fact else self._fingerprint
        twin = self._twins_before.get(path, 0) if len(self.reading.facts) > 1 else 0
        return Place(self.address, path, fingerprint, twin, spots)

    def standing(self, fact: Fact) -> Standing:
        return self.standings.get(fact.fingerprint, _NOTHING_SAID) if self.standings else _NOTHING_SAID

    def learnt(self, fact: Fact) -> datetime | None:
        return fact.provenance.dated or self.updated_at

    def last_known(self, fact: Fact) -> datetime | None:
        """When somebody last said that the fact holds."""
        if not (self.standings or fact.provenance.confirmed):
            return self.learnt(fact)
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


@lazy.per_word(4096)
def _is_plain_name(name: str) -> bool:
    text = Text((), name, is_name=True)
    return not (masking.secrets_in(text) or strangers.suspects(text))


def _is_plain_moment(text: Text) -> bool:
    """A short one is still searched for secrets, and any value of a field such as `user_id` is an id."""
    _path, said, context, _is_name = text
    if not context or len(said) <= masking.RECURRING_LENGTH:
        return False
    return text.is_inert and not strangers.names_a_person(context)
