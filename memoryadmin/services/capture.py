"""Switching the capture of the agents' writes on and off, and keeping its history within bounds."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from memoryadmin.models import Action, CaptureState, Revision
from memoryadmin.rules.patterns import Address
from memoryadmin.services import audit, captured, catalog
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, attach, write_lock
from memoryadmin.store import capture, database, memories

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
            captured.drain()
            capture.remove()
            if CaptureState.objects.all().delete()[0]:
                audit.record(actor, Action.CAPTURE_OFF)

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
    kept_from = now - timedelta(days=attachment.config.retention.captured_days)
    complete_from = max(filter(None, (state.since, missed_at, kept_from))) if working else None
    return Status(True, working, missed if missed_at else 0, missed_at, complete_from)


def purge() -> None:
    """What is past its retention, and the history of memories that have expired or would have by now."""
    attachment, now = attach(), timezone.now()
    is_on = captured.drain()
    retained = timedelta(days=attachment.config.retention.captured_days if is_on else 0)
    _delete(attachment, captured.by_agent().filter(at__lt=now - retained))
    due, last = captured.by_agent().filter(expires_at__lt=now).order_by("id"), 0
    while batch := list(due.filter(id__gt=last).values_list("id", "prefix", "key")[:BATCH]):
        addresses = {Address(prefix, key) for _id, prefix, key in batch}
        with write_lock():
            live = memories.fetch(attachment.store, attachment.rules, addresses)
            # The agent's reads renew a memory, and the trigger does not record that.
            renewed = {at: one.expires_at for at, one in live.items() if one.expires_at and one.expires_at > now}
            for address, expires_at in renewed.items():
                due.filter(**address._asdict()).update(expires_at=expires_at)
            lasting = {at for at, one in live.items() if one.expires_at is None}
            doomed = catalog.at(captured.by_agent(), addresses - renewed.keys() - lasting) | catalog.at(
                due.order_by(), lasting
            )
            captured.not_on_hold(attachment, doomed).delete()
        last = batch[-1][0]


def _delete(attachment: Attachment, rows: QuerySet[Revision]) -> None:
    while True:
        with write_lock():
            ids = list(captured.not_on_hold(attachment, rows).values_list("id", flat=True)[:BATCH])
            Revision.objects.filter(id__any=ids).delete()
        if len(ids) < BATCH:
            return
