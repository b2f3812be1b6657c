"""Two customers whose memories are written out one by one, to be the first pages that a visitor opens."""

from datetime import datetime, timedelta

from memoryadmin.demo import SHOWCASE, conversations, phrases
from memoryadmin.demo.shop import LANGUAGES, Customer, Shop


def add_all(shop: Shop) -> None:
    for person, language in zip(SHOWCASE, LANGUAGES, strict=True):
        story = phrases.bank(language, "showcase")
        joined = shop.days_ago(story["joined_days_ago"])
        # Not added to the shop's customers, so that nothing generated is ever said about them.
        customer = Customer(person, language, story["female"], joined, activity=0, traits=[], slots={"id": person})
        for entry in story["memories"]:
            created = shop.days_ago(entry["days_ago"])
            updated = shop.days_ago(entry.get("updated_days_ago", entry["days_ago"]))
            value = phrases.fill(shop, customer, entry["value"], **_dates(created, updated))
            ttl = timedelta(days=entry["ttl_days"]) if "ttl_days" in entry else None
            shop.add(customer.namespace(entry["in"]), value, created, key=entry.get("key"), updated=updated, ttl=ttl)
        for script in story["conversations"]:
            conversation = conversations.begin(shop, customer, script["channel"], shop.days_ago(script["days_ago"]))
            for line in script["turns"]:
                conversations.add_turn(shop, conversation, customer, line)


def _dates(created: datetime, updated: datetime) -> dict[str, str]:
    return {
        "day": f"{created:%Y-%m-%d}",
        "dotted_day": f"{created:%d.%m.%Y}",
        "time": created.isoformat(timespec="seconds"),
        "updated_day": f"{updated:%Y-%m-%d}",
    }
