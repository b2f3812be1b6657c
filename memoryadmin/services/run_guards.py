"""Why a run must leave a fact alone. Asked for the preview, before each change, and again under the lock."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

from django.utils import timezone

from memoryadmin.models import Action, Finding, Protection, Revision, Run, RunItem
from memoryadmin.rules.detectors.hits import Standing
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.review import NOT_ON_FACTS, REMOVING, Act, Subject
from memoryadmin.services import catalog, protections, review, standings
from memoryadmin.services.attachment import Attachment, Examined

Outcome = RunItem.Outcome
# For this long after staff put something back, policies leave its memory alone.
RESPITE = timedelta(days=30)


def address_of(item: RunItem) -> Address:
    return Address(item.prefix, item.key)


def reasons_to_leave(
    attachment: Attachment, run: Run, items: Sequence[RunItem], live: Mapping[Address, Examined]
) -> list[Outcome | None]:
    """One for each item."""
    rules, addresses = attachment.rules, {address_of(item) for item in items}
    protected = protections.labels_under(Protection.Kind.HOLD, rules)
    if run.act not in (*NOT_ON_FACTS, Act.REDACT):
        protected |= protections.labels_under(Protection.Kind.RESTRICTION, rules)
    said = standings.of(addresses)
    put_back = _put_back(addresses) if run.policy and run.act in REMOVING else set()
    still_open = _still_open(run, items)

    def reason(item: RunItem) -> Outcome | None:
        address = address_of(item)
        if not protected.isdisjoint(map(rules.label, [item.person, *item.candidates])):
            return Outcome.HELD
        if run.act in NOT_ON_FACTS:
            return None
        if (examined := live.get(address)) is None or (item.subject and item.subject not in still_open):
            return Outcome.CHANGED
        if run.act == Act.EXPIRE and not (item.path or attachment.store.has_expiry):
            return Outcome.REFUSED
        fingerprints = [item.fingerprint] if item.path else examined.by_fingerprint
        known = [said[address].get(fingerprint, Standing()) for fingerprint in fingerprints]
        if run.act in REMOVING and any(standing.pinned for standing in known):
            return Outcome.PINNED
        if address in put_back:
            return Outcome.RESTORED
        return Outcome.CHANGED if _renewed(run, examined, known) else None

    return [reason(item) for item in items]


def _renewed(run: Run, examined: Examined, known: list[Standing]) -> bool:
    """A policy's reason may lapse while its run waits, though the fact reads the same."""
    subject, memory = run.policy and run.policy["applies_to"], examined.memory
    if run.policy and run.act == Act.EXPIRE and memory.expires_at:
        return True
    by_age = subject in (Subject.UNCONFIRMED, Subject.BEYOND_NEWEST)
    moments = [memory.updated_at if by_age else None, *(standing.confirmed for standing in known)]
    return bool(subject) and run.act in REMOVING and any(moment and moment > run.started_at for moment in moments)


def _still_open(run: Run, items: Sequence[RunItem]) -> set[int]:
    if not (ids := [item.subject for item in items if item.subject]) or run.act == Act.PURGE:
        return set()
    waiting = review.matching(review.Filters(""), timezone.now())
    rows = waiting if run.policy else Finding.objects.exclude(state=Finding.State.DISMISSED)
    return set(rows.filter(id__any=ids).values_list("id", flat=True))


def _put_back(addresses: set[Address]) -> set[Address]:
    recent = Revision.objects.filter(action__in=(Action.RESTORED, Action.UNDONE), at__gt=timezone.now() - RESPITE)
    return {Address(*row) for row in catalog.at(recent, addresses).values_list("prefix", "key")}
