"""Doing one thing to one fact, the same way from a page, in bulk and by a policy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput, MemoryAdminError, NotFound
from memoryadmin.models import Action, Finding, Mark, Revision
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.review import REMOVING, Act, Rule
from memoryadmin.rules.values import Path
from memoryadmin.services import edit, findings, limits, marks, pairs, quarantine, redact, revise
from memoryadmin.services.access import POLICY, SYSTEM, Actor
from memoryadmin.services.attachment import Attachment, Examined, attach
from memoryadmin.services.revise import Change, Conflict, Ref, Saved
from memoryadmin.store import database


@dataclass(frozen=True)
class Order:
    act: Act
    ref: Ref
    # The finding that it answers, and for a pair the fact that stays.
    finding: Finding | None = None
    other: Ref | None = None
    expires_at: datetime | None = None
    # The wording of a merged fact.
    text: str | None = None
    # Nobody has compared the two facts, so a copy that would be missed stays.
    unattended: bool = False

    @property
    def addresses(self) -> set[Address]:
        return {ref.address for ref in (self.ref, self.other) if ref}


def answering(finding: Finding, act: Act, *, expires_at: datetime | None = None) -> Order:
    own, *other = (Ref(*place[:3]) for place in findings.places_of(finding))
    return Order(act, own, finding, other[0] if other else None, expires_at)


def get_finding(finding_id: int) -> Finding:
    if not (finding := limits.findings().filter(pk=finding_id).first()):
        raise NotFound(_("This finding is gone: its fact was changed or removed."))
    return finding


def perform(actor: Actor, order: Order, *, reason: str = "") -> Saved:
    return revise.commit(actor, lambda attachment: changes(attachment, order, reason), reason=reason)


def changes(attachment: Attachment, order: Order, reason: str) -> list[Change]:
    if order.act in (Act.MERGE, Act.SUPERSEDE):
        sides = _pair(attachment, order)
        return pairs.merging(*sides, typed=order.text) if order.act is Act.MERGE else pairs.superseding(*sides)
    if order.other and order.act in REMOVING:
        # It goes only because the other stays.
        stays = _pair(attachment, order)[1][0]
        alone = changes(attachment, replace(order, other=None), reason)
        return [replace(one, witnesses=() if stays.address == one.address else (stays,)) for one in alone]
    old, fact = revise.locate(attachment, order.ref)
    finding = order.finding
    match order.act:
        case Act.CONFIRM:
            return [marks.confirming(old, fact)]
        case Act.PIN:
            return [marks.pinning(old, fact, clear_expiry=_expires_by_policy(old))]
        case Act.ASK:
            return [marks.asking(old, fact, note=reason, finding_id=finding.pk if finding else None)]
        case Act.EXPIRE:
            return [_expiring(attachment, old, fact, order.expires_at)]
        case Act.QUARANTINE:
            return [quarantine.quarantining(old, fact)]
        case Act.DELETE:
            return [revise.without(Action.DELETED, old, fact)]
        case Act.REDACT if finding and finding.rule != Rule.SECRET:
            if (finding.prefix, finding.key, finding.fingerprint) != (*old.address, order.ref.fingerprint):
                raise Conflict(old)
            return redact.redacting_words(attachment, old, fact, finding.spots)
        case Act.REDACT:
            return redact.redacting_secrets(attachment, old, fact)
    raise InvalidInput(_("That cannot be done to a fact."))


def removing_together(attachment: Attachment, act: Act, refs: Sequence[Ref]) -> list[Change]:
    """Several facts of one memory in one change, so that a long list is not copied once for each."""
    if not (old := attachment.read_one(refs[0].address)):
        raise Conflict(None)
    gone: dict[Path, Fact] = {}
    for ref in refs:
        twins = [one for one in old.by_fingerprint.get(ref.fingerprint, ()) if one.path[:-1] == ref.path[:-1]]
        if not (free := sorted((one for one in twins if one.path not in gone), key=lambda one: one.path != ref.path)):
            raise Conflict(old)
        gone[free[0].path] = free[0]
    if act is Act.QUARANTINE:
        return [quarantine.quarantining(old, *gone.values())]
    return [revise.without(Action.DELETED, old, *gone.values())]


def facts_past_expiry() -> list[Mark]:
    return list(Mark.objects.filter(until__lte=database.now()).order_by("until"))


def remove_expired_facts() -> int:
    """From lists and profiles. One that cannot go now, as under a hold, is tried again next time."""
    removed = 0
    for mark in facts_past_expiry():
        ref = Ref(Address(mark.prefix, mark.key), tuple(mark.path), mark.fingerprint)

        def decide(attachment: Attachment, ref: Ref = ref, mark: Mark = mark) -> list[Change]:
            is_due = Mark.objects.filter(pk=mark.pk).exists()
            return [revise.without(Action.FACT_EXPIRED, *revise.locate(attachment, ref))] if is_due else []

        def finish(saved: Saved, mark: Mark = mark) -> None:
            if saved.revisions and not Mark.objects.filter(pk=mark.pk).delete()[0]:
                raise database.Contended

        try:
            removed += len(revise.commit(SYSTEM, decide, reason="", finish=finish).revisions)
        except Conflict:
            Mark.objects.filter(pk=mark.pk).delete()
        except MemoryAdminError:
            continue
    return removed


def _pair(attachment: Attachment, order: Order) -> tuple[pairs.Located, pairs.Located]:
    if order.other is None:
        raise InvalidInput(_("This needs two facts."))
    sides = pairs.locate(attachment, order.ref, order.other)
    if order.unattended and order.finding and order.finding.rule == Rule.DUPLICATE:
        lasts_longer = pairs.outlasts(*sides) and order.act is not Act.MERGE
        if lasts_longer or pairs.says_more(*sides):
            raise InvalidInput(_("This copy lasts longer or says more than the other."))
    return sides


def _expiring(attachment: Attachment, old: Examined, fact: Fact | None, expires_at: datetime | None) -> Change:
    """LangGraph can expire only a whole row, so we remove a fact from a list or a profile ourselves."""
    if expires_at is None:
        raise InvalidInput(_("Choose a date."))
    if fact and fact.path:
        edit.check_future(expires_at)
        return marks.expiring(old, fact, expires_at)
    edit.check_expiry(attachment, expires_at)

    def then(revision: Revision) -> None:
        Revision.objects.filter(pk=revision.pk).update(expires_at=expires_at)

    return Change(Action.EXPIRY_CHANGED, old.address, old, {"expires_at": expires_at, "ttl_minutes": None}, then=then)


def _expires_by_policy(old: Examined) -> bool:
    """A pinned fact is never removed by a policy, and so not by an expiry that a policy gave it either."""
    changed = Revision.objects.filter(**old.address._asdict(), action=Action.EXPIRY_CHANGED, undone=False).last()
    return bool(changed and changed.account == POLICY.name and changed.expires_at == old.memory.expires_at)


def still_expires(ref: Ref) -> bool:
    current = attach().read_one(ref.address)
    marked = Mark.objects.filter(**ref.address._asdict(), fingerprint=ref.fingerprint, kind=Mark.Kind.EXPIRY)
    return bool(current and current.memory.expires_at) or marked.exists()
