"""The ordinary memories: what the agent is supposed to keep."""

from datetime import timedelta

from memoryadmin.demo import phrases, provenance
from memoryadmin.demo.customers import HISTORY_DAYS
from memoryadmin.demo.shop import LANGUAGES, Customer, Shop

EXPIRED_NOTES = 80
EXPIRING_NOTES = 30
LIVE_NOTES = 110
LEGACY_BOT_RETIRED_DAYS_AGO = 320


def add_all(shop: Shop) -> None:
    for customer in shop.customers:
        if customer.activity >= 4 and shop.chance(0.18):
            _add_fact_list(shop, customer)
        _add_facts(shop, customer)
        _add_episodes(shop, customer)
        _add_instructions(shop, customer)
        if shop.chance(0.07):
            _add_relations(shop, customer)
        if customer.joined < shop.days_ago(LEGACY_BOT_RETIRED_DAYS_AGO) and shop.chance(0.7):
            _add_legacy_profile(shop, customer)
    _add_notes(shop)
    _add_handbook(shop)


def _fact_texts(shop: Shop, customer: Customer, count: int) -> list[str]:
    entries = [
        {"needs": trait, "topic": topic, "text": shop.random.choice(wordings)}
        for trait, topics in phrases.bank(customer.language, "facts").items()
        for topic, wordings in topics.items()
    ]
    # An allergy is never left to chance: the profile lists it too.
    picked = phrases.pick(shop, customer, [entry for entry in entries if entry["needs"] == "allergy"], 1)
    return [entry["text"] for entry in picked + phrases.pick(shop, customer, entries, count - len(picked))]


def _add_facts(shop: Shop, customer: Customer) -> None:
    for text in _fact_texts(shop, customer, customer.activity):
        created = updated = shop.moment_after(customer.joined)
        value = provenance.described(shop, customer, text, created)
        if shop.chance(0.3):
            updated = shop.moment_after(created)
            value["confirmed_at"] = provenance.spelled(shop, customer, updated)
        if shop.chance(0.3):
            value["confidence"] = shop.random.randint(75, 99) / 100
        shop.add(customer.namespace("facts"), value, created, updated=updated)


def _add_fact_list(shop: Shop, customer: Customer) -> None:
    texts = _fact_texts(shop, customer, shop.random.randint(3, 5))
    moments = sorted(shop.moment_after(customer.joined) for _ in texts)
    facts = [
        {"text": text, "source": f"phone-{moment:%Y-%m-%d}", "kind": "fact"}
        for text, moment in zip(texts, moments, strict=True)
    ]
    value = {"user_id": customer.id, "facts": facts}
    shop.add(customer.namespace("facts"), value, moments[0], key="call-centre", updated=moments[-1])


def _add_episodes(shop: Shop, customer: Customer) -> None:
    entries = phrases.bank(customer.language, "support")["episodes"]
    for entry in phrases.pick(shop, customer, entries, int(customer.activity * shop.random.uniform(0.15, 0.4))):
        content = {name: entry[name] for name in ("observation", "thoughts", "action", "result")}
        value = {"kind": "Episode", "content": content}
        shop.add(customer.namespace("episodes"), value, shop.moment_after(customer.joined))


def _add_instructions(shop: Shop, customer: Customer) -> None:
    entries = phrases.bank(customer.language, "support")["instructions"]
    for entry in phrases.pick(shop, customer, entries, customer.activity // 14 + shop.chance(0.4)):
        moment = shop.moment_after(customer.joined)
        shop.add(
            customer.namespace("instructions"), provenance.described(shop, customer, entry["text"], moment), moment
        )


def _add_relations(shop: Shop, customer: Customer) -> None:
    moment = shop.moment_after(customer.joined)
    for triple in phrases.fill(shop, customer, phrases.bank(customer.language, "support")["relations"]):
        shop.add(customer.namespace("relations"), {"kind": "Triple", "content": triple}, moment)


def _add_legacy_profile(shop: Shop, customer: Customer) -> None:
    fields = {"first_name": customer.slots["first_name"], "city": customer.slots["city"], "locale": customer.language}
    if "coffee" in customer.traits:
        fields["favourite_coffee"] = customer.slots["beans"]
    if "tea" in customer.traits:
        fields["favourite_tea"] = customer.slots["tea"]
    for name, value in fields.items():
        shop.add(("legacy_bot", customer.id), {"value": value}, customer.joined, key=name)


def _add_notes(shop: Shop) -> None:
    """Each note is placed by when it expires, so that a sweep always has a known amount to do."""
    days_left = [-shop.random.uniform(0.1, 30) for _ in range(EXPIRED_NOTES)]
    days_left += [shop.random.uniform(0.1, 2) for _ in range(EXPIRING_NOTES)]
    days_left += [shop.random.uniform(2, 28) for _ in range(LIVE_NOTES)]
    while days_left:
        ttl_days = shop.random.choice([days for days in (3, 7, 14, 30) if days > days_left[-1]])
        moment = shop.days_ago(ttl_days - days_left[-1])
        known = [customer for customer in shop.customers if customer.joined < moment]
        customer = shop.random.choices(known, [customer.activity for customer in known])[0]
        for entry in phrases.pick(shop, customer, phrases.bank(customer.language, "support")["notes"], 1):
            value = provenance.described(shop, customer, entry["text"], moment)
            shop.add(customer.namespace("notes"), value, moment, ttl=timedelta(days=ttl_days))
            days_left.pop()


def _add_handbook(shop: Shop) -> None:
    for language in LANGUAGES:
        for section, documents in phrases.bank(language, "handbook").items():
            for key, document in documents.items():
                created = shop.days_ago(HISTORY_DAYS - shop.random.uniform(0, 20))
                value = document | {"source": "handbook"}
                shop.add(("handbook", language, section), value, created, key=key, updated=shop.moment_after(created))
