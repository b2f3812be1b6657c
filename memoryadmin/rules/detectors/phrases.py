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
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.resources import files
from itertools import product
from typing import NamedTuple

from memoryadmin.rules import lazy
from memoryadmin.rules.detectors.signals import Signal

# A longer sentence is judged in pieces, so that comparing its cues in pairs stays linear in the text.
MAX_SENTENCE = 80
MAX_WORD = 32
CACHED_WORDS = 50_000
CACHED_STEPS = 30_000
MAX_CACHED_TEXT = 2000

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
        found: list[Cue] = []
        for kind in kinds:
            if kind in self.cues:
                found += self.cues[kind]
        return found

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


# Each completed phrase's kind, and how many tokens and clauses back it began.
_Completed = tuple[tuple[str, int, int], ...]
# The next state, what was completed on the way, and whether a needed kind is among that.
_Step = tuple[_State, _Completed, bool]


@dataclass(slots=True)
class _Word:
    """All the words that fit the same slots."""

    slots: frozenset[str]
    ends_clause: bool
    ends_sentence: bool
    # From each state that it has met.
    steps: dict[_State, _Step]
    # The phrases that it begins.
    opens: list[_Node]


class Vocabulary:
    """The phrases of a package's `en.toml` and `ru.toml`. Entries mix languages, so both always apply.

    They make an automaton that is built as texts need it, so most tokens cost two look-ups.
    """

    def __init__(self, package: str, needed: Iterable[str]) -> None:
        """A sentence is of no interest unless it has a cue of a `needed` kind."""
        self._needed = frozenset(needed)
        self._root = _Node({"^": _Node()})
        self._slots: dict[str, set[str]] = defaultdict(set, {".": {"."}})
        for language in ("en", "ru"):
            data = tomllib.loads(files(package).joinpath(f"{language}.toml").read_text(encoding="utf-8"))
            for kind, phrases in data["kinds"].items():
                for phrase in filter(None, map(str.strip, re.split(r"[,\n]", phrases))):
                    self._add(f"!{kind}" if phrase[0] == "!" else kind, phrase.lstrip("!"), data["words"])
        stems = [form[:-1] for form in self._slots if form.endswith(("*", "~"))]
        self._stem_starts = {stem[:length] for stem in stems for length in range(1, len(stem) + 1)}
        self._tails = tuple(form[1:] for form in self._slots if form.startswith("*"))
        self._start: _State = frozenset({(self._root.following["^"], 0, 0)})
        # One object for equal states and for words that are alike. The vocabulary itself limits the kinds of word.
        self._states: dict[_State, _State] = {}
        self._words: dict[tuple[frozenset[str], bool], _Word] = {}
        self._steps_kept = 0
        self._word = lazy.per_word(CACHED_WORDS)(self._look_up)

    def sentences(self, text: str) -> list[Sentence]:
        """The sentences that hold a needed cue."""
        sentences = []
        found: list[tuple[_Completed, int, int, bool]] = []
        state, clause, limit, is_needed = self._start, 0, MAX_SENTENCE, False
        tokens = _recent_tokens(text) if len(text) <= MAX_CACHED_TEXT else _tokens(text)
        for index, word in enumerate(map(self._word, tokens)):
            state, completed, needed = word.steps.get(state) or self._learn(state, word)
            if completed:
                found.append((completed, index, clause, word.ends_clause))
                is_needed = is_needed or needed
            if word.ends_clause:
                clause += 1
            if word.ends_sentence or index >= limit:
                if is_needed:
                    sentences.append(_sentence(found))
                found, state, limit, is_needed = [], self._start, index + MAX_SENTENCE, False
        return sentences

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

    def _look_up(self, token: str) -> _Word:
        slots: set[str] = set()
        for form in self._forms(token[:MAX_WORD].lower().replace("ё", "е").replace("’", "'")):
            if form in self._slots:
                slots |= self._slots[form]
        key = frozenset(slots), token in _SENTENCE_ENDS
        if key not in self._words:
            opens = [self._root.following[slot] for slot in self._root.following.keys() & slots]
            self._words[key] = _Word(key[0], "." in slots, key[1], {}, opens)
        return self._words[key]

    def _forms(self, word: str) -> list[str]:
        """Every way in which the vocabulary may have written this word."""
        forms = [word, "."] if word in _CLAUSE_ENDS else [word, "_", "."] if word in _CONJUNCTIONS else [word, "_"]
        if word[0].isdigit():
            forms += ("#", "#year") if _YEAR.fullmatch(word) else ("#", "#time") if _TIME.fullmatch(word) else ("#",)
        word = word.removesuffix("'s")
        for length in range(1, len(word) + 1):
            if (stem := word[:length]) not in self._stem_starts:
                break
            forms.append(stem + "*")
            if (inflected := stem + "~") in self._slots and _ENDING.fullmatch(word, length):
                forms.append(inflected)
        if word.endswith(self._tails):
            forms += ["*" + word[length:] for length in range(2, len(word))]
        return forms

    def _learn(self, state: _State, word: _Word) -> _Step:
        slots, ends_clause = word.slots, word.ends_clause
        going, completed, needed = set(self._start if ends_clause else ()), set(), False
        moved = [(node, 0, 0) for node in word.opens]
        for node, tokens, clauses in state:
            if not node.following.keys().isdisjoint(slots):
                moved += [(node.following[slot], tokens, clauses) for slot in node.following.keys() & slots]
        for node, tokens, clauses in moved:
            for kind in node.kinds:
                completed.add((kind, tokens, clauses))
                needed = needed or kind in self._needed
            if node.following:
                going.add((node, tokens + 1, clauses + ends_clause))
        self._make_room()
        following = frozenset(going)
        step = word.steps[state] = self._states.setdefault(following, following), tuple(sorted(completed)), needed
        return step

    def _make_room(self) -> None:
        self._steps_kept += 1
        if self._steps_kept > CACHED_STEPS:
            self._steps_kept = 0
            self._states.clear()
            for word in list(self._words.values()):
                word.steps.clear()


def signals(text: str, findings: Iterable[tuple[Cue, str]]) -> list[Signal]:
    """Cues with their reasons, as positions in the text."""
    found = list(findings)
    if not found:
        return []
    spans = [match.span() for match in _TOKEN.finditer(text)]
    return [Signal(spans[cue.first][0], spans[cue.last][1], reason) for cue, reason in found]


def _tokens(text: str) -> list[str]:
    return [*_TOKEN.findall(text), "."]


# Kept only until the next vocabulary has read the same memories.
_recent_tokens = lru_cache(maxsize=512)(_tokens)


def _sentence(found: list[tuple[_Completed, int, int, bool]]) -> Sentence:
    cues: dict[str, list[Cue]] = {}
    for completed, index, clause, ends_clause in found:
        for kind, tokens, clauses in completed:
            cues.setdefault(kind, []).append(Cue(index - tokens, index - ends_clause, clause - clauses))
    return Sentence(_without_exceptions(cues))


def _without_exceptions(cues: dict[str, list[Cue]]) -> dict[str, list[Cue]]:
    for name in [name for name in cues if name[0] == "!"]:
        exceptions, found = cues.pop(name), cues.pop(name[1:], [])
        if kept := [cue for cue in found if all(e.last < cue.first or cue.last < e.first for e in exceptions)]:
            cues[name[1:]] = kept
    return cues
