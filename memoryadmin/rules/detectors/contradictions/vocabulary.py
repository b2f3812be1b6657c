"""What is known to have one value, to exclude what, and to be a kind of what, as the keys of terms."""

import tomllib
from collections import defaultdict
from importlib.resources import files
from typing import NamedTuple

from memoryadmin.rules.detectors.terms import keys_of

_DATA = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text(encoding="utf-8"))


class Choice(NamedTuple):
    """Options that rule each other out."""

    name: str
    # Words that only name the topic, so two statements need not share them.
    topic: frozenset[str]
    # Whether the options clash only as the preferred one: a person can use both e-mail and chat.
    preferred: bool
    # Whether they clash whatever else is said, as married and single do.
    absolute: bool


def _options() -> dict[str, list[tuple[Choice, str]]]:
    options = defaultdict(list)
    for name, table in _DATA["choices"].items():
        choice = Choice(name, keys_of(table.get("topic", "")), "preferred" in table, "absolute" in table)
        for option in table["options"].split(";"):
            for key in keys_of(option):
                options[key].append((choice, option.split()[0]))
    return dict(options)


def _broader() -> dict[str, frozenset[str]]:
    broader: dict[str, frozenset[str]] = defaultdict(frozenset)
    for general, listed in _DATA["kinds"].items():
        for key in keys_of(listed):
            broader[key] |= keys_of(general)
    return dict(broader)


WORDS = {name: keys_of(listed) for name, listed in _DATA["words"].items()}
AFFIRMED_BY = {verb: keys_of(listed) for verbs, listed in _DATA["affirmed_by"].items() for verb in keys_of(verbs)}
OPTIONS = _options()
BROADER = _broader()
FORBIDS = {key: sorted(keys_of(listed)) for diets, listed in _DATA["forbids"].items() for key in keys_of(diets)}
SCALES = {key: name for name, listed in _DATA["scales"].items() for key in keys_of(listed)}
TRADES = WORDS["trades"]
