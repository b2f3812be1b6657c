"""A person's memory over time: every change, how it stood at any moment, and going back to that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import repeat
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput
from memoryadmin.models import Action, Quarantined, Revision
from memoryadmin.rules import changes, values
from memoryadmin.rules.masking import Masker
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.sections import Kind
from memoryadmin.services import capture, captured, keys, limits, owned, paging, quarantine, revise, snapshots, subjects
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, attach
from memoryadmin.services.revise import Change, Conflict, Saved
from memoryadmin.services.subjects import Subject

MAX_ROLLED_BACK = 500
RANKS = {kind: rank for rank, kind in enumerate(Kind)}

# The rank of a memory's kind, its namespace and its key, which is the order of the page.
Place = tuple[int, str, str]


@dataclass(frozen=True)
class Version:
    """One memory, then and now."""

    address: Address
    then: Examined | None
    now: Examined | None
    # It was written after that moment, and no history says what it held before.
    unknown: bool = False

    @property
    def examined(self) -> Examined:
        either = self.then or self.now
        assert either
        return either

    @property
    def differs(self) -> bool:
        return not (self.unknown or self.then is self.now or values.same(*self._values))

    @property
    def differences(self) -> list[changes.Difference]:
        """What going back would do."""
        masker = Masker.of(self.address.key, *self._values)
        then, now = (masker.value(value, numbered=True) for value in self._values)
        return changes.differences(now, then)

    @property
    def token(self) -> str:
        """Names it as it was shown."""
        return keys.token(self.address, *map(values.digest, self._values))

    @property
    def _values(self) -> list[values.Json]:
        return [one.memory.value if one else values.MISSING for one in (self.then, self.now)]


@dataclass(frozen=True)
class AsOf:
    subject: Subject
    changed: paging.Page[Version]
    same: paging.Page[Version]
    # Whether every write since that moment is on record.
    complete: bool


def events(actor: Actor, person: str, *, by: str = "", cursor: str = "") -> tuple[Subject, paging.Page[Revision]]:
    """`by` is "agent", "staff" or anybody."""
    captured.catch_up()
    subject = subjects.viewed(actor, person)
    rows = _history(subject).defer("before", "after", "vectors")
    return subject, paging.newest_first(rows.filter(entry__isnull=by == "agent") if by else rows, "at", cursor=cursor)


def as_of(actor: Actor, person: str, moment: datetime, *, cursors: Mapping[str, str]) -> AsOf:
    captured.catch_up()
    subject = subjects.viewed(actor, person)
    past = _Past(attach(), subject, moment)
    changed = paging.sliced(past.changed, cursors.get("changed", ""))
    same = paging.sliced(past.same, cursors.get("same", ""))
    return AsOf(
        subject, changed.of(past.versions(changed.items)), same.of(past.versions(same.items)), _is_complete(moment)
    )


def roll_back(actor: Actor, person: str, moment: datetime, *, tokens: list[str], reason: str) -> Saved:
    """The chosen memories, all or none, if each is still as it was shown. Each can be undone from the history."""
    actor.require(Permission.EDIT, honours_limit=True)
    if not 0 < len(tokens) <= MAX_ROLLED_BACK:
        raise InvalidInput(_("Tick between 1 and %(limit)d memories.") % {"limit": MAX_ROLLED_BACK})
    captured.drain()

    def decide(attachment: Attachment) -> list[Change]:
        past = _Past(attachment, subjects.named(attachment, person), moment)
        by_token = {version.token: version for version in past.versions(past.changed) if version.differs}
        if any(token not in by_token for token in tokens):
            raise InvalidInput(
                _("Their memory changed while you were looking, so nothing was rolled back. Look again.")
            )
        return [_going_back(attachment, by_token[token]) for token in dict.fromkeys(tokens)]

    return revise.commit(actor, decide, reason=reason)


def _history(subject: Subject) -> QuerySet[Revision]:
    return limits.revisions().filter(person__in=subject.aliases)


def _is_complete(moment: datetime) -> bool:
    since = capture.status().complete_from
    return bool(since and since <= moment)


class _Past:
    """Backwards from today: a memory was what the first later change found.

    Only those with such a change are read to tell whether they differ. For the others, their date of creation tells.
    """

    def __init__(self, attachment: Attachment, subject: Subject, moment: datetime) -> None:
        self._attachment, self._moment = attachment, moment
        self._spellings = owned.spellings_for(attachment, subject.id)
        self._changes = _history(subject).exclude(before__isnull=True, after__isnull=True)
        self._found_by_first = _nearest(self._changes.filter(at__gt=moment), "before", ("at", "id"))
        self.changed: list[Place] = []
        self.same: list[Place] = []
        live = []
        for kind, prefix, later, names in owned.by_creation(attachment, subject.id, moment):
            if self._found_by_first:
                live += [Address(prefix, key) for key in names if (prefix, key) in self._found_by_first]
                names = [key for key in names if (prefix, key) not in self._found_by_first]
            (self.changed if later else self.same).extend(zip(repeat(RANKS[kind]), repeat(prefix), names))
        self._recorded = self._read(list(self._found_by_first), live)
        for address, version in self._recorded.items():
            (self.changed if version.differs else self.same).append((RANKS[version.examined.kind], *address))
        self.changed.sort()
        self.same.sort()

    def versions(self, places: Sequence[Place]) -> list[Version]:
        addresses = [Address(prefix, key) for _rank, prefix, key in places]
        unread = [address for address in addresses if address not in self._recorded]
        found = self._recorded | self._read(unread, unread)
        return [found[address] for address in addresses if address in found]

    def _read(self, addresses: list[Address], theirs_now: list[Address]) -> dict[Address, Version]:
        if not addresses:
            return {}
        attachment, moment = self._attachment, self._moment
        live = {one.address: one for one in attachment.read(theirs_now, self._spellings)}
        earlier = self._changes.filter(at__lte=moment, key__any=[address.key for address in addresses])
        left_by_last = _nearest(earlier, "after", ("-at", "-id"))
        versions = {}
        for address in addresses:
            then = now = live.get(address)
            if address in self._found_by_first:
                kept = self._found_by_first[address]
                then = snapshots.examine(attachment, address, kept) if kept else None
            if then and (then.memory.created_at or moment) > moment:
                then = None
            if then and not now and then.memory.expires_at and then.memory.expires_at < timezone.now():
                continue
            # Writing the same value again moves the date and is not recorded.
            is_vouched_for = then and (left_by_last.get(address) or {}).get("raw") == then.memory.raw
            unknown = bool(then and not is_vouched_for and (then.memory.updated_at or moment) > moment)
            if then or now:
                versions[address] = Version(address, then, now, unknown)
        return versions


def _nearest(revisions: QuerySet[Revision], side: str, order: tuple[str, str]) -> dict[Address, Any]:
    first = revisions.order_by("prefix", "key", *order).distinct("prefix", "key").values_list("prefix", "key", side)
    return {Address(prefix, key): kept for prefix, key, kept in first}


def _going_back(attachment: Attachment, version: Version) -> Change:
    if version.now is None and (taken := attachment.read_one(version.address)):
        raise Conflict(taken)
    if (past := version.then) is None:
        return Change(Action.ROLLED_BACK, version.address, version.now, None)
    names = ("raw", "updated_at") if version.now else ("raw", "ttl_minutes", *snapshots.DATES)
    columns = {name: getattr(past.memory, name) for name in names}
    back = {fact.fingerprint for fact in past.unmasked.facts}
    for kept in quarantine.opened(attachment, Quarantined.objects.filter(**version.address._asdict()).defer("vectors")):
        if back & kept.examined.by_fingerprint.keys() - (version.now.by_fingerprint.keys() if version.now else set()):
            said = _("“%(fact)s” is in quarantine. Restore it from there, or untick its memory.")
            raise InvalidInput(said % {"fact": snapshots.describe(kept.examined)[:80]})
    return Change(Action.ROLLED_BACK, version.address, version.now, columns, summary=snapshots.describe(past))
