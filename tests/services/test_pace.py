from types import SimpleNamespace

import pytest
from django.db import connection, transaction
from django.utils import timezone

from memoryadmin.models import CatalogEntry, MemoryScan, Receipt
from memoryadmin.services import approval, erase, indexing, pace, requests, scan, side_by_side, sweep, sync
from memoryadmin.store import database
from tests.support.crowd import CROWD
from tests.support.staff import ADMIN, configure


@pytest.fixture
def clock(settings, monkeypatch):
    """It moves only when told to, and notes each rest."""
    clock = SimpleNamespace(now=0, rests=[])

    def sleep(seconds):
        assert not connection.in_atomic_block
        clock.rests.append(seconds)
        clock.now += seconds

    monkeypatch.setattr(pace, "time", SimpleNamespace(monotonic=lambda: clock.now, sleep=sleep))
    settings.REST_RATIO = 3
    return clock


@pytest.fixture
def crowd(agent):
    agent.sql(CROWD, 6, 12)
    configure()


def test_a_rest_follows_the_work_before_it_and_none_ends_it(clock):
    for seconds in pace.resting([1, 2, 1000, 5]):
        clock.now += seconds
    assert clock.rests == [3, 6, pace.LONGEST_REST_SECONDS]
    assert side_by_side.usual_processes() == 1


@pytest.mark.parametrize(
    ("turns", "pause"), [([1, 1], 0), ([8, 1, 8], 0), ([90, 8], 80), ([1000, 1000], pace.LONGEST_PAUSE_SECONDS)]
)
def test_a_chore_is_passed_over_for_a_while_once_it_was_slow_twice_running(agent, clock, turns, pause):
    left = [*turns, 0]

    def chore():
        clock.now += left.pop(0)

    for _turn in range(len(left)):
        pace.unless_resting(chore)
    assert left == ([0] if pause else [])
    if pause:
        until = database.scalar("SELECT min(expires) FROM memoryadmin_cache")
        assert pause - 30 < (until - timezone.now()).total_seconds() <= pause
        database.execute("UPDATE memoryadmin_cache SET expires = '2001-01-01' WHERE expires = %s", [until])
        pace.unless_resting(chore)
        assert left == []


def test_nothing_rests_unless_asked(clock, settings):
    settings.REST_RATIO = 0
    assert (list(pace.resting("abc")), clock.rests) == (["a", "b", "c"], [])


def test_a_transaction_around_a_batch_neither_rests_nor_loses_its_durability(agent, clock):
    def durability():
        with transaction.atomic():
            database.commit_lazily()
            return database.scalar("SELECT current_setting('synchronous_commit')")

    with transaction.atomic():
        database.execute("SET LOCAL synchronous_commit = on")
        assert [durability() for _batch in pace.resting("ab")] == ["on", "on"]
    assert (durability(), clock.rests) == ("off", [])


def test_an_erasure_rests_between_its_deletions(agent, crowd, clock, monkeypatch):
    monkeypatch.setattr(erase, "PEOPLE_PER_TRANSACTION", 2)
    approved = approval.approve(ADMIN, approval.drafts(ADMIN, [f"p{n}" for n in range(6)], requests.Details()))
    erase.execute(ADMIN, [one.pk for one in approved])
    assert (len(clock.rests), Receipt.objects.count(), len(agent.addresses())) == (2, 6, 0)


def test_an_erasure_takes_fewer_people_at_once_while_they_are_slow_to_delete(agent, clock, monkeypatch):
    agent.sql(CROWD, 20, 20)
    configure()
    monkeypatch.setattr(erase, "FIRST_PEOPLE", 2)
    monkeypatch.setattr(erase, "PEOPLE_PER_TRANSACTION", 6)
    real, each, sizes = erase.delete, iter([5, 0.25, 0, 0.5, 0, 0]), []

    def delete(attachment, plans, spellings):
        sizes.append(len(plans))
        clock.now += len(plans) * next(each)
        real(attachment, plans, spellings)

    monkeypatch.setattr(erase, "delete", delete)
    approved = approval.approve(ADMIN, approval.drafts(ADMIN, [f"p{n}" for n in range(20)], requests.Details()))
    erase.execute(ADMIN, [one.pk for one in approved])
    assert (sizes, Receipt.objects.count(), len(agent.addresses())) == ([2, 1, 4, 6, 2, 5], 20, 0)


@pytest.mark.parametrize("in_parts", [False, True])
def test_a_sweep_rests(agent, crowd, clock, monkeypatch, in_parts):
    monkeypatch.setattr(sweep, "BATCH", 4)
    monkeypatch.setattr(sweep, "MIN_GROWTH", 1)
    monkeypatch.setattr(sweep, "MAX_GROWTH", 1)
    agent.expire("k%")
    started = sweep.start(ADMIN)
    sweep.run_part(started.pk, 0, int(started.started_at.timestamp() * 1e6)) if in_parts else sweep.run(started.pk)
    assert (len(clock.rests), len(agent.addresses())) == (3, 0)


def test_a_sync_and_a_scan_rest(agent, crowd, clock, monkeypatch):
    monkeypatch.setattr(indexing, "MAX_ROWS", 4)
    monkeypatch.setattr(scan, "PEOPLE_AT_ONCE", 3)
    agent.sql("UPDATE store SET updated_at = now()")
    assert (sync.sync().indexed, CatalogEntry.objects.count(), len(clock.rests)) == (12, 12, 2)
    assert (scan.scan().people, len(clock.rests)) == (6, 3)
    monkeypatch.setattr(scan, "MEMORIES_AT_ONCE", 6)
    MemoryScan.objects.update(due="2020-01-01T00:00Z")
    assert (scan.scan().memories, len(clock.rests)) == (12, 4)
