"""Times the rules alone, with no database: what a memory costs the catalog and the scan.

Run from the checkout: python -m benchmarks.rules_speed

Every text is seen once, after a warm-up on other texts, so no cache of sentences can help.
"""

import gc
import json
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from memoryadmin.demo import CONFIG_TOML, compose
from memoryadmin.rules import config, facts, masking, relations, search, values
from memoryadmin.rules.detectors import one_memory, one_person
from memoryadmin.rules.detectors.hits import Row
from memoryadmin.rules.ownership import Ownership, kind_of
from memoryadmin.rules.patterns import Address

DEV = Path(__file__).parent / "labelled" / "dev"
NOW = datetime(2026, 10, 1, tzinfo=UTC)
CONFIG = config.from_toml(CONFIG_TOML)
OWNERSHIP = Ownership(CONFIG)
PER_PERSON = 20
BAD_SHARE = 0.05


class Stored(NamedTuple):
    address: Address
    raw: str


def main() -> None:
    print("| Memories | Count | Catalog, µs | Scan with reading, µs |\n| --- | --- | --- | --- |")
    for name, people in (("One sentence, a source and a date", sentences()), ("The demo shop", shop())):
        warm_up = len(people) * 2 // 3
        measure(people[:warm_up])
        gc.collect()  # or one full collection, rare in a long run, may fall into this short one
        spent, count = measure(people[warm_up:]), sum(map(len, people[warm_up:]))
        catalog = spent["reading"] + spent["entry"]
        scan = spent["reading"] + spent["one memory"] + spent["one person"]
        print(f"| {name} | {count} | {catalog / count * 1e6:.0f} | {scan / count * 1e6:.0f} |")


def sentences() -> list[list[Stored]]:
    """Each distinct ordinary text of the development half, with one in twenty that some rule should flag."""
    random = Random(1)
    entries = [json.loads(line) for file in sorted(DEV.iterdir()) for line in file.read_bytes().splitlines()]
    bad = sorted({entry["text"] for entry in entries if entry.get("labels")})
    plain = {entry.get("text") or entry["a"] for entry in entries if not entry.get("labels") and not entry.get("hard")}
    plain |= {entry["b"] for entry in entries if "b" in entry and entry["label"] != "duplicate"}
    texts = [*sorted(plain), *random.sample(bad, int(len(plain) * BAD_SHARE))]
    random.shuffle(texts)

    def stored(number: int) -> Stored:
        moment = NOW - timedelta(seconds=random.randrange(400 * 86400))
        source = f"{random.choice(['chat', 'email', 'phone'])}-{moment:%Y-%m-%d}"
        value = {"text": texts[number], "source": source, "recorded_at": moment.isoformat()}
        key = str(uuid.UUID(int=random.getrandbits(128), version=4))
        return Stored(Address(f"customers.c-{number // PER_PERSON}.facts", key), values.dumps(value))

    memories = [stored(number) for number in range(len(texts))]
    return [memories[start : start + PER_PERSON] for start in range(0, len(memories), PER_PERSON)]


def shop() -> list[list[Stored]]:
    """With profiles, lists and episodes. Its texts come from templates, and some recur."""
    people: dict[str, list[Stored]] = {}
    for memory in compose.shop(NOW).memories:
        address = Address(".".join(memory.namespace), memory.key)
        people.setdefault("".join(memory.namespace[1:2]), []).append(Stored(address, values.dumps(memory.value)))
    return list(people.values())


def measure(people: list[list[Stored]]) -> dict[str, float]:
    """Processor seconds, by step."""
    spent: dict[str, float] = defaultdict(float)

    def timed(step: str, work: Callable[[Any], Iterable[Any]], given: Any) -> list[Any]:
        started = time.process_time()
        result = list(work(given))
        spent[step] += time.process_time() - started
        return result

    for memories in people:
        rows = timed("reading", _rows, memories)
        timed("entry", _entries, rows)
        timed("one memory", _examined, rows)
        timed("one person", lambda rows: one_person.examine(rows, CONFIG.review, similar=()), rows)
    return spent


def _rows(memories: list[Stored]) -> Iterator[Row]:
    for address, raw in memories:
        value = values.loads(raw)
        fields = OWNERSHIP.fields_of(value)
        layout = OWNERSHIP.of_memory(*address, fields).layout
        kind = kind_of(layout, fields)
        yield Row(address, value, facts.read(address.key, value, layout, kind), kind, layout, NOW)


def _entries(rows: list[Row]) -> Iterator[object]:
    """What the catalog asks of the rules."""
    for row in rows:
        masker = masking.Masker.of(row.address.key, row.value)
        reading, shown = masker.reading(row.reading), masker.value(row.value)
        yield (
            [(fact.provenance.channel, fact.sensitivities) for fact in reading.facts],
            [relations.spelling(edge.object) for edge in relations.edges(shown, row.layout)],
            search.identity(shown, reading, row.layout, CONFIG.people),
            search.indexed_text(masking.masked(row.address.key), shown),
        )


def _examined(rows: list[Row]) -> Iterator[object]:
    """What the scan asks about each memory."""
    for row in rows:
        hits = one_memory.examine(row, CONFIG.review, is_foreign=lambda suspect: False, now=NOW)
        yield row.suspects, row.masker, hits, one_memory.next_look(row, CONFIG.review, now=NOW)


if __name__ == "__main__":
    main()
