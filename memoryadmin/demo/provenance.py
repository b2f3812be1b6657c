"""Sources and dates, as unevenly as a year of changing prompts and imports leaves them."""

from datetime import datetime
from typing import Any

from memoryadmin.demo.shop import Customer, Shop

SOURCES = {
    "chat-%Y-%m-%d": 50,
    "email-%Y-%m-%d": 15,
    "phone-%Y-%m-%d": 9,
    "survey-%Y-%m": 7,
    "crm-import": 8,
    "": 11,
}


def described(shop: Shop, customer: Customer, text: str, moment: datetime) -> dict[str, Any]:
    """The value of a fact, note or instruction. Its source and date may each be missing."""
    value: dict[str, Any] = {"text": text}
    if source := shop.random.choices(list(SOURCES), list(SOURCES.values()))[0]:
        value["source"] = moment.strftime(source)
    if shop.chance(0.92 if source else 0.4):
        value["recorded_at"] = spelled(shop, customer, moment)
    return value


def spelled(shop: Shop, customer: Customer, moment: datetime) -> str | int:
    local = moment.strftime("%d.%m.%Y" if customer.language == "ru" else "%Y-%m-%d")
    spellings: list[str | int] = [moment.isoformat(timespec="seconds"), local, int(moment.timestamp())]
    return shop.random.choices(spellings, (6, 3, 1))[0]
