"""How much `GovernedStore` slows the agent's `put`, on a private PostgreSQL of its own.

Run from the checkout: python -m benchmarks.guard [PUTS]

Bare and governed rounds alternate. No row is written twice in a round.
Facts and long texts are new rows; a profile changes in one field, and a list in one item.
"""

import itertools
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any
from uuid import uuid4

import psycopg
from langgraph.store.base import BaseStore
from langgraph.store.postgres import PostgresStore
from psycopg.rows import dict_row

from benchmarks.scratch import database
from memoryadmin.agent import GovernedStore

ROUNDS = 15
LAYOUTS = """
[[layouts]]
namespace = "{person}.profile"
kind = "profile"

[layouts.schema.properties]
name = { type = "string" }
city = { type = "string", maxLength = 100 }
language = { enum = ["en", "ru"] }
orders = { type = "integer" }

[[layouts]]
namespace = "{person}.**"
"""

Write = tuple[str, str, dict[str, Any]]
# Each person has numbers of their own, so that no cached verdict serves two people.
NUMBERS_EACH = 100


def _fact(number: int) -> Write:
    return "facts", str(uuid4()), {"text": f"Wants parcels left with the neighbour at {number}", "source": "chat"}


def _profile(number: int) -> Write:
    return "profile", "profile", {"name": "Ann Lee", "city": "Leeds", "language": "en", "orders": number}


def _list(number: int) -> Write:
    return "facts", "all", {"facts": [f"Has ordered the item {n} before" for n in range(number, number + 10)]}


def _long(number: int) -> Write:
    return "facts", str(uuid4()), {"text": f"Asked where the parcel {number} was, and we found it in Leeds. " * 16}


SHAPES = {"A fact": _fact, "A profile with a schema": _profile, "A list of ten facts": _list, "1 KB of text": _long}


def main(puts: int) -> None:
    with database(LAYOUTS) as url, psycopg.connect(url, autocommit=True, row_factory=dict_row) as connection:
        bare = PostgresStore(connection)
        governed = GovernedStore(bare)
        print("| Value | `synchronous_commit` | Bare `put` | Governed | With its records |\n|---|---|---|---|---|")
        for (name, shape), durable in itertools.product(SHAPES.items(), ("on", "off")):
            connection.execute(f"SET synchronous_commit = {durable}")
            crowds = {bare: uuid4().hex[:8], governed: uuid4().hex[:8]}
            _warm_up, *rounds = (
                [_seconds_a_put(store, shape, crowd, puts, turn) for store, crowd in crowds.items()]
                for turn in range(ROUNDS + 1)
            )
            plain, waited, in_all = zip(*((one[0], *other) for one, other in rounds), strict=True)
            cells = [f"{statistics.median(plain) * 1000:.2f} ms"]
            for times in (waited, in_all):
                ratio = statistics.median(one / other for one, other in zip(times, plain, strict=True))
                cells.append(f"{statistics.median(times) * 1000:.2f} ms, {ratio:.2f}×")
            print(f"| {name} | {durable} | {' | '.join(cells)} |", flush=True)


def _seconds_a_put(
    store: BaseStore, shape: Callable[[int], Write], crowd: str, puts: int, turn: int
) -> tuple[float, float]:
    """Until the last `put` returns, and until the records have been committed too."""
    writes = [(f"{crowd}-{number}", *shape(number * NUMBERS_EACH + turn)) for number in range(puts)]
    started = time.perf_counter()
    for person, label, key, value in writes:
        store.put((person, label), key, value)
    waited = time.perf_counter() - started
    if isinstance(store, GovernedStore) and not store.flush():
        raise SystemExit("The bookkeeping did not arrive.")
    return waited / puts, (time.perf_counter() - started) / puts


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
