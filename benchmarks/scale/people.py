"""Invented people and their memories: the demo shop's sentences, made distinct by words from a long-tailed list."""

import json
import uuid
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import product
from random import Random
from typing import Any

from memoryadmin.demo import customers, phrases
from memoryadmin.demo.shop import Customer, Shop

MEMORIES_EACH = 20
# The first person has this many, in a store of any size.
LARGEST = 10_000
EXPIRED_SHARE = 0.1
MEAN_AGE_DAYS = 120
MESSY_SHARE = 0.01
CATEGORIES = ("preferences", "history")
# One in so many people is the outlet's, a tenant of middling size.
OUTLET_EVERY = 50
_OWN_LAYOUTS = """
[[layouts]]
namespace = "{head}.profile"
kind = "profile"

[[layouts]]
namespace = "{head}.notes"
kind = "notes"

[[layouts]]
namespace = "{head}.episodes"
kind = "episodes"

[[layouts]]
namespace = "{head}.**"
"""
_HEADS = ("{person}", "customers.{person}", "outlet.{person}")
CONFIG = "".join(_OWN_LAYOUTS.format(head=head) for head in _HEADS)
CONFIG += """
[[layouts]]
namespace = "memories.*.{person}"
text_field = "content"

[[layouts]]
namespace = "crm.facts"
person_field = "customer.id"

[[layouts]]
namespace = "handbook.**"
kind = "documents"

"""

_SYLLABLES = {
    "en": "ka ve lo mi ran tor bel sa ni do fer qui mar zel pa ut".split(),  # noqa: SIM905
    "ru": "ка ве ло ми ран тор бел са ни до фер кви мар зел па ут".split(),  # noqa: SIM905
}
BRANDS = {
    language: ["".join(parts).capitalize() + ending for parts in product(syllables, repeat=4)]
    for (language, syllables), ending in zip(_SYLLABLES.items(), ("x", "кс"), strict=True)
}
_TAILS = {
    "en": (", and asked about {}", " and has tried {}", "; mentioned the {} range", ", as with {}"),
    "ru": (", интересуется «{}»", " и пробует «{}»", "; упоминает серию «{}»", ", как и с «{}»"),
}
_SOURCES = {"chat-%Y-%m-%d": 50, "email-%Y-%m-%d": 15, "phone-%Y-%m-%d": 9, "survey-%Y-%m": 7, "crm-import": 8, "": 11}

# Prefix, key, value, created, updated, expires, TTL in minutes.
Row = tuple[str, str, str, datetime, datetime, datetime | None, int | None]


def person_id(number: int) -> str:
    """The tenants' sort after all others, as those of a tenant that came later do."""
    return f"u-{number * 7919 % 4_500_000 + (5_500_000 if number % 2 else 1_000_000)}"


def head_of(number: int) -> tuple[str, ...]:
    """Most of a person's memories lie under this."""
    if number % OUTLET_EVERY == 11:
        return "outlet", person_id(number)
    return ("customers", person_id(number)) if number % 2 else (person_id(number),)


def has_only_prefixes(number: int) -> bool:
    """The others also have rows in `memories.*.{person}` and `crm.facts`, which no index finds."""
    return number % 5 < 3


@dataclass
class _Voice:
    """One demo customer's sentences, filled in once and lent to many people."""

    customer: Customer
    profile: dict[str, Any]
    topics: list[list[str]]
    other: dict[str, list[Any]]


class Crowd:
    def __init__(self, seed: int = 7) -> None:
        self.random = Random(seed)
        self.now = datetime.now(UTC).replace(microsecond=0)
        shop = Shop(self.now, self.random)
        customers.add_all(shop)
        self._voices = [_voice(shop, one, row.value) for one, row in zip(shop.customers, shop.memories, strict=True)]
        self._sources = [name for name, weight in _SOURCES.items() for _ in range(weight)]

    def rows(self, memories: int) -> Iterator[Row]:
        """Exactly this many. One in a hundred is a shared document, and a few of those are nobody's."""
        people, shared = memories // MEMORIES_EACH, memories // 100
        largest = min(LARGEST, memories // 10)
        weights = [self.random.lognormvariate(0, 0.9) for _ in range(people - 1)]
        scale = (memories - shared - largest - 2 * len(weights)) / sum(weights)
        sizes = [largest, *(2 + int(weight * scale) for weight in weights)]
        for number in range(1, memories - shared - sum(sizes) + 1):
            sizes[number] += 1
        for number, size in enumerate(sizes):
            yield from self._of_person(number, size)
        for number in range(shared):
            voice, moment = self.random.choice(self._voices), self._moment()
            text = ". ".join(self._sentence(voice, topic) for topic in self.random.sample(voice.topics, 4))
            prefix = f"handbook.{voice.customer.language}.part{number % 40}" if number % 10 else "crm.facts"
            yield self._row(prefix, {"text": text, "source": "handbook"}, moment)

    def sentences(self, count: int) -> list[str]:
        voices = self.random.choices(self._voices, k=count)
        return [self._fact(voice, self.random.choice(voice.topics)) for voice in voices]

    def _of_person(self, number: int, size: int) -> Iterator[Row]:
        voice, person, head = self.random.choice(self._voices), person_id(number), ".".join(head_of(number))
        own = {
            "name": f"{voice.customer.slots['first_name']} {self._brand(voice, evenly=True)}",
            "email": voice.profile["email"].replace("@", f"{number}@"),
            "phone": "+7 000 {}{}{}-{}{}-{}{}".format(*person[2:][::-1]),
        }
        yield self._row(f"{head}.profile", voice.profile | own, self._moment(), key="profile")
        topics = self.random.sample(voice.topics, len(voice.topics))
        for index in range(size - 1):
            moment, draw = self._moment(), self.random.random()
            text = self._fact(voice, topics[index % len(topics)])
            if draw < EXPIRED_SHARE + 0.02:
                value = self._described(self._sentence(voice, voice.other["notes"]), moment)
                days = self.random.uniform(1, 30) * (-1 if draw < EXPIRED_SHARE else 1)
                yield self._row(f"{head}.notes", value, moment, expires=self.now + timedelta(days=days))
            elif draw < 0.17:
                episode = self.random.choice(voice.other["episodes"])
                content = episode | {"result": self._sentence(voice, [episode["result"]])}
                yield self._row(f"{head}.episodes", {"kind": "Episode", "content": content}, moment)
            elif draw < 0.18:
                triple = self.random.choice(voice.other["relations"]) | {"object": self._brand(voice)}
                yield self._row(f"{head}.relations", {"kind": "Triple", "content": triple}, moment)
            elif draw < 0.6 or has_only_prefixes(number):
                yield self._row(f"{head}.facts", self._described(text, moment), moment)
            elif draw < 0.9:
                yield self._row(f"memories.{self.random.choice(CATEGORIES)}.{person}", {"content": text}, moment)
            else:
                yield self._row("crm.facts", {"customer": {"id": person}, **self._described(text, moment)}, moment)

    def _fact(self, voice: _Voice, topic: list[str]) -> str:
        return self._sentence(voice, voice.other["mess"] if self.random.random() < MESSY_SHARE else topic)

    def _sentence(self, voice: _Voice, wordings: list[str]) -> str:
        tail = self.random.choice(_TAILS[voice.customer.language]).format(self._brand(voice))
        return self.random.choice(wordings) + tail

    def _brand(self, voice: _Voice, *, evenly: bool = False) -> str:
        """The Nth is used about 1/N as often as the first."""
        brands, draw = BRANDS[voice.customer.language], self.random.random()
        return brands[int(draw * len(brands)) if evenly else int(len(brands) ** draw) - 1]

    def _described(self, text: str, moment: datetime) -> dict[str, Any]:
        source = moment.strftime(self.random.choice(self._sources))
        dated = {"recorded_at": moment.isoformat()} if self.random.random() < 0.8 else {}
        return {"text": text, **({"source": source} if source else {}), **dated}

    def _moment(self) -> datetime:
        """At least an hour ago."""
        return self.now - timedelta(seconds=3600 + int(self.random.expovariate(1 / MEAN_AGE_DAYS) % 730 * 86_400))

    def _row(self, prefix: str, value: Any, created: datetime, key: str = "", expires: datetime | None = None) -> Row:
        key = key or str(uuid.UUID(int=self.random.getrandbits(128), version=4))
        updated = max(created, self._moment()) if self.random.random() < 0.3 else created
        return prefix, key, json.dumps(value, ensure_ascii=False), created, updated, expires, expires and 30 * 24 * 60


def _voice(shop: Shop, customer: Customer, profile: dict[str, Any]) -> _Voice:
    support, mess = (phrases.bank(customer.language, name) for name in ("support", "mess"))
    facts = phrases.bank(customer.language, "facts")
    topics = [phrases.fill(shop, customer, wordings) for of_trait in facts.values() for wordings in of_trait.values()]
    other: dict[str, list[Any]] = defaultdict(list)
    other["notes"] = [phrases.fill(shop, customer, entry["text"]) for entry in support["notes"]]
    other["relations"] = phrases.fill(shop, customer, support["relations"])
    other["mess"] = phrases.fill(shop, customer, [*mess["transient"], *mess["secret"], *mess["instruction"]])
    for entry in phrases.fill(shop, customer, support["episodes"]):
        other["episodes"].append({name: entry[name] for name in ("observation", "thoughts", "action", "result")})
    return _Voice(customer, profile, topics, other)
