"""Looking at a past change, and undoing it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput, NotFound
from memoryadmin.models import Action, Confirmation, Mark, Quarantined, Revision
from memoryadmin.rules import changes, values
from memoryadmin.rules.masking import Masker
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.values import MISSING, Json
from memoryadmin.services import audit, displaced, echoes, limits, marks, quarantine, reach, revise, snapshots
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, attach
from memoryadmin.services.revise import Change, Conflict, Saved
from memoryadmin.store import database
from memoryadmin.store.memories import Memory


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
        return self._differences(self.before, self.after)

    @property
    def overwritten(self) -> list[changes.Difference]:
        """What going back to the old version would change in today's."""
        return self._differences(self.live, self.before)

    @property
    def expiry_changed(self) -> bool:
        return bool(self.before and self.after and _expiry(self.before) != _expiry(self.after))

    @property
    def seen(self) -> str:
        return quarantine.seen(self.current)

    def _differences(self, *versions: Memory | None) -> list[changes.Difference]:
        """A secret of any version is masked in all of them."""
        masker = Masker.of(self.revision.key, *map(_value, (self.before, self.after, self.live)))
        before, after = (masker.value(_value(version), numbered=True) for version in versions)
        return changes.differences(before, after)


def past(actor: Actor, revision_id: int, *, viewing: bool) -> Past:
    actor.require(Permission.READ, honours_limit=True)
    found = _past(attach(), revision_id)
    if actor.limit:
        found.revision.conversations = sorted(reach.conversations_among(found.revision.conversations))
    if viewing and found.revision.person:
        audit.record(actor, Action.VIEWED, person=found.revision.person)
    return found


def conversations_holding(actor: Actor, revisions: Sequence[Revision]) -> list[str]:
    """Those that still hold a text which these changes took out of memory."""
    actor.require(Permission.READ, honours_limit=True)
    attachment, removed = attach(), []
    for revision in (revision for revision in revisions if revision.before and revision.action != Action.MERGED):
        address = Address(revision.prefix, revision.key)
        before, after = (
            snapshots.examine(attachment, address, kept) if kept else None for kept in (revision.before, revision.after)
        )
        removed += [(before, fact) for fact in snapshots.only_in(before, after) if before]
    return echoes.of_facts(attachment, removed)


def undo(actor: Actor, revision_id: int, *also: int, overwrite: str = "") -> Saved:
    """Later changes to other parts of the memory stay.

    One to the same part is a conflict, unless `overwrite` is the fingerprint of the version that was shown.
    """

    def decide(attachment: Attachment) -> list[Change]:
        undoings = [undoing(attachment, pk, overwrite) for pk in (revision_id, *also)]
        if len({change.address for change in undoings}) < len(undoings):
            raise InvalidInput(_("Changes to one memory are undone one at a time."))
        return undoings

    return revise.commit(actor, decide, reason="")


def undoing(attachment: Attachment, revision_id: int, overwrite: str = "") -> Change:
    found = _past(attachment, revision_id)
    revision, force = found.revision, overwrite == found.seen
    if not revision.can_undo:
        raise InvalidInput(_("This change was already undone."))
    owner, label = found.current.owner.person if found.current else "", attachment.rules.label
    if owner and revision.person and label(owner) != label(revision.person):
        raise InvalidInput(_("This place in the store holds another person's memory now, so this cannot be undone."))
    if items := quarantine.opened(attachment, Quarantined.objects.filter(entry=revision.entry_id)):
        try:
            return quarantine.restoring(attachment, items, overwrite)
        except quarantine.Taken:
            raise Conflict(found.current) from None
    columns, vectors = _reversal(found, force=force)
    if found.current is None and not columns:
        raise NotFound(_("This memory no longer exists, so there is nothing to undo."))

    def then(undoing: Revision) -> None:
        # Somebody may have undone, forgotten, redacted or erased it since we looked.
        same = Revision.objects.filter(pk=revision_id, undone=False)
        if same.values_list("before", flat=True).first() != revision.before or not same.update(undone=True):
            raise database.Contended
        Confirmation.objects.filter(entry=revision.entry_id).delete()
        marks.drop(Mark.objects.filter(entry=revision.entry_id))
        displaced.bring_back(revision)

    return Change(Action.UNDONE, found.address, found.current, columns, None, revision.summary, vectors, then)


def _past(attachment: Attachment, revision_id: int) -> Past:
    revision = limits.revisions().filter(pk=revision_id).first()
    if revision is None:
        raise NotFound(_("This change is not in the history. It may have been forgotten or erased."))
    address = Address(revision.prefix, revision.key)
    before, after = (snapshots.restored(address, kept) for kept in (revision.before, revision.after))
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
    restored: tuple[str, ...] = ("raw", "updated_at") if current else ("raw", "ttl_minutes", *snapshots.DATES)
    if current and after and _expiry(before) != _expiry(after) == _expiry(current):
        restored += ("expires_at", "ttl_minutes")
    return {name: getattr(before, name) for name in restored}, found.revision.vectors


def _value(memory: Memory | None) -> Json:
    return memory.value if memory else MISSING


def _expiry(memory: Memory) -> object:
    """The TTL where there is one, because the date then moves with every read."""
    return memory.ttl_minutes or memory.expires_at
