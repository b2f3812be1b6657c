"""Moving the agents' recorded writes from the inbox into the history and the catalog."""

from collections.abc import Iterator
from contextlib import suppress

from django.db import Error, transaction
from django.db.models import QuerySet
from django.utils import timezone

from memoryadmin.models import Action, CaptureState, Protection, Revision
from memoryadmin.rules.patterns import Address
from memoryadmin.services import alerts, catalog, outbox, protections, snapshots
from memoryadmin.services.attachment import Attachment, Examined, attach, attribution, write_lock
from memoryadmin.store import capture, database

BATCH = 250
AGENT = "the agent"


def drain(*, batches: int = 1_000_000, wait: bool = True) -> bool:
    """Whatever deletes history drains first, or the inbox would bring it back. Says whether capture is on."""
    if not (state := CaptureState.objects.first()):
        return False
    with suppress(database.Contended):
        while batches and capture.has_mail():
            with write_lock(wait=wait):
                _file(attach(), capture.take(BATCH))
            batches -= 1
    if (missed := capture.missed()) > state.missed:
        CaptureState.objects.update(missed=missed, missed_at=timezone.now())
    return True


def catch_up() -> None:
    """For a page, which waits for no job and shows what there is when the inbox is broken."""
    with suppress(Error), transaction.atomic():
        database.never_wait()
        drain(batches=2, wait=False)


def by_agent() -> QuerySet[Revision]:
    return Revision.objects.filter(entry=None)


def not_on_hold(attachment: Attachment, rows: QuerySet[Revision]) -> QuerySet[Revision]:
    held = protections.labels_under(Protection.Kind.HOLD, attachment.rules)
    held |= set(Protection.objects.filter(kind=Protection.Kind.HOLD).values_list("person", flat=True))
    return rows.exclude(person__any=held).exclude(candidates__overlap=list(held)) if held else rows


def _file(attachment: Attachment, writes: list[capture.Write]) -> None:
    attachment.load_spellings(label for one in writes for label in attachment.rules.person_labels(one.address.prefix))
    # An expired memory takes its whole history with it.
    last_expiry = {write.address: index for index, write in enumerate(writes) if write.expired}
    if last_expiry:
        not_on_hold(attachment, catalog.at(by_agent(), last_expiry)).delete()
    kept = (write for index, write in enumerate(writes) if index >= last_expiry.get(write.address, 0))
    steps = [(write, before, after) for write in kept for before, after in _steps(attachment, write)]
    watch = alerts.Watch(attachment, [after or before for _write, before, after in steps])
    revisions = Revision.objects.bulk_create(
        [_revision(write, before, after, watch.alert(write.at, before, after)) for write, before, after in steps]
    )
    outbox.about_writes(revisions)
    addresses: list[Address] = list(dict.fromkeys(write.address for write in writes))
    catalog.refresh(attachment, addresses)


def _steps(attachment: Attachment, write: capture.Write) -> Iterator[tuple[Examined | None, Examined | None]]:
    """A write that gives a row to somebody else is a deletion for one person and an addition for the other."""
    before, after = (snapshots.examine_version(attachment, one) if one else None for one in (write.before, write.after))
    if before and after and before.owner.candidates != after.owner.candidates:
        yield from ((before, None), (None, after))
    elif before or after:
        yield before, after


def _revision(write: capture.Write, before: Examined | None, after: Examined | None, alert: str) -> Revision:
    subject = after or before
    assert subject
    new = snapshots.only_in(after, before)
    shown = after if new else before
    paths = {fact.path for fact in new or snapshots.only_in(before, after)}
    facts = [fact for fact in shown.reading.facts if fact.path in paths][:10] if shown else []
    return Revision(
        **attribution(subject.owner),
        **write.address._asdict(),
        action=Action.AGENT_CHANGED if before and after else Action.AGENT_ADDED if after else Action.AGENT_DELETED,
        account=AGENT,
        at=write.at,
        summary=("; ".join(fact.words for fact in facts) or snapshots.describe(subject))[
            : snapshots.MAX_SUMMARY_LENGTH
        ],
        source=before.reading.provenance.source if before else "",
        before=snapshots.take(before.memory if before else None),
        after=snapshots.take(after.memory if after else None),
        vectors=None,
        alert=alert,
        expires_at=subject.memory.expires_at,
    )
