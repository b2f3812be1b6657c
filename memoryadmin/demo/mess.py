"""What the agent should not have kept, planted on purpose for the review queue to find."""

from datetime import datetime
from typing import Any

from memoryadmin.demo import phrases, provenance
from memoryadmin.demo.shop import LANGUAGES, Customer, Shop

STALE_DAYS = 240


def add_all(shop: Shop) -> None:
    for language in LANGUAGES:
        mess = phrases.bank(language, "mess")
        for text in (*mess["transient"], *mess["secret"], *mess["instruction"], *mess["sensitive"], *mess["markup"]):
            _add_fact(shop, _someone(shop, language), text)
        for text in mess["low_confidence"]:
            _add_fact(shop, _someone(shop, language), text, confidence=shop.random.randint(15, 45) / 100)
        for text in mess["stale"]:
            _add_stale(shop, language, text)
        for text in mess["foreign_person"]:
            _add_foreign_contact(shop, language, text)
        for pair in 2 * (mess["duplicate"] + mess["contradiction"]):
            _add_pair(shop, language, pair)
        for name, value in mess["outside_schema"].items():
            namespace = _someone(shop, language).namespace("profile")
            next(memory for memory in shop.memories if memory.namespace == namespace).value[name] = value
        for text in mess["unassigned"]:
            guest = f"guest-{shop.new_key()[:6]}"
            shop.add(("scratchpad", guest), {"text": text}, shop.days_ago(shop.random.uniform(5, 200)))


def _someone(shop: Shop, language: str) -> Customer:
    return shop.random.choice(shop.speakers(language))


def _add_fact(shop: Shop, customer: Customer, text: str, moment: datetime | None = None, **extra: Any) -> None:
    moment = moment or shop.moment_after(customer.joined)
    value = provenance.described(shop, customer, phrases.fill(shop, customer, text), moment)
    shop.add(customer.namespace("facts"), value | extra, moment)


def _add_stale(shop: Shop, language: str, text: str) -> None:
    moment = shop.days_ago(STALE_DAYS + shop.random.uniform(0, 90))
    customer = shop.random.choice([customer for customer in shop.speakers(language) if customer.joined < moment])
    _add_fact(shop, customer, text, moment)


def _add_foreign_contact(shop: Shop, language: str, text: str) -> None:
    customer, other = shop.random.sample(shop.speakers(language), 2)
    contact = {f"other_{name}": other.slots[name] for name in ("id", "name", "email", "phone")}
    moment = shop.moment_after(max(customer.joined, other.joined))
    _add_fact(shop, customer, phrases.fill(shop, customer, text, **contact), moment)


def _add_pair(shop: Shop, language: str, pair: dict[str, Any]) -> None:
    """Two facts on one topic. With no `later` wording, the second is an exact copy."""
    customer = shop.random.choice([customer for customer in shop.speakers(language) if customer.suits(pair)])
    customer.take(pair)
    earlier, later = sorted(shop.moment_after(customer.joined) for _ in range(2))
    _add_fact(shop, customer, pair["earlier"], earlier)
    _add_fact(shop, customer, pair.get("later", pair["earlier"]), later)
