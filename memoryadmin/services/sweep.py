"""Deleting expired memories, in short transactions that never wait for an agent."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import count, pairwise

from django.db.models import Q
from django.utils import timezone

from memoryadmin.models import Action, Confirmation, Mark, Protection, Sweep
from memoryadmin.models.guard import ABOUT_FACTS
from memoryadmin.rules.patterns import Address
from memoryadmin.services import (
    audit,
    background,
    browse,
    captured,
    catalog,
    failures,
    owned,
    pace,
    paging,
    protections,
)
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, attach, write_lock
from memoryadmin.services.totals import expiring as expiring
from memoryadmin.store import database, expiry, memories, tables
from memoryadmin.store.memories import Header

BATCH = 1000
# A batch grows up to this many times while it is that quick. The limit is for rows that are suddenly slower to delete.
MAX_GROWTH, BATCH_SECONDS = 4, 0.03
# It shrinks to this share while it is that slow, as with embeddings or large values. The first is as small.
MIN_GROWTH, SLOW_SECONDS = 0.1, 0.08
# Our catalog takes several times longer than the store. After a larger sweep a sync tidies it, in its own order.
CATALOGUED_UP_TO = 10 * BATCH
ROWS_IN_A_PART = 20 * BATCH
MICROSECOND = timedelta(microseconds=1)
PREVIEWED = 8
# For rows that an agent had locked when we came by.
EXTRA_PASSES = 5
PAUSE_SECONDS = 0.2


@dataclass(frozen=True)
class Preview:
    supported: bool
    expired: int
    oldest: list[browse.Listed]


@dataclass
class _Pass:
    """Through the rows that expired in a span of time.

    Each batch goes on where the last ended. While any older transaction is open, such as a backup's, the index keeps
    the rows that we deleted, and starting from its beginning would visit them all again.
    """

    since: datetime | None = None
    before: datetime | None = None
    # Under a legal hold, and skipped by later batches.
    held: set[Address] = field(default_factory=set)
    growth: float = 0


def preview(actor: Actor, *, estimating: bool = False) -> Preview:
    actor.require(Permission.SWEEP)
    attachment, now = attach(), database.now()
    held = _held(attachment, quickly=estimating)
    oldest = attachment.read(expiry.expired(attachment.store, before=now, limit=PREVIEWED, but=held))
    many = expiring(attachment, until=now) if estimating else 0
    expired = (
        many if isinstance(many, paging.Estimate) else expiry.count_expiring(attachment.store, before=now, but=held)
    )
    return Preview(attachment.store.has_expiry, expired, browse.listed(oldest))


def start(actor: Actor, *, unless_since: datetime | None = None) -> Sweep:
    """Starts a sweep, or joins the one under way. It is queued too, so that a worker finishes it if we die.

    With `unless_since`, one that was started after then will do, even if it has ended.
    """
    actor.require(Permission.SWEEP)
    attachment = attach()
    store, held = attachment.store, _held(attachment)
    tables.require_privileges(store.all)
    new = _counted(actor, store, held)
    will_do = Q(state=Sweep.State.ACTIVE) | (Q(started_at__gt=unless_since) if unless_since else Q())
    with write_lock():
        if not (sweep := Sweep.objects.filter(will_do).last()):
            is_overtaken = Sweep.objects.filter(finished_at__gt=new.started_at).exists()
            sweep = _counted(actor, store, held) if is_overtaken else new
            sweep.save()
            audit.record(actor, Action.SWEEP_STARTED, counts={"sweep": sweep.pk, "expired": sweep.expected})
    # If we die before this, `resume` asks.
    if sweep.state == Sweep.State.ACTIVE:
        background.request(background.SWEEP, sweep_id=sweep.pk)
    return sweep


def run(sweep_id: int, progress: Callable[[Sweep], None] = lambda sweep: None) -> Sweep:
    """Safe to repeat, and to run in two processes at once."""
    active = Sweep.objects.filter(pk=sweep_id, state=Sweep.State.ACTIVE)
    try:
        passes, under_way = 0, _Pass()
        for sweep in pace.resting(iter(active.first, None)):
            progress(sweep)
            if database.retrying(lambda: _delete_batch(sweep_id, under_way)):
                continue
            left = expiry.count_expiring(attach().store, before=sweep.started_at, but=under_way.held)
            if left and (passes := passes + 1) <= EXTRA_PASSES:
                under_way.since = None
                time.sleep(PAUSE_SECONDS)
            else:
                active.update(
                    state=Sweep.State.PARTIAL if left else Sweep.State.DONE, left=left, finished_at=timezone.now()
                )
                if sweep.expected > CATALOGUED_UP_TO:
                    background.request(background.SYNC)
    except Exception as error:
        message = failures.for_the_record(error)
        active.update(state=Sweep.State.FAILED, error=message, finished_at=timezone.now())
        raise
    return Sweep.objects.get(pk=sweep_id)


def parts(sweep_id: int) -> list[tuple[int, int]]:
    """Spans of expiry in microseconds, for several workers to share. `run` then does the rest."""
    if not (sweep := Sweep.objects.filter(pk=sweep_id, state=Sweep.State.ACTIVE).first()):
        return []
    times = expiry.dividing_times(attach().store, before=sweep.started_at, rows_apart=ROWS_IN_A_PART)
    return list(pairwise([0, *((moment - catalog.NO_DATE) // MICROSECOND for moment in times)]))


def run_part(sweep_id: int, first: int, last: int) -> None:
    under_way = _Pass(catalog.NO_DATE + first * MICROSECOND, catalog.NO_DATE + last * MICROSECOND)
    for _batch in pace.resting(count()):
        if not database.retrying(lambda: _delete_batch(sweep_id, under_way)):
            return


def resume() -> None:
    for sweep in Sweep.objects.filter(state=Sweep.State.ACTIVE):
        background.request(background.SWEEP, sweep_id=sweep.pk)


def runs(actor: Actor, *, cursor: str = "") -> paging.Page[Sweep]:
    actor.require(Permission.SWEEP)
    return paging.newest_first(Sweep.objects.all(), "started_at", cursor=cursor, size=20)


def active(actor: Actor) -> Sweep | None:
    actor.require(Permission.SWEEP)
    return Sweep.objects.filter(state=Sweep.State.ACTIVE).first()


def _counted(actor: Actor, store: tables.StoreTables, held: list[Address]) -> Sweep:
    """A new one, not saved. There may be millions to count, so it is best done before taking the lock."""
    now = database.now()
    expected = expiry.count_expiring(store, before=now, but=held)
    on_hold = expiry.count_expiring(store, before=now) - expected if held else 0
    return Sweep(started_by=actor.name, started_at=now, expected=expected, held=on_hold)


def _held(attachment: Attachment, *, quickly: bool = False) -> list[Address]:
    """The rows of people under a legal hold."""
    if not (people := list(Protection.objects.filter(kind=Protection.Kind.HOLD).values_list("person", flat=True))):
        return []
    found = (
        owned.candidates(attachment, people)
        if quickly
        else memories.candidates(attachment.store, attachment.rules, people)
    )
    return _on_hold(attachment, found)


def _on_hold(attachment: Attachment, headers: list[Header]) -> list[Address]:
    rules = attachment.rules
    labels = protections.labels_under(Protection.Kind.HOLD, rules)
    owners = {header.address: rules.of_memory(*header.address, header.fields) for header in headers if labels}
    return [address for address, owner in owners.items() if not labels.isdisjoint(map(rules.label, owner.candidates))]


def _delete_batch(sweep_id: int, under_way: _Pass) -> int:
    """Returns how many rows it dealt with."""
    attachment, held = attach(), under_way.held
    with attachment.writing():
        if not (sweep := Sweep.objects.filter(pk=sweep_id, state=Sweep.State.ACTIVE).first()):
            return 0
        captured.drain()
        database.never_wait()
        began, before = time.monotonic(), under_way.before or sweep.started_at
        limit = math.ceil(BATCH * max(under_way.growth, MIN_GROWTH))
        locked = expiry.lock(attachment.store, since=under_way.since, before=before, limit=limit, but=held)
        if Protection.objects.filter(kind=Protection.Kind.HOLD).exists():
            held.update(_on_hold(attachment, memories.headers(attachment.store, attachment.rules, locked.addresses)))
        if doomed := expiry.delete(attachment.store, locked, but=held):
            if sweep.expected <= CATALOGUED_UP_TO:
                catalog.drop(attachment, doomed)
            about = (model.objects.all() for model in ABOUT_FACTS)
            for ours in (Confirmation.objects.all(), Mark.objects.all(), *about, captured.by_agent()):
                if ours.exists():
                    catalog.at(ours, doomed).delete()
            sweep.deleted += len(doomed)
            sweep.save(update_fields=["deleted"])
            audit.record(Actor(sweep.started_by), Action.SWEPT, counts={"sweep": sweep.pk, "memories": len(doomed)})
    under_way.since = locked.latest or under_way.since
    a_second = pace.per_second(len(locked.addresses), began) / BATCH
    under_way.growth = max(min(a_second * SLOW_SECONDS, 1), min(a_second * BATCH_SECONDS, MAX_GROWTH))
    return len(locked.addresses)
