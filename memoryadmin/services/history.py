"""Looking at a past change, and undoing it."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput, NotFound
from memoryadmin.models import Action, Confirmation, Revision
from memoryadmin.rules import changes, values
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.values import MISSING, Json
from memoryadmin.services import audit, revise
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, attach
from memoryadmin.services.revise import Change, Conflict, Saved
from memoryadmin.store import database
from memoryadmin.store.memories import Memory

GONE = "gone"


@dataclass(frozen=True)
class Past:
    revision: Revision
    before: Memory | None
    after: Memory | None
    current: Examined | None

    @property
    def address(self) -> Address:
        return Address(self.revision.prefix, self.revision.key)

    @property
    def live(self) -> Memory | None:
        return self.current.memory if self.current else None

    @property
    def differences(self) -> list[changes.Difference]:
        return changes.differences(_value(self.before), _value(self.after))

    @property
    def overwritten(self) -> list[changes.Difference]:
        """What going back to the old version would change in today's."""
        return changes.differences(_value(self.live), _value(self.before))

    @property
    def expiry_changed(self) -> bool:
        return bool(self.before and self.after and _expiry(self.before) != _expiry(self.after))

    @property
    def seen(self) -> str:
        return self.current.memory.fingerprint if self.current else GONE


def past(actor: Actor, revision_id: int, *, viewing: bool) -> Past:
    actor.require(Permission.READ)
    found = _past(attach(), revision_id)
    if viewing and found.revision.person:
        audit.record(actor, Action.VIEWED, person=found.revision.person)
    return found


def undo(actor: Actor, revision_id: int, *, overwrite: str = "") -> Saved:
    """Later changes to other parts of the memory stay.

    One to the same part is a conflict, unless `overwrite` is the fingerprint of the version that was shown.
    """

    def decide(attachment: Attachment) -> list[Change]:
        found = _past(attachment, revision_id)
        if not found.revision.can_undo:
            raise InvalidInput(_("This change was already undone."))
        owner = found.current.owner.person if found.current else ""
        if (
            owner
            and found.revision.person
            and attachment.rules.label(owner) != attachment.rules.label(found.revision.person)
        ):
            raise InvalidInput(
                _("This place in the store holds another person's memory now, so this cannot be undone.")
            )
        columns, vectors = _reversal(found, force=overwrite == found.seen)
        if found.current is None and not columns:
            raise NotFound(_("This memory no longer exists, so there is nothing to undo."))
        summary = found.revision.summary
        return [Change(Action.UNDONE, found.address, found.current, columns, summary=summary, vectors=vectors)]

    def finish(saved: Saved) -> None:
        # Somebody may have undone, forgotten or erased it since we looked.
        if not Revision.objects.filter(pk=revision_id, undone=False).update(undone=True):
            raise database.Contended
        Confirmation.objects.filter(entry__revision=revision_id).delete()

    return revise.commit(actor, decide, reason="", finish=finish)


def _past(attachment: Attachment, revision_id: int) -> Past:
    revision = Revision.objects.filter(pk=revision_id).first()
    if revision is None:
        raise NotFound(_("This change is not in the history. It may have been forgotten or erased."))
    address = Address(revision.prefix, revision.key)
    before, after = (revise.restored(address, kept) for kept in (revision.before, revision.after))
    return Past(revision, before, after, attachment.read_one(address))


def _reversal(found: Past, *, force: bool) -> tuple[dict[str, Any] | None, dict[str, str] | None]:
    """The columns that undo the change, and the old vectors if they fit again."""
    before, after, current = found.before, found.after, found.live
    if before is None and after is None:
        return {}, None
    if before and after and before.raw == after.raw:
        if current and _expiry(current) != _expiry(after) and not force:
            raise Conflict(found.current)
        return {"expires_at": before.expires_at, "ttl_minutes": before.ttl_minutes} if current else {}, None
    try:
        value = changes.revert(_value(before), _value(after), _value(current))
    except changes.Overtaken:
        if not force:
            raise Conflict(found.current) from None
        value = _value(before)
    if value is MISSING or before is None:
        return None, None
    if not values.same(value, before.value):
        return {"raw": values.dumps(value)}, None
    restored = ("raw", "updated_at") if current else ("raw", "ttl_minutes", *revise.DATES)
    return {name: getattr(before, name) for name in restored}, found.revision.vectors


def _value(memory: Memory | None) -> Json:
    return memory.value if memory else MISSING


def _expiry(memory: Memory) -> object:
    """The TTL where there is one, because the date then moves with every read."""
    return memory.ttl_minutes or memory.expires_at
