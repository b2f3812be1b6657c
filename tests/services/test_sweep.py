from datetime import timedelta

import pytest
from django.db import transaction

from memoryadmin.models import AuditEntry, CatalogEntry, Person
from memoryadmin.services import sweep
from memoryadmin.store import database
from tests.support.staff import ADMIN, configure


@pytest.fixture(autouse=True)
def expired(agent, monkeypatch):
    monkeypatch.setattr(sweep, "BATCH", 2)
    monkeypatch.setattr(sweep, "MIN_GROWTH", 1)
    monkeypatch.setattr(sweep, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(sweep, "BATCH_SECONDS", 0)
    for number in range(5):
        agent.put("u.notes", f"old{number}", "Away")
    agent.put("v.notes", "later", "Away", ttl=60)
    agent.put("v.facts", "lasting", "Tea")
    agent.expire("old%")
    configure()


def keys(agent):
    return {key for _prefix, key in agent.addresses()}


def test_expired_rows_go_in_audited_batches(agent):
    seen = []
    run = sweep.run(sweep.start(ADMIN).pk, lambda run: seen.append(run.deleted))
    assert (run.state, run.expected, seen) == ("done", 5, [0, 2, 4, 5])
    assert keys(agent) == set(CatalogEntry.objects.values_list("key", flat=True)) == {"later", "lasting"}
    assert [row.person for row in Person.objects.all()] == ["v"]
    assert sum(entry.counts["memories"] for entry in AuditEntry.objects.filter(action="sweep.deleted")) == 5


def test_quick_batches_grow_up_to_a_limit_and_a_slow_one_takes_that_back(agent, monkeypatch):
    for number in range(5, 25):
        agent.put("u.notes", f"old{number}", "Away")
    agent.expire("old%")
    seen = []

    def note(run):
        seen.append(run.deleted)
        monkeypatch.setattr(sweep, "BATCH_SECONDS", 3600 if run.deleted < 10 else 0)

    sweep.run(sweep.start(ADMIN).pk, note)
    assert seen == [0, 2, 10, 18, 20, 22, 24, 25]


def test_a_sweep_begins_with_a_small_batch_and_keeps_to_those_while_they_are_slow(agent, monkeypatch):
    for number in range(5, 30):
        agent.put("u.notes", f"old{number}", "Away")
    agent.expire("old%")
    monkeypatch.setattr(sweep, "BATCH", 8)
    monkeypatch.setattr(sweep, "MIN_GROWTH", 0.25)
    seen = []

    def note(run):
        seen.append(run.deleted)
        monkeypatch.setattr(sweep, "SLOW_SECONDS", 3600 if 4 <= run.deleted < 14 else 0)

    sweep.run(sweep.start(ADMIN).pk, note)
    assert seen == [0, 2, 4, 6, 14, 22, 24, 26, 28, 30]


PARTITIONED = """
    CREATE TABLE store (LIKE whole INCLUDING ALL) PARTITION BY LIST (prefix);
    CREATE TABLE store_u PARTITION OF store FOR VALUES IN ('u.notes');
    CREATE TABLE store_rest PARTITION OF store DEFAULT;
    INSERT INTO store SELECT * FROM whole
"""


@pytest.mark.parametrize("made", [PARTITIONED, "CREATE VIEW store AS SELECT * FROM whole"])
def test_a_store_whose_rows_have_no_place_of_their_own_loses_only_the_expired(agent, made):
    with transaction.atomic():
        database.execute("SET LOCAL search_path = public; ALTER TABLE store RENAME TO whole")
        database.execute(f"{made}; SET LOCAL search_path TO DEFAULT")
        run = sweep.run(sweep.start(ADMIN).pk)
        left = database.rows("SELECT key FROM public.store ORDER BY 1")
        transaction.set_rollback(True)
    assert (run.state, run.deleted, left) == ("done", 5, [("lasting",), ("later",)])


def test_a_batch_does_not_visit_the_rows_of_earlier_ones_which_an_open_transaction_keeps(agent, monkeypatch):
    monkeypatch.setattr(sweep, "BATCH", 20)
    agent.sql("""INSERT INTO store (prefix, key, value, expires_at) SELECT 'w.notes', n, '{}',
                 CASE WHEN n <= 150 THEN '-infinity' ELSE now() - n * interval '1 hour' END
                 FROM generate_series(1, 995) n""")
    with transaction.atomic():
        database.execute("SET LOCAL enable_sort = off")
        run = sweep.run(sweep.start(ADMIN).pk)
        visited = database.scalar("SELECT pg_stat_get_xact_tuples_returned('public.idx_store_expires_at'::regclass)")
    assert (run.state, run.deleted) == ("done", 1000)
    assert 1000 < visited < 6000


def test_a_row_that_the_agent_lets_go_of_is_swept_in_a_later_pass(agent):
    agent.sql("UPDATE store SET expires_at = expires_at - interval '1 day' WHERE key = 'old0'")
    with agent.transaction() as other:
        other.execute("SAVEPOINT reading; SELECT FROM store WHERE key = 'old0' FOR UPDATE")
        run = sweep.run(sweep.start(ADMIN).pk, lambda run: run.deleted == 4 and other.execute("ROLLBACK TO reading"))
    assert (run.state, run.deleted) == ("done", 5)


@pytest.mark.parametrize("scheduled", [False, True])
def test_a_sweep_that_ends_while_another_counts_is_neither_joined_nor_counted_again(agent, monkeypatch, scheduled):
    first, count = sweep.start(ADMIN), sweep._counted

    def counted_too_early(*arguments):
        new = count(*arguments)
        sweep.run(first.pk)
        return new

    monkeypatch.setattr(sweep, "_counted", counted_too_early)
    second = sweep.start(ADMIN, unless_since=first.started_at - timedelta(hours=1) if scheduled else None)
    assert (second.pk == first.pk, second.expected) == ((True, 5) if scheduled else (False, 0))


def test_a_preview_changes_nothing(agent):
    before = agent.tables()
    assert sweep.preview(ADMIN).expired == 5
    assert agent.tables() == before


def test_a_row_that_the_agent_renewed_meanwhile_survives(agent):
    started = sweep.start(ADMIN)
    agent.store.get(("u", "notes"), "old3")
    run = sweep.run(started.pk)
    assert (run.state, run.deleted, run.spared) == ("done", 4, 1)
    assert "old3" in keys(agent)


def test_a_row_that_the_agent_holds_is_skipped_and_reported(agent):
    with agent.transaction() as other:
        other.execute("UPDATE store SET expires_at = now() + interval '1 hour' WHERE key = 'old0'")
        run = sweep.run(sweep.start(ADMIN).pk)
    assert (run.state, run.deleted, run.left) == ("partial", 4, 1)
    assert "old0" in keys(agent)


def test_a_second_start_joins_the_first(agent):
    assert sweep.start(ADMIN).pk == sweep.start(ADMIN).pk
