"""Telling from raw bytes, for thousands of people at once, which few texts could mention one of them.

A text that passes is read properly. One that does not pass has no mention, however it is serialised.
"""

import json
import re
from bisect import bisect
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate, count
from operator import add

from ahocorasick_rs import AhoCorasick, BytesAhoCorasick, Implementation

from memoryadmin.rules import search

# What JSON may write as an escape, apart from letters beyond ASCII.
_ESCAPED = re.compile(r'["\\/\x00-\x1f]')
_AROUND_THE_AT = re.compile(r"[a-z0-9_.+%-]*@[a-z0-9_.-]*")
_WORD = re.compile(r"[^\W_]+")
_NOT_DIGITS = bytes(set(range(256)) - set(b"0123456789"))
# The quickest kind of automaton takes 256 bytes for each byte that it looks for.
_MAX_TABULATED_BYTES = 120_000
_LONGEST_ESCAPE = len(r"\u000b")


class Sieve:
    def __init__(
        self,
        ids: Iterable[str],
        contact_keys: Collection[str],
        names: Iterable[str] = (),
        relation_fields: Iterable[str] = (),
    ) -> None:
        """`names` count only in a text that has one of `relation_fields`."""
        pieces = {person: max(_ESCAPED.split(person), key=len) for person in ids}
        # Each is in every text that mentions what it is a piece of.
        self.ids = sorted(set(pieces.values()))
        self.emails = sorted({found.group() for key in contact_keys if (found := _AROUND_THE_AT.search(key))})
        self.phones = sorted(key for key in contact_keys if "@" not in key)
        words = {max(_WORD.findall(name), key=len, default="") for name in names}
        self.fields = sorted(max(_ESCAPED.split(name), key=len) for name in relation_fields) if words else []

        partial = {piece for person, piece in pieces.items() if piece != person}
        whole = {piece.encode().lower() for piece in pieces.values()} - {piece.encode().lower() for piece in partial}
        needles = _as_stored(self.ids)
        self._is_whole = [needle in whole for needle in needles]
        # Apart, because few texts hold an e-mail, and a small automaton is quicker.
        self._ids, self._emails = _automaton(needles), _automaton(_as_stored(self.emails))
        digits = [_digits(phone.encode()) for phone in self.phones]
        self._phones = _automaton(list(filter(None, digits)))
        self._passes_all = not all([*self.ids, *digits])
        self._names = AhoCorasick(sorted(words - {""})) if all(word.strip("0123456789") for word in words) else None

    def passing(self, texts: Sequence[bytes], *, whole_ids: bool) -> list[int]:
        """Their positions. With `whole_ids`, an id does not count in the middle of a word or a number."""
        if self._passes_all:
            return list(range(len(texts)))
        found, joined = set(), b"\0".join(texts)
        if self._has_id(joined, whole_ids):
            found |= {place for place, text in enumerate(texts) if self._has_id(text, whole_ids)}
        if self.phones and self._has_phone(joined):
            found |= {place for place, text in enumerate(texts) if self._has_phone(text)}
        if self.emails:
            found |= {place for place in _holding(b"@", joined, texts) if self._has_email(texts[place])}
        for field in map(str.encode, self.fields):
            found |= {place for place in _holding(field, joined, texts) if self._may_name(texts[place])}
        return sorted(found)

    def _has_id(self, text: bytes, whole_ids: bool) -> bool:
        for needle, start, end in self._ids.find_matches_as_indexes(text.lower(), overlapping=True):
            if not (whole_ids and self._is_whole[needle] and _is_inside_a_word(text, start, end)):
                return True
        return False

    def _has_phone(self, text: bytes) -> bool:
        return bool(self._phones.find_matches_as_indexes(_digits(text)))

    def _has_email(self, text: bytes) -> bool:
        return bool(self._emails.find_matches_as_indexes(text.lower()))

    def _may_name(self, text: bytes) -> bool:
        return self._names is None or bool(
            self._names.find_matches_as_indexes(search.fold(text.decode(errors="replace")))
        )


def _holding(piece: bytes, joined: bytes, texts: Sequence[bytes]) -> Iterator[int]:
    """The places of the texts that hold it. `joined` has them all, a NUL apart, and is quicker to search."""
    ends = list(map(add, accumulate(map(len, texts)), count(1)))
    end = 0
    while ends and (start := joined.find(piece, end)) >= 0:
        yield (place := bisect(ends, start))
        end = ends[place]


def _as_stored(texts: Iterable[str]) -> list[bytes]:
    spelled = set(texts)
    for _level in range(2):  # JSON may be kept as a string in JSON
        spelled |= {json.dumps(text)[1:-1] for text in spelled}
    return sorted({text.encode().lower() for text in spelled if text})


def _automaton(needles: list[bytes]) -> BytesAhoCorasick:
    is_small = sum(map(len, needles)) <= _MAX_TABULATED_BYTES
    return BytesAhoCorasick(needles, implementation=Implementation.DFA if is_small else Implementation.ContiguousNFA)


def _is_inside_a_word(text: bytes, start: int, end: int) -> bool:
    """The letter before it may be the end of an escape, as in `\\nu-1`."""
    before = text[max(start - _LONGEST_ESCAPE, 0) : start]
    return text[end : end + 1].isalnum() or (before[-1:].isalnum() and b"\\" not in before)


def _digits(text: bytes) -> bytes:
    return text.translate(None, _NOT_DIGITS)
