"""The catalog's first build, scans, exports and disk."""

import os
import random
from pathlib import Path

from django.utils import timezone
from langgraph.store.postgres import PostgresStore

from benchmarks import secrets_speed
from benchmarks.scale import browsing, measuring, people
from benchmarks.scale.measuring import Bench, apart, duration, say
from memoryadmin import helper_process
from memoryadmin.services import export, export_store, indexes, scan, side_by_side, sync
from memoryadmin.services.access import COMMAND_LINE

CHANGED = 1000
TEXTS = 3000
WORKER_PEOPLE = 4000
# Past this many rows the baseline is run on this many, and multiplied. That flatters it, as its indexes stay small.
BASELINE_ROWS = 1_000_000
# The same table and indexes, filled with what SQL can tell: no secrets masked, no lists of facts, no people.
PLAIN_BUILD = """
    INSERT INTO plain_catalog (id, person, candidates, prefix, key, status, kind, sources, channels, created_at,
        updated_at, known_since, undated, sensitive, terms, label, spellings, content_hash, rules)
    SELECT row_number() OVER (), coalesce(value #>> '{customer,id}', substring(prefix FROM 'u-[0-9]+'), ''), '{}',
           prefix, key, 'owned', split_part(prefix, '.', -1), ARRAY[coalesce(value ->> 'source', '')],
           ARRAY[split_part(coalesce(value ->> 'source', ''), '-', 1)], created_at, updated_at,
           coalesce((value ->> 'recorded_at')::timestamptz, created_at), NOT value ? 'recorded_at', false,
           strip(jsonb_to_tsvector('russian', value, '["string", "numeric"]')), '', '{}',
           left(encode(sha256(convert_to(value::text, 'UTF8')), 'hex'), 32), 1
    FROM (SELECT * FROM store LIMIT %s) s
"""
THEIR_MEMORIES_ARE_DUE = """
    INSERT INTO memoryadmin_memoryscan (entry_id, due) SELECT id, 'epoch' FROM memoryadmin_catalogentry
    WHERE person = ANY(ARRAY(SELECT person FROM memoryadmin_person WHERE id <= %s))
    ON CONFLICT (entry_id) DO UPDATE SET due = 'epoch'
"""
DISK = """
    SELECT relnamespace::regnamespace::text, relname, pg_total_relation_size(oid) FROM pg_class
    WHERE relkind = 'r' AND relnamespace::regnamespace::text IN ('public', 'memoryadmin')
"""


def build(bench: Bench) -> None:
    rows = min(bench.memories, BASELINE_ROWS)
    bench.sql("CREATE TABLE plain_catalog (LIKE memoryadmin_catalogentry INCLUDING INDEXES)")
    plain = measuring.timed(lambda: bench.sql(PLAIN_BUILD, rows)) * bench.memories / rows
    bench.sql("DROP TABLE plain_catalog")
    with browsing.browsed_meanwhile("the first build"):
        ran = apart(_sync)
    assert ran.result == bench.memories, "The catalog was built already. Use a new --home."
    name = "plain SQL" if rows == bench.memories else f"plain SQL, from {rows:,} rows"
    measuring.within("First catalog build", ran.seconds, name, plain, times=2)
    measuring.memory("first build", ran.megabytes)


def full_scan(bench: Bench) -> None:
    [(memories,)] = bench.sql("SELECT count(*) FROM memoryadmin_catalogentry")
    with measuring.agent_at_work(bench, "a scan on every core"):
        ran = apart(_scan)
    assert ran.result >= memories, "The store was scanned already. Use a new --home."
    measuring.under(f"Full scan of {memories:,}, all rules", ran.seconds, 180 * memories / 1_000_000)
    measuring.memory("full scan", ran.megabytes)


def worker_scan(bench: Bench) -> None:
    """A worker scans in one process. This also gives a large store some findings without a full scan."""
    due = due_again(bench)
    with measuring.agent_at_work(bench, "a worker's scan"):
        ran = apart(scan_as_a_worker, due)
    assert ran.result, "Nothing was scanned."
    measuring.memory("a worker's scan", ran.megabytes)


def due_again(bench: Bench) -> scan.Part:
    # Until the parts have been asked for once, a part is passed over.
    scan.parts()
    bench.sql(scan.PEOPLE_ARE_DUE.replace("%(first)s", "1").replace("%(last)s", "%s"), WORKER_PEOPLE)
    bench.sql(THEIR_MEMORIES_ARE_DUE, WORKER_PEOPLE)
    return scan.Part(True, 1, WORKER_PEOPLE)


def scan_as_a_worker(part: scan.Part) -> int:
    os.nice(helper_process.NICENESS)
    return scan.scan_part(part).memories


def rescan(bench: Bench) -> None:
    # In a kept database, an earlier sweep has left many people to scan.
    scan.scan()
    for indexed in (False, True):
        indexes.switch(COMMAND_LINE, on=indexed)
        with PostgresStore.from_conn_string(bench.url) as store:
            for number, text in enumerate(people.Crowd(seed=indexed).sentences(CHANGED)):
                store.put(
                    (*people.head_of(random.randrange(1, bench.people)), "facts"), f"new-{number}", {"text": text}
                )
        found, scanned = measuring.timed(sync.sync_recent), measuring.timed(scan.scan)
        how = "with the optional indexes" if indexed else "no index"
        say(f"After {CHANGED:,} writes, {how}", f"sync {duration(found)}, rescan {duration(scanned)}")
        say(
            f"After no writes, {how}",
            f"sync {duration(measuring.timed(sync.sync_recent))}, rescan {duration(measuring.timed(scan.scan))}",
        )
    indexes.switch(COMMAND_LINE, on=False)
    say("Comparing every row with the catalog", duration(measuring.timed(lambda: sync.sync(thorough=False))))


def secrets(bench: Bench) -> None:
    try:
        ours, theirs = secrets_speed.measure(people.Crowd().sentences(TEXTS))
    except ImportError:
        measuring.note("Presidio is not installed. See benchmarks/requirements.txt.")
        return
    measuring.faster(f"Secrets in {TEXTS:,} sentences", ours, "Presidio's patterns", theirs, times=3)


def exports(bench: Bench) -> None:
    for work, function in (("export of the store", _export_store), ("export of the largest person", _export_person)):
        ran = apart(function)
        measuring.memory(f"{work} ({duration(ran.seconds)})", ran.megabytes)


def disk(bench: Bench) -> None:
    sizes = bench.sql(DISK)
    ours = sum(size for schema, _name, size in sizes if schema == "memoryadmin")
    store = sum(size for _schema, name, size in sizes if name == "store")
    [(findings,)] = bench.sql("SELECT count(*) FROM memoryadmin_finding")
    say(
        f"Disk, with {findings:,} findings",
        f"{ours / 1e6:,.0f} MB",
        f"`store`: {store / 1e6:,.0f} MB",
        f"{ours / store:.2f}x",
    )


def _sync() -> int:
    return sync.sync(processes=side_by_side.usual_processes()).indexed


def _scan() -> int:
    return scan.scan_side_by_side(processes=side_by_side.usual_processes()).memories


def _export_store() -> None:
    with Path(os.devnull).open("wb") as nowhere:
        nowhere.writelines(export_store.export(COMMAND_LINE, ""))


def _export_person() -> int:
    return len(export.export(COMMAND_LINE, [people.person_id(0)], now=timezone.now()).text)
