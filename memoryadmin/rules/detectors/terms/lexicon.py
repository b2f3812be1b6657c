"""What one word means: a key shared by its forms, synonyms and translations, and the kind of word it is."""

import re
import tomllib
from importlib.resources import files
from typing import Any, NamedTuple

from memoryadmin.rules import lazy
from memoryadmin.rules.detectors.terms.spelling import fold, stem

_NEGATED = re.compile(r"\w+n't|(?:do|does|did|is|was|are|has|ca|wo)nt|cannot")
_CLITIC = re.compile(r"'(?:s|m|re|ve|d|ll)$")
_FIGURE = re.compile(r"[\d@]")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th|-?(?:го|ого|ом|ой|ый|ая|й|м|е|я|х))$|[.,:]00$")
_THOUSANDS = re.compile(r"\d{1,3}(?:[, \xa0]\d{3})+")
_PHONE = re.compile(r"\+?\d[\d ()-]{8,}\d")
_PREFIXED = re.compile(r"(?:un|non|dis|in(?=activ|exper|formal)|не)(\w{4,})")
_NEGATED_QUALITY = re.compile(r"un(?!der|i)\w{3,}(?:ed|able|ive)|не(?!рв|фт|йр)\w{4,}(?:[нм](?:ый|ая|ое|ые)|ен[аоы]?)")
_VERBAL = re.compile(r"..(?:[еиаяую]т|[аеияу]ть|[аеия]л[аи]?|[еи]шь)(?:ся|сь)?$")
_PAST_TENSE = re.compile(r"[a-z]{2,}[^e]ed|[а-я]{2,}[аиеяу]л(?:[аио]|ся|[аио]сь)?|[а-я]{3,}[ае]н[аоы]?")


class Word(NamedTuple):
    key: str
    # A table's name in the vocabulary files, or `number`, `code`, or `word` for one they do not list.
    kind: str
    stem: str
    form: str
    capital: bool = False
    past: bool = False
    # For `unhappy` or `недоволен`, whose key is that of the word without its prefix.
    negated: bool = False


class Phrase(NamedTuple):
    # Stems if it is inflected, and otherwise exact forms.
    parts: list[str]
    inflected: bool
    key: str
    kind: str


def _load(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(name).read_text(encoding="utf-8"))


def _entries(listed: str) -> list[str]:
    return [fold(entry) for entry in listed.split()]


_GRAMMAR = _load("grammar.toml")
FIRST_NAMES = frozenset(stem(name) for name in _entries(_GRAMMAR["first_names"]))
_IRREGULAR_PAST = frozenset(_entries(_GRAMMAR["irregular_past"]))
_BY_FORM: dict[str, tuple[str, str]] = {}
# By stem and whether the form looks like a verb's, which tells `водит` from `водой`.
_BY_STEM: dict[tuple[str, bool], tuple[str, str]] = {}
# By the stems of the first two words: the phrases that open so, longest first.
PHRASES: dict[str, dict[str, list[Phrase]]] = {}
# What each place lies directly in.
PARENT_OF: dict[str, str] = {}
REGIONS: set[str] = set()


def _groups(listed: str) -> list[tuple[str, list[str]]]:
    groups = [_entries(group) for group in re.split(r"[;\n]", listed)]
    return [(entries[0].removeprefix("="), entries) for entries in groups if entries]


def _plain(form: str) -> str:
    if "'" not in form and not form.endswith(("nt", "not")):
        return form
    return "not" if _NEGATED.fullmatch(form) else _CLITIC.sub("", form)


def _known(form: str, root: str) -> tuple[str, str] | None:
    if form in _BY_FORM:
        return _BY_FORM[form]
    as_noun, as_verb = _BY_STEM.get((root, False)), _BY_STEM.get((root, True))
    if not (as_noun or as_verb):
        return None
    meaning, otherwise = (as_verb, as_noun) if _VERBAL.search(form) else (as_noun, as_verb)
    # Short stems coincide too often to be trusted across parts of speech.
    return meaning or (otherwise if len(root) > 3 else None)


def keys_by_stem(root: str) -> set[str]:
    """The listed nouns, verbs and places that have this stem."""
    meanings = (_BY_STEM.get((root, verbal)) for verbal in (False, True))
    return {meaning[0] for meaning in meanings if meaning and meaning[1] in ("action", "noun", "place", "condition")}


def _learn(key: str, kind: str, entries: list[str], *, exact: bool = False) -> None:
    for entry in entries:
        inflected = not exact and not entry.startswith("=")
        entry = entry.removeprefix("=")
        # A phrase too, since an idiom's plainer words name it as one token.
        _BY_FORM.setdefault(entry, (key, kind))
        if "_" in entry:
            forms = [_plain(part) for part in entry.split("_")]
            stems = [stem(form) for form in forms]
            phrases = PHRASES.setdefault(stems[0], {}).setdefault(stems[1], [])
            phrases.append(Phrase(stems if inflected else forms, inflected, key, kind))
            phrases.sort(key=lambda phrase: -len(phrase.parts))
        elif inflected:
            _BY_STEM.setdefault((stem(entry), bool(_VERBAL.search(entry))), (key, kind))


def _learn_all() -> None:
    for kind, listed in _GRAMMAR["kinds"].items():
        _learn(kind, kind, _entries(listed), exact=True)
    for number, listed in _GRAMMAR["numbers"].items():
        _learn(number, "number", _entries(listed), exact=True)
    for kind, listed in _load("concepts.toml").items():
        for key, entries in _groups(listed):
            _learn(key, kind, entries)
    for plainer, listed in _load("idioms.toml").items():
        _learn(plainer, "idiom", _entries(listed))
    for table, places in _load("places.toml").items():
        for parent, listed in places.items():
            for key, entries in _groups(listed):
                _learn(key, "place", entries)
                PARENT_OF[key] = parent
                if table == "regions":
                    REGIONS.add(key)


_learn_all()


@lazy.per_word(60_000)
def look_up(token: str) -> Word:
    form = fold(token)
    if not form.isalpha() and form not in _BY_FORM and _FIGURE.search(form):
        return _figure(form)
    form = _plain(form)
    root = stem(form)
    meaning = _known(form, root)
    negated = False
    if not meaning and (prefixed := _PREFIXED.fullmatch(form)):
        base = _known(prefixed[1], stem(prefixed[1]))
        if base and base[1] in ("verb", "action", "noun"):
            meaning, negated = base, True
        elif _NEGATED_QUALITY.fullmatch(form):
            meaning, negated = (stem(prefixed[1]), "word"), True
    key, kind = meaning or (root, "word")
    verbal = kind in ("word", "verb", "action") or (kind == "noun" and form >= "а" and form not in _BY_FORM)
    past = form in _IRREGULAR_PAST or (verbal and bool(_PAST_TENSE.fullmatch(form)))
    return Word(key, kind, root, form, token[0].isupper(), past, negated)


def _figure(form: str) -> Word:
    if form.isdecimal() and 2 < len(form) < 10:
        return Word(form, "number", form, form)
    key = _ORDINAL.sub("", form)
    if key[-1:] in ("k", "к") and key[:-1].isdecimal() and 1 < len(key) < 5:
        key = key[:-1] + "000"
    elif key[-1:] == "x" and key[:-1].isdecimal():
        key = key[:-1]
    elif key[0] == "n" and key[1:].isdecimal() and len(key) > 3:
        key = key[1:]
    elif key[0].isalpha() and "@" not in key:
        key = key.replace("-", "")
    if _THOUSANDS.fullmatch(key):
        key = re.sub(r"\D", "", key)
    elif _PHONE.fullmatch(key) and len(digits := re.sub(r"\D", "", key)) in (10, 11):
        # 8 900… and +7 900… are one phone. A bare run of digits may be an order, where every digit counts.
        key = digits[-10:] if not key.isdigit() or key.startswith(("79", "89")) else digits
    key = key.replace(",", ".").replace(" ", "")
    if len(key) == 2 or key[2:3] == ":":
        key = key.removeprefix("0")
    return Word(key, "number" if key.replace(".", "").replace(":", "").isdigit() else "code", key, form)
