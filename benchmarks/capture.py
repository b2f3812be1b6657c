"""How much the capture trigger slows the agent's `put`, on a private PostgreSQL of its own.

Run from the checkout: python -m benchmarks.capture [PUTS]

Rounds with and without the trigger alternate, and nothing drains the inbox meanwhile.
"""

import statistics
import sys
import time

import psycopg
from langgraph.store.postgres import PostgresStore
from psycopg.rows import dict_row

from benchmarks.scratch import database

ROUNDS = 15


def main(puts: int) -> None:
    with database() as url, psycopg.connect(url, autocommit=True, row_factory=dict_row) as connection:
        from memoryadmin.services import capture
        from memoryadmin.services.access import COMMAND_LINE

        store = PostgresStore(connection)
        print("| Commits | Bare `put` | With capture | Ratio |\n|---|---|---|---|")
        for durable in ("on", "off"):
            connection.execute(f"SET synchronous_commit = {durable}")
            bare, captured = [], []
            for number in range(ROUNDS):
                capture.switch_off(COMMAND_LINE)
                bare.append(_seconds_a_put(store, f"bare-{durable}-{number}", puts))
                capture.switch_on(COMMAND_LINE)
                captured.append(_seconds_a_put(store, f"captured-{durable}-{number}", puts))
            ratio = statistics.median(one / other for one, other in zip(captured, bare, strict=True))
            medians = " | ".join(f"{statistics.median(times) * 1000:.2f} ms" for times in (bare, captured))
            print(f"| `synchronous_commit = {durable}` | {medians} | {ratio:.2f} |")


def _seconds_a_put(store: PostgresStore, person: str, puts: int) -> float:
    """Half are new memories, and half overwrite them."""
    started = time.perf_counter()
    for number in range(puts):
        store.put(
            (person, "facts"), f"k{number // 2}", {"text": f"Prefers delivery after {number} pm", "source": "chat"}
        )
    return (time.perf_counter() - started) / puts


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 400)
