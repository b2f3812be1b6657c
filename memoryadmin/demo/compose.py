"""Puts the sample data together, without touching a database."""

from datetime import UTC, datetime
from random import Random

from memoryadmin.demo import conversations, customers, memories, mess, showcase
from memoryadmin.demo.shop import Shop

RANDOM_SEED = 1042


def shop(now: datetime) -> Shop:
    shop = Shop(now.astimezone(UTC), Random(RANDOM_SEED))
    showcase.add_all(shop)
    customers.add_all(shop)
    # The mess and the conversations take their topics first; the ordinary facts use those that are left.
    mess.add_all(shop)
    conversations.add_all(shop)
    memories.add_all(shop)
    return shop
