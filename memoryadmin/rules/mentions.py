"""Finding people's ids, e-mails and phones in text, as whole tokens, for many people in one pass."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from memoryadmin.rules import values
from memoryadmin.rules.masking import Masker
from memoryadmin.rules.search import PHONE_DIGITS
from memoryadmin.rules.texts import Text
from memoryadmin.rules.values import Json

PLACEHOLDER = "[erased]"
MIN_PHONE_DIGITS = 7

_WORD = re.compile(r"[^\W_]+")
_EMAIL = re.compile(r"(?<![\w.+%-])[\w.+%-]{1,64}+@(?:[\w-]{1,63}+\.){1,8}\w{2,}")
_NUMBER = re.compile(r"(?<![\w+])\+?\(?\d++(?>(?:[ \xa0().-]{1,3}\d++)*)")
# `u-1` is not in `u-10`, `u-1-b`, `u-1.5` or `u-1@host`, and `42` is not in `10:42`.
_JOINED_BEFORE = re.compile(r"(?:\w[-.@+]?|\d[:,])\Z")
_JOINED_AFTER = re.compile(r"[-.@+]?\w|(?<=\d)[:,]\d")


class Hit(NamedTuple):
    start: int
    end: int
    person: str


def contact_key(contact: str) -> str:
    """One spelling for all ways to write an e-mail or a phone. Empty for anything else."""
    contact = contact.strip()
    if _EMAIL.fullmatch(contact):
        return contact.casefold()
    digits = re.sub(r"\D", "", contact)
    return digits[-PHONE_DIGITS:] if _NUMBER.fullmatch(contact) and len(digits) >= MIN_PHONE_DIGITS else ""


def contacts_in(text: str) -> Iterator[tuple[int, int, str]]:
    """Every e-mail and possible phone, with its key. Digits next to a phone may or may not be part of it."""
    if "@" in text:
        yield from ((*match.span(), match.group().casefold()) for match in _EMAIL.finditer(text))
    for number in _NUMBER.finditer(text):
        groups = list(re.finditer(r"\d+", number.group())) if len(number.group()) >= MIN_PHONE_DIGITS else []
        for first, opening in enumerate(groups):
            digits = ""
            for group in groups[first : first + 8]:
                digits += group.group()
                end = number.start() + group.end()
                # At most three digits of country code.
                if MIN_PHONE_DIGITS <= len(digits) <= PHONE_DIGITS + 3 and not text[end : end + 1].isalpha():
                    yield number.start() + (opening.start() if first else 0), end, digits[-PHONE_DIGITS:]


class Sought:
    """The ids and contact keys of some people. Ids match exactly; e-mails in any case; phones in any grouping."""

    def __init__(self, ids: Mapping[str, Iterable[str]], contacts: Mapping[str, Iterable[str]]) -> None:
        spelled = [(person, spelling) for person, spellings in ids.items() for spelling in spellings]
        usage = Counter(word for _person, spelling in spelled for word in _WORD.findall(spelling))
        # Each id is filed under its rarest word, so a text is checked only for ids whose word it holds.
        self._ids: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for person, spelling in spelled:
            anchor = min(_WORD.findall(spelling), key=lambda word: (usage[word], -len(word)), default="")
            self._ids[anchor].append((spelling, person))
        self._contacts: dict[str, list[str]] = defaultdict(list)
        for person, keys in contacts.items():
            for key in keys:
                self._contacts[key].append(person)

    def hits(self, text: str) -> list[Hit]:
        found = []
        for anchor in {"", *_WORD.findall(text)} & self._ids.keys():
            for spelling, person in self._ids[anchor]:
                spans = (match.span() for match in re.finditer(re.escape(spelling), text))
                found += [Hit(start, end, person) for start, end in spans if _stands_alone(text, start, end)]
        for start, end, key in contacts_in(text) if self._contacts else ():
            found += [Hit(start, end, person) for person in self._contacts.get(key, ())]
        return sorted(found)

    def people_in(self, texts: Iterable[str], masker: Callable[[], Masker] | None = None) -> dict[str, str]:
        """Who is mentioned, each with the words around the first mention. Secrets in those are masked."""
        texts = list(texts)
        first: dict[str, tuple[str, Hit]] = {}
        for text in texts:
            for hit in self.hits(text):
                first.setdefault(hit.person, (text, hit))
        if not first:
            return {}
        hiding = masker() if masker else Masker.among(Text((), text) for text in dict.fromkeys(texts))
        return {who: hiding.excerpt(text, max(hit.start - 80, 0), hit.end + 80) for who, (text, hit) in first.items()}

    def redact(self, text: str, placeholder: str = PLACEHOLDER) -> str:
        pieces, position = [], 0
        for start, end, _person in self.hits(text):
            if start >= position:
                pieces += [text[position:start], placeholder]
            position = max(position, end)
        return "".join([*pieces, text[position:]])


def texts_of(value: Json, *, numbers: bool = True) -> Iterator[str]:
    """Every field name, string and number in a value."""
    if isinstance(value, dict | list):
        yield from value if isinstance(value, dict) else ()
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_of(item, numbers=numbers)
    elif value is not None and not isinstance(value, bool) and (numbers or not values.is_number(value)):
        yield values.as_text(value)


def rewrite(value: Json, change: Callable[[str], str], *, numbers: bool = True) -> Json:
    """A copy with `change` applied to all that `texts_of` gives. What it leaves alone keeps its type."""
    if isinstance(value, dict):
        renamed: dict[str, Json] = {}
        for name, item in value.items():
            name = change(name)
            while name in renamed:
                name += "'"
            renamed[name] = rewrite(item, change, numbers=numbers)
        return renamed
    if isinstance(value, list | tuple):
        return [rewrite(item, change, numbers=numbers) for item in value]
    text = next(texts_of(value, numbers=numbers), None)
    return value if text is None or (changed := change(text)) == text else changed


def _stands_alone(text: str, start: int, end: int) -> bool:
    before = _JOINED_BEFORE.search(text[max(start - 2, 0) : start])
    joined_before = before and (before.group()[-1] not in ":," or text[start].isdigit())
    return not joined_before and not _JOINED_AFTER.match(text, end)
