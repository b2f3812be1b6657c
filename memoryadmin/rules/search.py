"""What is indexed for a memory or a person, and how a typed query is read."""

import re
import unicodedata
from collections.abc import Iterable

from memoryadmin.rules import facts, letters, values
from memoryadmin.rules.config import Layout, PeopleSection
from memoryadmin.rules.values import Json

# A tsvector holds 1 MB at most.
MAX_INDEXED_CHARACTERS = 100_000
MAX_QUERY_WORDS = 20
MAX_IDENTITY_LENGTH = 200
# A national number without its country code or trunk prefix, so that +7 and 8 agree.
PHONE_DIGITS = 10

_WORD = re.compile(r"[^\W_]+")
_GENERATED = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}|(?=[a-f]*\d)[0-9a-f]{12}")


def fold(text: str) -> str:
    """Done here because PostgreSQL's own lower-casing depends on the database's locale."""
    return unicodedata.normalize("NFKC", text).casefold().replace("ё", "е")


def indexed_text(key: str, value: Json) -> str:
    texts = [values.as_text(leaf) for _path, leaf in values.leaves(value) if leaf and leaf is not True]
    if not is_generated(key):
        texts.insert(0, key)
    return letters.words_of(fold(" ".join(texts)[:MAX_INDEXED_CHARACTERS]))


def text_query(typed: str) -> str:
    """A `to_tsquery` text that wants every word. Longer words match as beginnings too, which helps the stemmer."""
    words = _WORD.findall(fold(typed))[:MAX_QUERY_WORDS]
    return " & ".join(f"{word}:*" if word.isalpha() and len(word) > 3 else word for word in words)


def is_generated(key: str) -> bool:
    """Whether a key is a UUID or a hash, which says nothing to a reader."""
    return bool(_GENERATED.search(key.lower()))


def identity(value: Json, reading: facts.Reading, layout: Layout | None, people: PeopleSection) -> dict[str, str]:
    """The configured name and contact fields that this memory holds."""
    held = {".".join(map(str, fact.field)): fact.text for fact in reading.facts if fact.field}
    if not held and layout and layout.keyed_by_person:
        held = {".".join(map(str, path)): facts.readable(item) for path, item in facts.fields(value)}
    if not held:
        return {}
    # A nested `email` is still a way to find them, but a nested `name` may be their dog's.
    nested = {name.rpartition(".")[2]: text for name, text in held.items()}
    found = {name: held.get(name) for name in people.name_fields}
    found |= {name: held.get(name) or nested.get(name) for name in people.contact_fields}
    return {name: text[:MAX_IDENTITY_LENGTH] for name, text in found.items() if text}


def person_text(texts: Iterable[str]) -> str:
    """A person's id, name and contacts as one text to search in."""
    texts = list(dict.fromkeys(texts))
    digits = [re.sub(r"\D", "", text) for text in texts]
    return fold("\n".join([*texts, *(number for number in digits if len(number) >= 7)]))


def person_queries(typed: str) -> list[list[str]]:
    """Ways to read a query. A person matches when their text holds every piece of one reading."""
    readings = [fold(typed).replace(",", " ").split()[:MAX_QUERY_WORDS]]
    digits = re.sub(r"\D", "", typed)
    if len(digits) >= 7 and re.fullmatch(r"[\d\s()+.-]+", typed):
        readings = [[fold(typed).strip()], [digits[-PHONE_DIGITS:]]]
    return [reading for reading in readings if reading]
