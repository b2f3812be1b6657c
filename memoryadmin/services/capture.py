"""Switching the capture of the agents' writes on and off, and keeping its history within bounds."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import Error
from django.db.models import BooleanField, QuerySet
from django.db.models.expressions import RawSQL
from django.utils import timezone

from memoryadmin.models import Action, CaptureState, Revision
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.review import Subject
from memoryadmin.services import audit, captured, catalog
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, attach, write_lock
from memoryadmin.store import capture, database, expiry, memories

BATCH = 1000


@dataclass(frozen=True)
class Status:
    on: bool
    # The trigger and its inbox are in place.
    working: bool = False
    missed: int = 0
    missed_at: datetime | None = None
    # From when the history is complete, as far as we know.
    complete_from: datetime | None = None


def switch_on(actor: Actor) -> None:
    actor.require(Permission.CONFIGURE)

    def attempt() -> None:
        attachment = attach()
        with attachment.writing():
            was_working = capture.is_working(attachment.store)
            capture.install(attachment.store)
            if not (was_working and CaptureState.objects.exists()):
                state = {"since": timezone.now(), "missed": capture.missed(), "missed_at": None}
                CaptureState.objects.update_or_create(pk=1, defaults=state)
                audit.record(actor, Action.CAPTURE_ON)

    database.retrying(attempt)


def switch_off(actor: Actor) -> int:
    """The captured history goes too. Returns how much of it a legal hold keeps."""
    actor.require(Permission.CONFIGURE)

    def attempt() -> None:
        with write_lock():
            capture.remove()
            if CaptureState.objects.all().delete()[0]:
                audit.record(actor, Action.CAPTURE_OFF)

    # A hold may want what is still in the inbox. A broken inbox must not keep the trigger in place.
    with suppress(Error):
        captured.drain()
    database.retrying(attempt)
    _delete(attach(), captured.by_agent())
    return captured.by_agent().count()


def status() -> Status:
    if not (state := CaptureState.objects.first()):
        return Status(on=False)
    attachment, now = attach(), timezone.now()
    missed, working = max(capture.missed(), state.missed), capture.is_working(attachment.store)
    missed_at = now if missed > state.missed else state.missed_at
    purged = (one.days for one in attachment.config.policies if one.enabled and one.applies_to is Subject.OLD_HISTORY)
    kept_from = now - timedelta(days=min([attachment.config.retention.captured_days, *filter(None, purged)]))
    complete_from = max(filter(None, (state.since, missed_at, kept_from))) if working else None
    return Status(True, working, missed if missed_at else 0, missed_at, complete_from)


def purge() -> None:
    """What is past its retention, and the history of memories that have expired or would have by now."""
    attachment, now = attach(), timezone.now()
    is_on = captured.drain()
    retained = timedelta(days=attachment.config.retention.captured_days if is_on else 0)
    _delete(attachment, captured.by_agent().filter(at__lt=now - retained))
    if attachment.store.has_expiry:
        has_expired = RawSQL(expiry.has_expired(attachment.store), [now], BooleanField())
        _delete(attachment, captured.by_agent().filter(has_expired))
    due, last = captured.by_agent().filter(expires_at__lt=now).order_by("id"), 0
    while batch := list(due.filter(id__gt=last).values_list("id", "prefix", "key")[:BATCH]):
        with write_lock():
            for address, expires_at in _expiries(
                attachment, {Address(prefix, key) for _id, prefix, key in batch}
            ).items():
                history = captured.by_agent().filter(**address._asdict())
                if expires_at and expires_at < now:
                    captured.not_on_hold(attachment, history).delete()
                else:
                    history.update(expires_at=expires_at)
        last = batch[-1][0]


def _expiries(attachment: Attachment, addresses: set[Address]) -> dict[Address, datetime | None]:
    """As each memory has it now, or had it when it was deleted. The agent may have renewed or lifted it."""
    latest = catalog.at(captured.by_agent(), addresses).order_by("at").values_list("prefix", "key", "expires_at")
    live = memories.fetch(attachment.store, attachment.rules, addresses)
    last_seen = {Address(prefix, key): expires_at for prefix, key, expires_at in latest}
    return last_seen | {address: memory.expires_at for address, memory in live.items()}


def _delete(attachment: Attachment, rows: QuerySet[Revision]) -> None:
    """Finding them may read the whole history, so the lock is taken only to check and delete those found."""
    while True:
        if ids := list(captured.not_on_hold(attachment, rows).values_list("id", flat=True)[:BATCH]):
            with write_lock():
                captured.not_on_hold(attachment, rows).filter(id__any=ids).delete()
        if len(ids) < BATCH:
            return
