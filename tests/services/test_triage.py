"""Deciding about more findings than one transaction takes."""

from datetime import timedelta

import pytest
from django.utils import timezone

from memoryadmin.errors import Busy
from memoryadmin.models import Action, AuditEntry, Finding
from memoryadmin.services import audit, limits, review, scan, triage
from memoryadmin.services.access import Actor
from tests.support.queue import CARD, DISCOUNT
from tests.support.staff import ADMIN, configure

INSTRUCTIONS = review.Filters(rule="instruction")


@pytest.fixture(autouse=True)
def queue(agent, monkeypatch):
    monkeypatch.setattr(triage, "PART", 7)
    monkeypatch.setattr(triage, "BATCH", 3)
    for number in range(20):
        agent.put(f"u{number}.{'facts' if number % 2 else 'other'}", "k", DISCOUNT)
        agent.put(f"u{number}.facts", "card", f"Card {CARD}")
    configure()
    scan.scan_now(ADMIN)


def logged(action):
    return sum(
        counts["findings"] for counts in AuditEntry.objects.filter(action=action).values_list("counts", flat=True)
    )


def test_each_that_matches_inside_the_limit_is_changed_and_logged_once():
    actor = Actor("olga", ("operator",), limit=limits.Limit.of(["*.facts"]))
    with limits.applied(actor.limit):
        assert triage.snooze(actor, INSTRUCTIONS, until=timezone.now() + timedelta(days=1)) == 10
    snoozed = Finding.objects.exclude(snoozed_until=None).values_list("prefix", "rule")
    assert sorted(snoozed) == sorted((f"u{number}.facts", "instruction") for number in range(1, 20, 2))
    # Assigning leaves them in the filter.
    assert triage.assign(ADMIN, review.Filters(), to="") == 30
    assert (logged(Action.SNOOZED), logged(Action.ASSIGNED)) == (10, 30)


def test_batches_before_a_failure_stay_and_a_second_try_does_the_rest(monkeypatch):
    record_each, turns = audit.record_each, iter(range(100))

    def failing_once(*entries):
        record_each(*entries)
        if next(turns) == 2:
            raise Busy("Locked")

    monkeypatch.setattr(audit, "record_each", failing_once)
    with pytest.raises(Busy):
        triage.dismiss(ADMIN, INSTRUCTIONS)
    assert Finding.objects.filter(state="dismissed").count() == logged(Action.DISMISSED) == 6
    assert triage.dismiss(ADMIN, INSTRUCTIONS) == 14
    assert Finding.objects.filter(state="dismissed").count() == logged(Action.DISMISSED) == 20
