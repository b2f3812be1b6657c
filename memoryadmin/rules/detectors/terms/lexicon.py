"""What one word means: a key shared by its forms, synonyms and translations, and the kind of word it is."""

import re
import tomllib
from collections import defaultdict
from functools import lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from memoryadmin.rules.detectors.terms.spelling import fold, stem

_NEGATED = re.compile(r"\w+n't|(?:do|does|did|is|was|are|has|ca|wo)nt|cannot")
_CLITIC = re.compile(r"'(?:s|m|re|ve|d|ll)$")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th|-?(?:го|ого|ом|ой|ый|ая|й|м|е|я|х))$|[.,:]00$")
_THOUSANDS = re.compile(r"\d{1,3}(?:[, \xa0]\d{3})+")
_PHONE = re.compile(r"\+?\d[\d ()-]{8,}\d")
_PAST_TENSE = re.compile(r"[a-z]{2,}[^e]ed|[а-я]{2,}[аиеяу]л(?:[аио]|ся|[аио]сь)?|[а-я]{3,}[ае]н[аоы]?")


class Word(NamedTuple):
    key: str
    # A table's name in the vocabulary files, or `number`, `code`, or `word` for one they do not list.
    kind: str
    stem: str
    form: str
    capital: bool = False
    past: bool = False


def _load(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(name).read_text(encoding="utf-8"))


def _entries(listed: str) -> list[str]:
    return [fold(entry) for entry in listed.split()]


_GRAMMAR, _CONCEPTS, _PLACES = _load("grammar.toml"), _load("concepts.toml"), _load("places.toml")
FIRST_NAMES = frozenset(stem(name) for name in _entries(_GRAMMAR["first_names"]))
_IRREGULAR_PAST = frozenset(_entries(_GRAMMAR["irregular_past"]))
_BY_FORM: dict[str, tuple[str, str]] = {}
_BY_STEM: dict[str, tuple[str, str]] = {}
# By the first word's stem: the stems that must follow, and the meaning. Longest first.
PHRASES: dict[str, list[tuple[list[str], str, str]]] = defaultdict(list)
COUNTRY_OF: dict[str, str] = {}


def _learn(key: str, kind: str, entries: list[str], *, inflected: bool = True) -> None:
    for entry in entries:
        first, *rest = entry.removeprefix("=").split("_")
        if rest:
            PHRASES[stem(first)].append(([stem(part) for part in rest], key, kind))
            PHRASES[stem(first)].sort(key=lambda phrase: -len(phrase[0]))
            continue
        _BY_FORM.setdefault(first, (key, kind))
        if inflected and not entry.startswith("="):
            _BY_STEM.setdefault(stem(first), (key, kind))


def _learn_all() -> None:
    for kind, listed in _GRAMMAR["kinds"].items():
        _learn(kind, kind, _entries(listed), inflected=False)
    for number, listed in _GRAMMAR["numbers"].items():
        _learn(number, "number", _entries(listed), inflected=False)
    for kind, listed in _CONCEPTS.items():
        for group in re.split(r"[;\n]", listed):
            if entries := _entries(group):
                _learn(entries[0].removeprefix("="), kind, entries)
    for listed in _PLACES["countries"]:
        country, *cities = (_entries(group) for group in listed.split(";"))
        for entries in (country, *cities):
            _learn(entries[0].removeprefix("="), "place", entries)
            COUNTRY_OF[entries[0].removeprefix("=")] = country[0]


_learn_all()


@lru_cache(maxsize=65_536)
def look_up(token: str) -> Word:
    form = fold(token)
    if not form.isalpha():
        if any(character.isdigit() or character == "@" for character in form):
            return _figure(form)
        form = "not" if _NEGATED.fullmatch(form) else _CLITIC.sub("", form)
    elif _NEGATED.fullmatch(form):
        form = "not"
    root = stem(form)
    key, kind = _BY_FORM.get(form) or _BY_STEM.get(root) or (root, "word")
    past = form in _IRREGULAR_PAST or (kind in ("word", "verb", "action") and bool(_PAST_TENSE.fullmatch(form)))
    return Word(key, kind, root, form, token[0].isupper(), past)


def _figure(form: str) -> Word:
    key = _ORDINAL.sub("", form)
    if _THOUSANDS.fullmatch(key):
        key = re.sub(r"\D", "", key)
    elif _PHONE.fullmatch(key) and len(digits := re.sub(r"\D", "", key)) in (10, 11):
        # 8 900… and +7 900… are one phone. A bare run of digits may be an order, where every digit counts.
        key = digits[-10:] if not key.isdigit() or key.startswith(("79", "89")) else digits
    key = key.replace(",", ".").replace(" ", "")
    if len(key) == 2:
        key = key.removeprefix("0")
    return Word(key, "number" if key.replace(".", "").isdigit() else "code", key, form)
