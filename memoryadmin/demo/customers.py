"""Invented customers and their profiles. Their e-mail domains and phone ranges are reserved, and reach nobody."""

from typing import Any

from memoryadmin.demo import SHOWCASE, phrases
from memoryadmin.demo.shop import LANGUAGES, Customer, Shop

HISTORY_DAYS = 425
# The short ids are the beginnings of longer ones, which a careless match by prefix would confuse.
IDS = ("c-10", "c-11", "c-104", "c-105", "c-110", "c-118", *(f"c-{number}" for number in range(1001, 1195)))
REGULARS = ("c-104", "c-105", "c-1003", "c-1008", "c-1016", "c-1021")
INTERESTS = ("coffee", "tea", "kitchen")

_LATIN = str.maketrans(
    dict(zip("абвгдеёзийклмнопрстуфыэ", "abvgdeeziyklmnoprstufye", strict=True))
    | {"ж": "zh", "х": "kh", "ц": "ts", "ч": "ch", "ш": "sh", "щ": "shch", "ю": "yu", "я": "ya", "ь": "", "'": ""}
)


def add_all(shop: Shop) -> None:
    names = {language: _names(shop, language) for language in LANGUAGES}
    for position, person in enumerate(IDS):
        if person not in SHOWCASE:
            language = LANGUAGES[position % 2]
            customer = _invent(shop, person, position, language, *names[language].pop())
            shop.customers.append(customer)
            updated = shop.moment_after(customer.joined) if shop.chance(0.6) else None
            profile = _profile(shop, customer)
            shop.add(customer.namespace("profile"), profile, customer.joined, key="profile", updated=updated)


def _names(shop: Shop, language: str) -> list[tuple[str, str, bool]]:
    people = phrases.bank(language, "people")
    names = [
        (first, surname + (people["feminine_ending"] if female else ""), female)
        for female in (False, True)
        for first in people["women" if female else "men"]
        for surname in people["surnames"]
    ]
    return shop.random.sample(names, len(IDS))


def _invent(shop: Shop, person: str, position: int, language: str, first: str, last: str, female: bool) -> Customer:
    people = phrases.bank(language, "people")
    city = shop.random.choice(people["cities"])
    other_city = shop.random.choice([other for other in people["cities"] if other is not city])
    slots = {name: shop.random.choice(choices) for name, choices in people["slots"].items()}
    slots |= {f"city{form}": city[f"name{form}"] for form in people["city_forms"]}
    slots |= {f"other_city{form}": other_city[f"name{form}"] for form in people["city_forms"]}
    slots |= {
        "id": person,
        "first_name": first,
        "name": f"{first} {last}",
        "email": _email(shop, first, last),
        "phone": city["phone"].format(serial=position // 2, any=shop.random.randrange(100, 1000)),
    }
    # Ids rise with time, and the shop gains customers faster as it grows.
    days = 2 + (HISTORY_DAYS - 3) * (1 - (position / len(IDS)) ** 0.75) + shop.random.random()
    regular = person in REGULARS
    interests = INTERESTS if regular else shop.random.sample(INTERESTS, shop.random.choice((1, 2, 2, 3)))
    traits = ["general", *interests, "courier" if regular or shop.chance(0.65) else "pickup"]
    if shop.chance(0.2):
        traits.append("allergy")
    usual = min(28, 1 + round(shop.random.lognormvariate(1.6, 0.7) * (0.5 + days / HISTORY_DAYS)))
    activity = shop.random.randint(40, 50) if regular else usual
    return Customer(person, language, female, shop.days_ago(days), activity, traits, slots)


def _email(shop: Shop, first: str, last: str) -> str:
    first, last = (name.lower().translate(_LATIN) for name in (first, last))
    mailbox = shop.random.choice((f"{first}.{last}", f"{first}_{last}", f"{last}.{first}", f"{first}{last}"))
    return f"{mailbox}@example.{shop.random.choice(('com', 'org', 'net'))}"


def _profile(shop: Shop, customer: Customer) -> dict[str, Any]:
    delivery = {"method": "pickup"}
    if "courier" in customer.traits:
        template = phrases.bank(customer.language, "people")["address"]
        house, flat = (str(shop.random.randint(2, 90)) for _ in range(2))
        delivery = {"method": "courier", "address": phrases.fill(shop, customer, template, house=house, flat=flat)}
    points = 10 * shop.random.randint(customer.activity * 5, customer.activity * 12)
    return {
        **{name: customer.slots[name] for name in ("name", "email", "phone", "city")},
        "language": customer.language,
        "delivery": delivery,
        "allergies": [customer.slots["allergen"]] if "allergy" in customer.traits else [],
        "loyalty_tier": "gold" if points >= 2000 else "silver" if points >= 800 else "basic",
        "loyalty_points": points,
        "newsletter": shop.chance(0.55),
    }
