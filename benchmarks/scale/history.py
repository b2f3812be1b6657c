"""The same work after years of use: a recorded write of each memory, and many closed erasures."""

import statistics
from functools import partial

from django.db import transaction
from django.utils import timezone
from langgraph.store.postgres import PostgresStore

from benchmarks.scale import browsing, deleting, measuring, people
from benchmarks.scale.measuring import Bench, duration, say
from memoryadmin.models import LedgerEntry, Outcome, Request
from memoryadmin.rules import config
from memoryadmin.services import audit, capture, captured, configure, requests, upkeep
from memoryadmin.services.access import COMMAND_LINE
from memoryadmin.services.attachment import attach
from memoryadmin.store import many_rows

AT_MOST = 1_000_000
WRITES = 1000
PAST_ERASURES = 50_000
PAGES = ("/", "/requests/", "a person", "a person's timeline", "a memory")
CHANGED_LAYOUTS = {
    "another kind": people.CONFIG.replace('kind = "notes"', 'kind = "facts"'),
    "one more layout": f'{people.CONFIG}[[layouts]]\nnamespace = "orders.{{person}}"',
    "new owners for two fifths": people.CONFIG.replace("customers.{person}", "customers.u-{person}"),
}
# As the trigger's inbox would have been filed, but in SQL for speed.
FILL = """
    WITH written AS MATERIALIZED (
        SELECT c.person, prefix, key, s.value, c.content_hash, s.created_at, s.updated_at
        FROM (SELECT * FROM memoryadmin_catalogentry LIMIT %s) c JOIN store s USING (prefix, key) ORDER BY s.updated_at
    ), sighted AS (
        INSERT INTO memoryadmin_sighting (person, candidates, prefix, key, fingerprint, source, thread_id, at)
        SELECT person, '{}', prefix, key, content_hash, '', '', updated_at FROM written
    )
    INSERT INTO memoryadmin_revision (person, candidates, prefix, key, action, account, at, reason, summary, source,
        after, undone, conversations, displaced, alert, alert_seen)
    SELECT person, '{}', prefix, key, 'agent.added', 'the agent', updated_at, '', coalesce(value ->> 'text', ''), '',
           jsonb_build_object('raw', value::text, 'created_at', created_at, 'updated_at', updated_at,
                              'expires_at', NULL, 'ttl_minutes', NULL),
           false, '{}', '', '', false
    FROM written
"""


def history(bench: Bench) -> None:
    bench.sql(FILL, AT_MOST)
    _record_past_erasures()
    capture.switch_on(COMMAND_LINE)
    try:
        bench.settle()
        _measure(bench)
    finally:
        bench.sql("TRUNCATE memoryadmin_revision, memoryadmin_sighting")
        capture.switch_off(COMMAND_LINE)


def _record_past_erasures() -> None:
    privacy, now = attach().config.privacy, timezone.now()
    past = [requests.draft(COMMAND_LINE, [f"gone-{n}"], requests.Details(), privacy) for n in range(PAST_ERASURES)]
    for request in past:
        request.state, request.outcome, request.closed_at = Request.State.CLOSED, Outcome.ERASED, now
    many_rows.insert(past)
    many_rows.insert([LedgerEntry(people=[audit.person_hash(request.person)], at=now) for request in past])
    upkeep.notification_chores()


def _save_layouts() -> None:
    """Each change is rolled back. Our other writers wait for as long as it takes."""
    for change, toml in CHANGED_LAYOUTS.items():
        with transaction.atomic():
            seconds = measuring.timed(partial(configure.save, COMMAND_LINE, config.from_toml(toml)))
            transaction.set_rollback(True)
        say(f"Saving layouts, with history: {change}", duration(seconds))


def _measure(bench: Bench) -> None:
    # In a small store the earlier stages have erased most of the others.
    paths = browsing.paths(bench, among=0.1)
    browsing.measure_pages({f"{name}, with history": paths[name] for name in PAGES})
    with PostgresStore.from_conn_string(bench.url) as store:
        for number, text in enumerate(people.Crowd().sentences(WRITES)):
            store.put((*people.head_of(number % bench.people), "facts"), f"captured-{number}", {"text": text})
    say(f"Filing {WRITES:,} captured writes", duration(measuring.timed(captured.drain)))
    _save_layouts()
    ids = list(map(people.person_id, deleting.still_there(bench, min(deleting.MANY, bench.people // 10) + 3)))
    alone = [measuring.timed(partial(deleting.erased, [ids.pop()])) for _run in range(3)]
    say("Erasing one person, with history", duration(statistics.median(alone)))
    say(f"Erasing {len(ids):,} people, with history", duration(measuring.apart(deleting.erased, ids).seconds))
