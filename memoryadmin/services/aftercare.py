"""Keeping erased people erased: late writes are erased again, and later ones raise an alert."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from django.db import transaction
from django.utils import timezone

from memoryadmin.models import Action, LedgerEntry, Person, Request
from memoryadmin.models.notifications import Event
from memoryadmin.services import audit, background, erase, erasure_plan, outbox, people
from memoryadmin.services.access import SYSTEM, Actor, Permission
from memoryadmin.services.attachment import attach, write_lock
from memoryadmin.services.holdings import Leads
from memoryadmin.services.known_ids import KnownIds
from memoryadmin.services.reach import Reach
from memoryadmin.store import database

MAX_ALERTS = 100
CHECKED_AT_ONCE = 2000
# An approved erasure that is not done by then has lost its process, or is long and can bear a second one.
ABANDONED_AFTER = timedelta(minutes=2)

RETURNED = """
    FROM memoryadmin_ledgerentry l, unnest(l.people) erased(hash) JOIN memoryadmin_person p ON p.person_hash = hash
    WHERE l.may_be_back AND l.facts = '{}' AND NOT l.return_accepted
      AND p.person NOT IN (SELECT unnest(people) FROM memoryadmin_request WHERE watch_until IS NOT NULL)
"""
CAME_BACK = f"SELECT p.person, max(l.at), count(*) OVER () {RETURNED} GROUP BY p.person ORDER BY 2 DESC LIMIT %s"
NEWLY_BACK = f"""
    INSERT INTO memoryadmin_announcedreturn (person_hash, erased_at)
    SELECT hash, max(l.at) {RETURNED} GROUP BY hash
    EXCEPT SELECT person_hash, erased_at FROM memoryadmin_announcedreturn ORDER BY 1
    ON CONFLICT DO NOTHING RETURNING person_hash, erased_at
"""
NOT_BACK = """
    UPDATE memoryadmin_ledgerentry l SET may_be_back = false WHERE id = ANY(%s::bigint[])
    AND (l.facts <> '{}' OR l.return_accepted
         OR NOT EXISTS (SELECT FROM memoryadmin_person WHERE person_hash = ANY(l.people) OFFSET 0))
"""


@dataclass(frozen=True)
class Return:
    person: Person
    erased_at: datetime


def erase_late_writes() -> None:
    """Each request is looked at once more after its window ends, so a worker that was down misses nothing."""
    watched = Request.objects.filter(watch_until__isnull=False).exclude(state=Request.State.APPROVED).order_by("id")
    for batch in erase.batches(list(watched), erase.PEOPLE_PER_ROUND):
        database.retrying(partial(_erase_again, batch))


def resume_abandoned() -> None:
    stale = Request.objects.filter(state=Request.State.APPROVED, approved_at__lt=timezone.now() - ABANDONED_AFTER)
    if (ids := list(stale.values_list("id", flat=True))) and not background.has_any(
        background.ERASE_PART, background.ERASE_END
    ):
        erase.execute(SYSTEM, ids)


def returns(actor: Actor) -> tuple[list[Return], int]:
    """The newest of the erased people about whom something is stored again, and how many there are in all."""
    found = database.rows(CAME_BACK, [MAX_ALERTS]) if actor.can(Permission.ERASE) and not actor.limit else []
    named = people.named(row[0] for row in found)
    return [Return(named[person], at) for person, at, _total in found if person in named], found[0][2] if found else 0


def note_who_stayed_away() -> None:
    """The ledger only grows, and pages must not read all of it. `people.refresh` notes whoever is listed again."""
    unsure, last = LedgerEntry.objects.filter(may_be_back=True).order_by("id").values_list("id", flat=True), 0
    while ids := list(unsure.filter(id__gt=last)[:CHECKED_AT_ONCE]):
        with write_lock():
            database.execute(NOT_BACK, [ids])
        last = ids[-1]


@transaction.atomic
def announce_returns() -> None:
    """Tell the webhooks, once for each erasure that somebody came back after."""
    if outbox.listeners(Event.CAME_BACK):
        back = database.rows(NEWLY_BACK)
        outbox.record(
            Event.CAME_BACK, ({"person_hash": one, "details": {"erased_at": at.isoformat()}} for one, at in back)
        )


@transaction.atomic
def accept_return(actor: Actor, person: str) -> None:
    actor.require(Permission.ERASE)
    if LedgerEntry.objects.filter(people__hold_any=[audit.person_hash(person)]).update(return_accepted=True):
        audit.record(actor, Action.RETURN_ACCEPTED, person=person)


def _erase_again(watched: list[Request]) -> None:
    attachment, started = attach(), database.now()
    spellings = KnownIds(attachment, [person for request in watched for person in request.people])
    for request in watched:
        request.cutoff = request.watch_until  # never saved
    # Usually there is nothing, and then no lock is taken.
    is_last_look = any(request.cutoff and request.cutoff < started for request in watched)
    leads = None if is_last_look else erasure_plan.leads_for(attachment, watched, spellings)
    plans = {
        one.pk: plan
        for one, plan in zip(watched, erasure_plan.plans(attachment, watched, spellings, leads), strict=True)
    }
    for chunk in erase.batches([one for one in watched if plans[one.pk].found], erase.PEOPLE_PER_TRANSACTION):
        leads = Leads.to([plans[one.pk].held for one in chunk])
        with attachment.writing(), attachment.in_checkpointer():
            planned = zip(chunk, erasure_plan.plans(attachment, chunk, spellings, leads), strict=True)
            cases = [(request, plan) for request, plan in planned if plan.found and not plan.on_hold]
            erase.delete(attachment, [plan for _request, plan in cases], spellings)
            entries = [
                erase.ledger_entry(request, plan, at=min(database.now(), request.cutoff or started))
                for request, plan in cases
                # A replay knows no limit.
                if plan.reached is Reach.ALL
            ]
            LedgerEntry.objects.bulk_create(entries, ignore_conflicts=True)
            audit.record_each(
                SYSTEM, Action.ERASED_AGAIN, [(plan.person, dict(+Counter(plan.counts))) for _one, plan in cases]
            )
    ended = Request.objects.filter(id__any=[request.pk for request in watched], watch_until__lt=started)
    with transaction.atomic():
        ended.filter(state=Request.State.CLOSED).update(clues="")
        ended.update(watch_until=None)
