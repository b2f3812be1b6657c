"""Deciding about findings without touching a memory: flagging, assigning, dismissing and snoozing."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.db.models import Count
from django.utils import timezone
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidField
from memoryadmin.models import Action, Finding
from memoryadmin.models.base import unindexed
from memoryadmin.rules import masking, values
from memoryadmin.rules.detectors.hits import FLAGGED, Hit
from memoryadmin.rules.review import Rule
from memoryadmin.services import audit, findings, limits, review, review_filters, revise, standings
from memoryadmin.services.access import Actor, Permission, colleagues_who_can
from memoryadmin.services.attachment import attach, write_lock
from memoryadmin.services.review import Filters
from memoryadmin.store import database

MAX_NOTE_LENGTH = 500
MAX_NOTES_LENGTH = 4000
# The findings of one request from a page, and of one transaction.
PART, BATCH = 25_000, 1000


def flag(actor: Actor, ref: revise.Ref, *, note: str) -> Finding:
    """A second flag on a fact adds its note to the first, and brings it back into the queue."""
    actor.require(Permission.READ, honours_limit=True)
    values.check_text(note)
    if not 0 < len(note.strip()) <= MAX_NOTE_LENGTH:
        raise InvalidField(
            "note", _("Say what is wrong, in at most %(limit)d characters.") % {"limit": MAX_NOTE_LENGTH}
        )

    def attempt() -> Finding:
        attachment = attach()
        with attachment.writing():
            examined, fact = revise.locate(attachment, ref)
            hit = Hit(Rule.STALE, FLAGGED, standings.row(examined).place(fact.path if fact else ()))
            said = examined.masker.text(masking.masked(note.strip()))
            finding = findings.build(hit, examined, Finding.Origin.FLAG, account=actor.name, note=said)
            if earlier := Finding.objects.filter(token=finding.token).first():
                finding.pk, finding.assignee = earlier.pk, earlier.assignee
                finding.note = f"{said}\n{earlier.account}: {earlier.note}"[:MAX_NOTES_LENGTH]
            finding.save()
            audit.record(actor, Action.FLAGGED, person=examined.owner.person)
        return finding

    return database.retrying(attempt)


def assignees() -> list[str]:
    return colleagues_who_can(Permission.EDIT)


def split(chosen: Filters) -> tuple[Filters, Filters | None]:
    """As many of the newest as a page can wait for, and the rest if there are more."""
    ids = review.matching(chosen, timezone.now()).order_by("-id").values_list("id", flat=True)
    for edge in ids[PART : PART + 1]:
        return replace(chosen, above=edge), replace(chosen, up_to=edge)
    return chosen, None


def assign(actor: Actor, chosen: Filters, *, to: str) -> int:
    if to and to not in assignees():
        raise InvalidField("assignee", _("No active account of that name can work on findings."))
    return _update(actor, chosen, Action.ASSIGNED, {"assignee": to})


def dismiss(actor: Actor, chosen: Filters) -> int:
    """Until the fact changes."""
    return _update(actor, chosen, Action.DISMISSED, {"state": Finding.State.DISMISSED, "snoozed_until": None})


def snooze(actor: Actor, chosen: Filters, *, until: datetime) -> int:
    if until <= timezone.now():
        raise InvalidField("until", _("Choose a date that has not passed."))
    return _update(actor, chosen, Action.SNOOZED, {"state": Finding.State.OPEN, "snoozed_until": until})


def reopen(actor: Actor, chosen: Filters) -> int:
    return _update(actor, chosen, Action.REOPENED, {"state": Finding.State.OPEN, "snoozed_until": None})


def _update(actor: Actor, chosen: Filters, action: Action, columns: Mapping[str, Any]) -> int:
    """A batch at a time, each with its entries in the log, so that other changes get their turn."""
    actor.require(Permission.EDIT if chosen.ids else Permission.SWEEP, honours_limit=True)
    updated, now = 0, timezone.now()
    for ids in _batches(chosen, now):
        with write_lock():
            rows = limits.sifted(Finding.objects.filter(unindexed(review_filters.condition(chosen, now)), id__any=ids))
            by_person = list(rows.values_list("person").annotate(number=Count("*")))
            audit.record_each(actor, action, [(person, {"findings": number}) for person, number in by_person])
            updated += rows.update(**columns)
    return updated


def _batches(chosen: Filters, now: datetime) -> Iterator[list[int]]:
    rest: Filters | None = chosen
    while rest:
        part, rest = split(rest)
        ids = sorted(review.matching(part, now).values_list("id", flat=True))
        yield from (ids[start : start + BATCH] for start in range(0, len(ids), BATCH))
