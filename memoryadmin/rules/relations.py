"""The relations that a memory states: triples as LangMem writes them, and configured reference fields."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memoryadmin.rules import facts, lazy, mentions, search, values
from memoryadmin.rules.config import Layout
from memoryadmin.rules.values import Json

MAX_END_LENGTH = 200
# What agents call the person whose memory it is.
SELF = frozenset(
    {"", "user", "the user", "customer", "the customer", "client", "i", "me", "я", "клиент", "клиентка", "пользователь"}
)

_ORDER = lazy.regex(r"\b(order|invoice|ticket|booking|shipment|заказ|сч[её]т|заявк|брон)\w*", re.IGNORECASE)
_COMPANY = lazy.regex(r"\b(inc|ltd|llc|gmbh|corp|plc|ооо|ао|пао|зао|ип)\b", re.IGNORECASE)
_TO_COMPANY = lazy.regex(
    r"works? (at|for)|employ|company|organi[sz]ation|founded|работает (в|на)|работодател|компани", re.I
)
_TO_PERSON = lazy.regex(
    r"married|spouse|wife|husband|partner|friend|colleague|manager|reports to|referr|mother|father|parent|\bson\b|"
    r"daughter|sister|brother|knows|жена|муж|супруг|друг|коллег|руковод|рекоменд|\bмать|отец|сын|дочь|сестр|брат",
    re.IGNORECASE,
)


class Edge(NamedTuple):
    # Empty for the memory's owner.
    subject: str
    predicate: str
    object: str


def edges(value: Json, layout: Layout | None) -> list[Edge]:
    found = list(_triples(value))
    for name in layout.reference_fields if layout else ():
        for held in _at(value, values.field_path(name)):
            found.append(
                Edge("", facts.label(values.field_path(name)).lower().removesuffix(" id"), values.as_text(held))
            )
    return [edge for edge in dict.fromkeys(found) if edge.object.strip()] if found else []


def spelling(end: str) -> str:
    """One spelling for the ways to write the same thing, so that edges meet."""
    return mentions.contact_key(end) or " ".join(re.sub(r"[_\"«»“”]", " ", search.fold(end[:MAX_END_LENGTH])).split())


def full_name(name: str) -> str:
    """The spelling of a name that could tell a person from others. A first name alone cannot."""
    return spelling(name) if len(name.split()) > 1 else ""


def spellings_of_name(name: str) -> set[str]:
    """Russian puts the surname first as often as last."""
    return {full_name(one) for one in (name, " ".join(reversed(name.split())))} - {""}


def kind_of(end: str, predicate: str) -> str:
    """A guess at what an edge's object is: an order, a company, a person, or some other thing."""
    predicate = predicate.replace("_", " ")
    if re.search(r"\d", end) and (_ORDER.search(end) or _ORDER.search(predicate)):
        return "order"
    if _COMPANY.search(end) or _TO_COMPANY.search(predicate):
        return "company"
    return "person" if _TO_PERSON.search(predicate) else "thing"


def _triples(value: Json) -> Iterator[Edge]:
    if facts.is_triple(value):
        yield Edge(value["subject"], value["predicate"], value["object"])
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            if not isinstance(item, str):
                yield from _triples(item)


def _at(value: Json, path: values.Path) -> Iterator[Json]:
    """The strings and numbers at a path, through any lists on the way."""
    if isinstance(value, list):
        for item in value:
            yield from _at(item, path)
    elif path and isinstance(value, dict):
        yield from _at(value.get(path[0]), path[1:])
    elif not path and (isinstance(value, str) or values.is_number(value)):
        yield value
