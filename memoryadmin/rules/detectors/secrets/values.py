"""Cutting text into possible passwords and keys, and judging each by its own look."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from memoryadmin.rules import lazy
from memoryadmin.rules.detectors.secrets import plain_words
from memoryadmin.rules.detectors.secrets.tokens import looks_random
from memoryadmin.rules.detectors.secrets.words import fold

_PIECE = lazy.regex(
    r"""
      (?<![\w\\])(?: \\?"(?![:,}\]\s])(?P<double>(?:\\"(?![\s,}])|[^"\n]){1,200}?)\\?"(?<!\\"(?=[^\s,}]))
                   | '(?![:,}\]\s])(?P<single>[^'\n]{1,200}+)'(?!\w)
                   | «(?P<angle>[^»\n]{1,200}+)» | [“„‘](?P<curly>[^”“’\n]{1,200}+)[”“’]
                   | `(?P<tick>[^`\n]{1,200}+)` | \*\*(?P<bold>[^*\n]{1,200}+)\*\* )
    | (?P<bare>[^\s:=,;"'`«»(){}>—–\\-])
    """,
    re.VERBOSE,
)
_BARE_END = lazy.regex(r"""[\s"`«»]|</|\Z""")
_PARAMETER_END = lazy.regex(rf"{_BARE_END.pattern}|[&;,][A-Za-z_ ]{{2,30}}=")
_QUOTE_ROOM = 210
_NOT_A_SECRET = lazy.regex(
    r"""
      [\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,8}                                   # e-mail
    | (?:https?://|www\.|~?/[a-z.]{2,12}/|os\.|process\.env|settings\.).*        # address, path, program text
    | [\w.-]+\.(?:com|ru|org|net|io|рф|txt|env|json|pem|ya?ml|kdbx)(?:/.*)?      # site, file
    | \d{1,4}[./-]\d\d?[./-]\d{1,4}(?:t.*)? | \d\d?:\d\d.* | v?\d+(?:\.\d+)+     # date, time, version
    | \d{1,4}\+?-[a-zа-я-]+ | \d{1,4}(?:st|nd|rd|th|min|days|h|[мг]б|[mg]b|ghz|k|x)   # 12-digit, 3rd
    | \d{1,2}-\d{1,3} | [+\#]\d+ | [12][a-zс]{1,2}                               # 8-12, #4821, 2FA
    | 1password | keepass\w* | (?:last|nord)pass | auth0 | (?:битрикс|bitrix)24  # products
    | (?:office|microsoft|[om])365 | (?:windows|win|iphone|ios|android|wpa|oauth|fido)\d{1,2}
    | (?:sha|aes|rsa|base|utf|argon|pbkdf|ed)-?\d+(?:id)?
    """,
    re.VERBOSE,
)
_UUID_OR_HASH = lazy.regex(r"[0-9a-f-]{32,}")
_DOTTED = lazy.regex(r"[a-z]{2,20}(?:\.[a-z]{2,20}){2,5}")
_VARIABLE = lazy.regex(r"[A-Z]+(?:_[A-Z]+)+")
_SYMBOL = lazy.regex(r"[\d!@#$%^&*_+=?~]")
_MADE_UP = lazy.regex(r"(?=.{0,40}[^\W\d_]{3})(?=.{0,40}\d)[^\W_].{0,40}[!#$%&*@]")
_WORD_AND_NUMBER = lazy.regex(r"[A-ZА-Я][a-zа-я]{3,}[\w.-]{0,20}\d\d")
_PUBLIC_KEYS = ("pk_", "AAAAB3", "AAAAC3", "SHA256:")


class Value(NamedTuple):
    start: int
    end: int
    text: str
    quoted: bool = False


class Look(IntEnum):
    """How much a value looks like a secret on its own. The less it does, the closer its cue must be."""

    NOTHING = 0
    WORD = 1
    ODD = 2
    SECRET = 3


def values_in(text: str, start: int, limit: int, stop: int) -> Iterator[Value]:
    """The words and quotations that begin before `limit`, without the punctuation around them, cut at `stop`."""
    while (
        start < limit
        and (piece := _PIECE.search(text, start, min(limit + _QUOTE_ROOM, stop)))
        and piece.start() < limit
    ):
        name, first = piece.lastgroup or "", piece.start()
        if name != "bare":
            yield Value(*piece.span(name), piece[name], quoted=True)
            start = piece.end()
            continue
        end = (_PARAMETER_END if text[first - 1 : first] == "=" else _BARE_END).search(text, first + 1, stop)
        start = end.start() if end else first + 1
        bare = text[first:start].rstrip(".,;:'”’}\\")
        if bare.endswith(")") and "(" not in bare:
            bare = bare[:-1].rstrip(".")
        opening = text[max(first - 2, 0) : first]
        if opening == " -" or (opening == " (" and ")" in bare and "(" not in bare):
            first, bare = first - 1, opening[1] + bare
        if bare:
            yield Value(first, first + len(bare), bare)


def look_as_password(value: str) -> Look:
    if len(value) < 3 or _is_something_else(value) or plain_words.is_remark(fold(value).rstrip("!?")):
        return Look.NOTHING
    if value.isdigit():
        return Look.ODD if len(value) >= 4 else Look.NOTHING
    if not any(map(str.isalnum, value)):
        return Look.NOTHING
    if " " in value:
        return Look.WORD
    core = value.rstrip("!?")
    if _SYMBOL.search(core):
        return Look.SECRET if len(value) >= 6 and any(map(str.isalpha, value)) else Look.ODD
    humped = len(core) >= 8 and core.isalpha() and not (core[1:].islower() or core.isupper())
    return Look.ODD if humped or core.count("-") >= 2 or _DOTTED.fullmatch(core) else Look.WORD


def is_unmistakable(value: str) -> bool:
    """Letters, digits and a symbol, which no name of a user or a product has."""
    return len(value) >= 7 and bool(_MADE_UP.match(value)) and not _is_something_else(value.rstrip("!"))


def is_word_and_number(value: str) -> bool:
    return bool(_WORD_AND_NUMBER.fullmatch(value))


def look_as_key(value: str, kind: str) -> Look:
    """The bare word "key" has many meanings, so it asks more of a value than "token" or "API key" does."""
    if len(value) < 8 or " " in value or not value.isascii():
        return Look.NOTHING
    if value.startswith(_PUBLIC_KEYS) or _is_something_else(value):
        return Look.NOTHING
    long_and_random = len(value) >= 16 and looks_random(value)
    if kind == "key":
        if not long_and_random:
            return Look.NOTHING
        return Look.SECRET if looks_random(value, runs=7) and not _UUID_OR_HASH.fullmatch(value) else Look.ODD
    if long_and_random:
        return Look.SECRET
    has_digits = any(map(str.isdigit, value)) and (kind == "token" or not value.isdigit())
    return Look.ODD if has_digits or looks_random(value) else Look.NOTHING


def _is_something_else(value: str) -> bool:
    return len(value) < 200 and bool(_NOT_A_SECRET.fullmatch(fold(value)) or _VARIABLE.fullmatch(value))
