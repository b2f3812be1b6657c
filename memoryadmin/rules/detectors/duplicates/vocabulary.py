"""Which words can replace one another, and which a repeat can do without."""

import re
import tomllib
from collections import defaultdict
from functools import lru_cache
from importlib.resources import files

from memoryadmin.rules.detectors.terms import keys_by_stem, keys_of, roots, scan
from memoryadmin.rules.lazy import LONGEST_WORD

_DATA = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text(encoding="utf-8"))


def _groups() -> dict[str, set[str]]:
    groups = defaultdict(set)
    for number, listed in enumerate(re.split(r"[;\n]", _DATA["alike"])):
        for key in keys_of(listed) | {word for word in listed.split() if not word.isascii()}:
            groups[key].add(f"#{number}")
    return dict(groups)


def _implied() -> dict[str, frozenset[str]]:
    implied: dict[str, frozenset[str]] = defaultdict(frozenset)
    for words, beside in _DATA["implied"].items():
        for key in keys_of(words):
            implied[key] |= keys_of(beside)
    return dict(implied)


_GROUPS = _groups()
IMPLIED = _implied()
SUPPORTING, GENERAL, TELLING, GIVING, GETTING = (
    keys_of(_DATA["words"][name]) for name in ("supporting", "general", "telling", "giving", "getting")
)
STOCK_FACTS: list[list[str]] = [line.split("; ") for line in _DATA["stock_facts"].splitlines()]
# By stem, since the concept of a change has no direction.
RISING, FALLING = (frozenset(term.word.stem for term in scan(_DATA["words"][name])) for name in ("rising", "falling"))
INTENDING = frozenset(_DATA["words"]["intending"].split())


def senses(key: str, stem: str, form: str) -> frozenset[str]:
    """Labels that a word shares with its relatives by root and with its near synonyms."""
    return (_cached_senses if len(form) <= LONGEST_WORD else _senses)(key, stem, form)


def _senses(key: str, stem: str, form: str) -> frozenset[str]:
    # Snowball cuts `роман` and `колено` as if they were verbs, so the whole form counts too.
    own = roots(stem) | {form, form.rstrip("аеиоуыя") if len(form) > 4 else form}
    keys = {key} if key != stem else {key, *own, *(known for root in own for known in keys_by_stem(root))}
    return frozenset(keys.union(own, *(_GROUPS.get(each, ()) for each in keys)))


_cached_senses = lru_cache(maxsize=20_000)(_senses)
