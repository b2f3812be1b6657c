"""Times the rules alone, with no database: what a memory costs the catalog and the scan.

Run from the checkout: python -m benchmarks.rules_speed

Every text is seen once, after a warm-up on other texts, so no cache of whole texts can help.
"""

import json
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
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
        half = len(people) // 2
        measure(people[:half])
        spent, count = measure(people[half:]), sum(map(len, people[half:]))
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


def measure(people: list[list[Stored]]) -> Counter[str]:
    """Processor seconds, by step."""
    spent: Any = Counter()

    def timed(step: str, work: Callable[..., Any], given: Any) -> list[Any]:
        started = time.process_time()
        result = list(work(given))
        spent[step] += time.process_time() - started
        return result

    for memories in people:
        read = timed("reading", _read, memories)
        timed("entry", _entries, read)
        rows = timed("one memory", _examined, read)
        timed("one person", lambda rows: one_person.examine(rows, CONFIG.review, similar=()), rows)
    return spent


def _read(memories: list[Stored]) -> Iterator[tuple[Row, masking.Masker]]:
    for address, raw in memories:
        value = values.loads(raw)
        fields = OWNERSHIP.fields_of(value)
        layout = OWNERSHIP.of_memory(*address, fields).layout
        kind = kind_of(layout, fields)
        row = Row(address, value, facts.read(address.key, value, layout, kind), kind, layout, NOW)
        yield row, masking.Masker.of(address.key, value)


def _entries(read: list[tuple[Row, masking.Masker]]) -> Iterator[object]:
    """The calls of `services/catalog.py`."""
    for row, masker in read:
        reading, shown = masker.reading(row.reading), masker.value(row.value)
        yield (
            [(fact.provenance.channel, fact.sensitivities) for fact in reading.facts],
            [relations.spelling(edge.object) for edge in relations.edges(shown, row.layout)],
            search.identity(shown, reading, row.layout, CONFIG.people),
            search.indexed_text(masking.masked(row.address.key), shown),
        )


def _examined(read: list[tuple[Row, masking.Masker]]) -> Iterator[Row]:
    """The calls of `services/scan.py`."""
    for row, _masker in read:
        [suspect for _path, _number, suspect in row.suspects]
        one_memory.examine(row, CONFIG.review, is_foreign=lambda suspect: False, now=NOW)
        one_memory.next_look(row, CONFIG.review, now=NOW)
        yield row


if __name__ == "__main__":
    main()
