"""The phrase banks in data/, and their small template language.

`{city}` is one of the customer's slots, `{red|green}` is a random choice, and `[his|her]` follows the
customer's gender. An entry may name the trait that it `needs` and the `topic` that it uses up.
"""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from memoryadmin.demo.shop import Customer, Shop

_GENDERED = re.compile(r"\[([^\[\]|]*)\|([^\[\]|]*)\]")
_BRACED = re.compile(r"\{([^{}]+)\}")


@cache
def bank(language: str, name: str) -> dict[str, Any]:
    return tomllib.loads(files("memoryadmin.demo").joinpath(f"data/{language}/{name}.toml").read_text(encoding="utf-8"))


def fill(shop: Shop, customer: Customer, template: Any, **extra: str) -> Any:
    """A text, or a list or table of texts, made about one customer. All its parts name the same `{order}`."""
    slots = customer.slots | {"order": str(shop.random.randrange(40000, 90000))} | extra

    def replace(match: re.Match[str]) -> str:
        return shop.random.choice(match[1].split("|")) if "|" in match[1] else slots[match[1]]

    def walk(part: Any) -> Any:
        if isinstance(part, dict):
            return {name: walk(inner) for name, inner in part.items()}
        if isinstance(part, list):
            return [walk(inner) for inner in part]
        if isinstance(part, str):
            return _BRACED.sub(replace, _GENDERED.sub(r"\2" if customer.female else r"\1", part))
        return part

    return walk(template)


def pick(shop: Shop, customer: Customer, entries: list[dict[str, Any]], count: int) -> list[dict[str, Any]]:
    """Up to `count` different entries that suit the customer, filled in."""
    picked: list[dict[str, Any]] = []
    for entry in shop.random.sample(entries, len(entries)):
        if len(picked) < count and customer.suits(entry):
            customer.take(entry)
            picked.append(fill(shop, customer, entry))
    return picked
