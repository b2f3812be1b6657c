"""Marking the phrases of a vocabulary in text, sentence by sentence, in one pass.

A vocabulary is a TOML file. `[kinds]` gives each kind of cue its phrases, parted by commas or line ends, and `[words]`
names lists of words. A phrase is a row of slots, one for each word:

    a|b     either word                         $name   any word of that list
    stem*   any word that starts so             stem~   the stem, bare or with an English or Russian ending
    *end    any longer word that ends so
    #       a number (also #year, #time)        _       any word
    ^       the start of a clause               .       the end of a clause
    slot?   the slot may be left out            !a b    an exception: cancels the cues of its kind that it overlaps

Case and ё do not matter, and a hyphen parts words as a space does.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.resources import files
from itertools import product
from typing import Any, NamedTuple

from memoryadmin.rules.detectors.signals import Signal

# A longer sentence is judged in pieces, so that comparing its cues in pairs stays linear in the text.
MAX_SENTENCE = 80
MAX_WORD = 32
CACHED_WORDS = 50_000
CACHED_STEPS = 30_000

_TOKEN = re.compile(r"[^\W_]+(?:['’][^\W_]+|(?<=\d)[.,:]\d[^\W_]*)?|[%,;:—–()\[\]\n]|[.!?…](?![^\W_])|(?<= )-(?= )")
_SENTENCE_ENDS = frozenset(".!?…\n")
_CLAUSE_ENDS = _SENTENCE_ENDS | frozenset(",;:—–()[]-")
_CONJUNCTIONS = frozenset({"and", "but", "so", "because", "though", "although", "и", "но", "а", "поэтому"})
_ENDING = re.compile(
    r"|e|e?s|e?d|ing|[аяуюеоыиьй]|[аяиыое]м|[аяиы]ми|[аяиы]х|[оеиы]й|[ое]в|ая|яя|[ую]ю|[оеыи]е|[ое]го|[ое]му|[ьи][юя]|ии"
)
_TIME = re.compile(r"\d\d?(?::\d\d|(?:[:.]\d\d)?[ap]m)")
_YEAR = re.compile(r"(?:19|20)\d\d")


class Cue(NamedTuple):
    """A phrase found, by the indexes of its first and last tokens and of the clause it starts in."""

    first: int
    last: int
    clause: int

    def join(self, other: "Cue") -> "Cue":
        return Cue(min(self.first, other.first), max(self.last, other.last), min(self.clause, other.clause))


@dataclass(slots=True)
class Sentence:
    cues: dict[str, list[Cue]]

    def all(self, *kinds: str) -> list[Cue]:
        return [cue for kind in kinds if kind in self.cues for cue in self.cues[kind]]

    def has(self, *kinds: str) -> bool:
        return not self.cues.keys().isdisjoint(kinds)

    def beside(self, cue: Cue, *kinds: str) -> list[Cue]:
        """The cues of these kinds in the same clause."""
        return [other for other in self.all(*kinds) if other.clause == cue.clause]

    def before(self, cue: Cue, *kinds: str, gap: int = MAX_SENTENCE) -> list[Cue]:
        """The cues of these kinds earlier in the same clause, at most `gap` words away."""
        return [other for other in self.beside(cue, *kinds) if 0 < cue.first - other.last <= gap + 1]

    def around(self, cue: Cue, *kinds: str, gap: int) -> list[Cue]:
        """The cues of these kinds on either side and in any clause, at most `gap` tokens away. -1 means overlap."""
        return [other for other in self.all(*kinds) if max(other.first - cue.last, cue.first - other.last) <= gap + 1]

    def apart(self, *kinds: str) -> list[Cue]:
        """At most one cue of each kind, in order and with no word shared: the separate pieces of evidence."""
        chosen: dict[str, Cue] = {}
        last = -1
        found = sorted((cue, kind) for kind in self.cues.keys() & kinds for cue in self.cues[kind])
        for cue, kind in found:
            if cue.first > last and kind not in chosen:
                chosen[kind], last = cue, cue.last
        return list(chosen.values())


@dataclass(slots=True, eq=False)
class _Node:
    following: dict[str, "_Node"] = field(default_factory=dict)
    kinds: list[str] = field(default_factory=list)


# The phrases under way: where each has got to, and how many tokens and clauses back it began.
_State = frozenset[tuple[_Node, int, int]]


class _Step(NamedTuple):
    state: _State
    # Each completed phrase's kind, and how many tokens and clauses back it began.
    completed: tuple[tuple[str, int, int], ...]
    ends_clause: bool


class Vocabulary:
    """The phrases of a package's `en.toml` and `ru.toml`. Entries mix languages, so both always apply."""

    def __init__(self, package: str) -> None:
        self._root = _Node({"^": _Node()})
        self._slots: dict[str, set[str]] = defaultdict(set, {".": {"."}})
        for language in ("en", "ru"):
            data = tomllib.loads(files(package).joinpath(f"{language}.toml").read_text(encoding="utf-8"))
            for kind, phrases in data["kinds"].items():
                for phrase in filter(None, map(str.strip, re.split(r"[,\n]", phrases))):
                    self._add(f"!{kind}" if phrase[0] == "!" else kind, phrase.lstrip("!"), data["words"])
        self._start: _State = frozenset({(self._root.following["^"], 0, 0)})
        # Most words fit the same few sets of slots, so most tokens cost two look-ups.
        self._fitting = lru_cache(CACHED_WORDS)(self._slots_of)
        self._step = lru_cache(CACHED_STEPS)(self._advance)

    def sentences(self, text: str) -> Iterator[Sentence]:
        """The sentences that hold any cue."""
        cues: dict[str, list[Cue]] = {}
        state, clause, limit = self._start, 0, MAX_SENTENCE
        for index, token in enumerate([*_TOKEN.findall(text), "."]):
            state, completed, ends_clause = self._step(state, self._fitting(token[:MAX_WORD]))
            for kind, tokens, clauses in completed:
                cues.setdefault(kind, []).append(Cue(index - tokens, index - ends_clause, clause - clauses))
            clause += ends_clause
            if token in _SENTENCE_ENDS or index >= limit:
                if cues:
                    yield Sentence(_without_exceptions(cues))
                cues, state, limit = {}, self._start, index + MAX_SENTENCE

    def _add(self, kind: str, phrase: str, lists: dict[str, str]) -> None:
        choices = []
        for written in phrase.split():
            options = written.removesuffix("?").split("|")
            forms = [form for option in options for form in (lists[option[1:]] if option[0] == "$" else option).split()]
            slot = "|".join(forms)
            for form in forms:
                self._slots[form].add(slot)
            choices.append([slot, ""] if written.endswith("?") else [slot])
        for row in product(*choices):
            node = self._root
            for slot in filter(None, row):
                node = node.following.get(slot) or node.following.setdefault(slot, _Node())
            if kind not in node.kinds:
                node.kinds.append(kind)

    def _slots_of(self, token: str) -> frozenset[str]:
        word = token.lower().replace("ё", "е").replace("’", "'")
        return _shared(frozenset(slot for form in _forms(word) for slot in self._slots.get(form, ())))

    def _advance(self, state: _State, slots: frozenset[str]) -> _Step:
        ends_clause = "." in slots
        moved = [
            (node.following[slot], tokens, clauses)
            for node, tokens, clauses in (*state, (self._root, 0, 0))
            for slot in node.following.keys() & slots
        ]
        completed = sorted({(kind, tokens, clauses) for node, tokens, clauses in moved for kind in node.kinds})
        going = frozenset(
            (node, tokens + 1, clauses + ends_clause) for node, tokens, clauses in moved if node.following
        )
        return _Step(_shared(going | self._start if ends_clause else going), tuple(completed), ends_clause)


def signals(text: str, findings: Iterable[tuple[Cue, str]]) -> list[Signal]:
    """Cues with their reasons, as positions in the text."""
    found = list(findings)
    spans = [match.span() for match in _TOKEN.finditer(text)] if found else []
    return [Signal(spans[cue.first][0], spans[cue.last][1], reason) for cue, reason in found]


@lru_cache(CACHED_STEPS)
def _shared(members: frozenset[Any]) -> frozenset[Any]:
    """One object for equal sets, which the caches then compare by identity."""
    return members


def _forms(word: str) -> Iterator[str]:
    """Every way in which a vocabulary may have written this word."""
    yield word
    if word in _CLAUSE_ENDS or word in _CONJUNCTIONS:
        yield "."
    if word not in _CLAUSE_ENDS:
        yield "_"
    if word[0].isdigit():
        yield from ("#", "#year") if _YEAR.fullmatch(word) else ("#",)
        if _TIME.fullmatch(word):
            yield "#time"
    word = word.removesuffix("'s")
    for length in range(1, len(word) + 1):
        yield word[:length] + "*"
        if length > 1:
            yield "*" + word[length:]
        if _ENDING.fullmatch(word, length):
            yield word[:length] + "~"


def _without_exceptions(cues: dict[str, list[Cue]]) -> dict[str, list[Cue]]:
    for name in [name for name in cues if name[0] == "!"]:
        exceptions, found = cues.pop(name), cues.pop(name[1:], [])
        if kept := [cue for cue in found if all(e.last < cue.first or cue.last < e.first for e in exceptions)]:
            cues[name[1:]] = kept
    return cues
