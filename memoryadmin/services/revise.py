"""The one way in which staff change a memory: compare, write, and keep the history, in one transaction."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput, MemoryAdminError, NotAllowed
from memoryadmin.models import Action, Revision
from memoryadmin.rules import facts, masking, profile_schema, removal, values
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.masking import Masker
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.values import MISSING, Json, Path
from memoryadmin.services import audit, captured, catalog, displaced, limits, protections, reach, snapshots
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, attach, attribution
from memoryadmin.store import database, memories, tables, vectors, writes
from memoryadmin.store.memories import Memory

MAX_REASON_LENGTH = 500
FINAL = (Action.FORGOTTEN, Action.REDACTED, Action.WORDS_REDACTED)
PUTTING_BACK = (Action.UNDONE, Action.RESTORED, Action.ROLLED_BACK)
REMOVING = (Action.DELETED, Action.QUARANTINED, Action.REPLACED, Action.FACT_EXPIRED)


class Conflict(MemoryAdminError):
    """The memory is no longer what the account saw. Nothing was written."""

    exit_code = 1

    def __init__(self, current: Examined | None) -> None:
        super().__init__(
            _("This memory changed while you were looking at it, so nothing was saved.")
            if current
            else _("This memory was deleted while you were looking at it, so nothing was saved.")
        )
        self.current = current


@dataclass(frozen=True)
class Ref:
    """A fact, or a whole memory, as somebody saw it."""

    address: Address
    path: Path
    fingerprint: str
    # Its memory holds a secret, which could be guessed from a fingerprint, so links carry it encrypted.
    guarded: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Change:
    action: Action
    address: Address
    old: Examined | None
    # The columns to set, or None to delete the row. All others keep what they hold at the moment of writing.
    columns: Mapping[str, Any] | None
    fact: Fact | None = None
    summary: str = ""
    # The vectors to put back, when they are known.
    vectors: dict[str, str] | None = None
    # Records in our own tables what goes with the change, in its transaction.
    then: Callable[[Revision], None] | None = None
    # Another memory that must be unchanged too.
    witnesses: tuple[Examined, ...] = ()


@dataclass
class Saved:
    revisions: list[Revision] = field(default_factory=list)
    # Texts left without an embedding, because no embedder is configured.
    unembedded: int = 0


def ref_to(examined: Examined, fact: Fact | None = None) -> Ref:
    seen = (fact.path, fact.fingerprint) if fact else ((), examined.memory.fingerprint)
    return Ref(examined.address, *seen, guarded=bool(examined.masker))


def locate(attachment: Attachment, ref: Ref) -> tuple[Examined, Fact | None]:
    """The memory, and the fact unless `ref` is a whole memory that is more than one fact."""
    current = attachment.read_one(ref.address)
    if current and (fact := current.reading.find(ref.path, ref.fingerprint)):
        return current, fact
    if current and not ref.path and current.memory.fingerprint == ref.fingerprint:
        return current, None
    raise Conflict(current)


def rewritten(action: Action, old: Examined, value: Json, *, fact: Fact | None = None, summary: str = "") -> Change:
    """The change that gives a memory a new value. MISSING deletes it."""
    columns = None if value is MISSING else {"raw": values.dumps(value), "updated_at": database.now()}
    return Change(action, old.address, old, columns, fact, summary)


def without(action: Action, old: Examined, *gone: Fact | None) -> Change:
    """The change that takes facts away. Nobody told the agent anything new, so the order of its recall stays."""
    value = removal.without(old.memory.value, old.reading, [fact.path if fact else () for fact in gone])
    summary = "; ".join(fact.words for fact in gone[:10] if fact) if len(gone) > 1 else ""
    return Change(
        action, old.address, old, None if value is MISSING else {"raw": values.dumps(value)}, gone[0], summary
    )


def created(address: Address, value: Json, *, summary: str, expires_at: datetime | None = None) -> Change:
    now = database.now()
    columns = {"raw": values.dumps(value), "created_at": now, "updated_at": now, "expires_at": expires_at}
    return Change(Action.ADDED, address, None, columns, summary=summary)


def check_reason(reason: str) -> None:
    values.check_text(reason)
    if len(reason) > MAX_REASON_LENGTH:
        raise InvalidInput(_("The reason can have at most %(limit)d characters.") % {"limit": MAX_REASON_LENGTH})


def commit(
    actor: Actor,
    decide: Callable[[Attachment], Sequence[Change]],
    *,
    reason: str,
    recheck: Callable[[], None] = lambda: None,
    finish: Callable[[Saved], None] = lambda saved: None,
) -> Saved:
    """`decide` reads without locks, and is asked again if a row changes before we lock it.

    `recheck` and `finish` run inside the transaction, before and after the changes.
    """
    actor.require(Permission.EDIT, honours_limit=True)
    check_reason(reason)

    def attempt() -> Saved:
        attachment = attach()
        tables.require_privileges(attachment.store.all)
        changes = decide(attachment)
        for change in changes:
            _keep_to_limit(attachment, change)
            _check(attachment, change)
            _keep_secrets(actor, change)
        plans = [_plan_vectors(attachment, change) for change in changes]
        saved = Saved(unembedded=sum(plan.missing for plan in plans if plan))
        with attachment.writing():
            if not changes or any(change.action in FINAL for change in changes):
                captured.drain()
            recheck()
            for change in changes:
                _refuse_if_protected(attachment, change)
            database.never_wait()
            addresses = [change.address for change in changes]
            witnesses = {one.address: one.memory.raw for change in changes for one in change.witnesses}
            locked = memories.fetch(attachment.store, attachment.rules, [*addresses, *witnesses], lock=True)
            if any(address not in locked or locked[address].raw != raw for address, raw in witnesses.items()):
                raise database.Contended
            for change, plan in zip(changes, plans, strict=True):
                saved.revisions.append(_apply(actor, attachment, change, locked.get(change.address), plan, reason))
            said = displaced.at(addresses)
            catalog.refresh(attachment, addresses)
            for change, revision in zip(changes, saved.revisions, strict=True):
                if change.then:
                    change.then(revision)
            displaced.keep(said, [revision for revision in saved.revisions if revision.action not in FINAL])
            finish(saved)
        return saved

    return database.retrying(attempt)


def _apply(
    actor: Actor, attachment: Attachment, change: Change, locked: Memory | None, plan: vectors.Plan | None, reason: str
) -> Revision:
    store, address = attachment.store, change.address
    if (locked and locked.raw) != (change.old and change.old.memory.raw):
        raise database.Contended
    old_vectors = vectors.read(store, address) if plan or change.columns is None else {}
    if change.columns is None:
        writes.delete(store, [address])
    elif locked is None:
        writes.insert(store, Memory(address, **change.columns))
    elif change.columns:
        writes.update(store, replace(locked, **change.columns), change.columns)
    if plan:
        vectors.replace(store, address, plan.vectors)
    new = attachment.read_one(address)
    subject = new or change.old
    assert subject
    origin = change.fact.provenance if change.fact else change.old.reading.provenance if change.old else None
    entry = audit.record(actor, change.action, person=subject.owner.person)
    unchanged = change.columns == {}
    return Revision.objects.create(
        **attribution(subject.owner),
        **address._asdict(),
        entry=entry,
        action=change.action,
        account=actor.name,
        at=entry.at,
        reason=masking.masked(reason),
        summary=(masking.masked(change.summary) or snapshots.describe(change.old or subject, change.fact))[
            : snapshots.MAX_SUMMARY_LENGTH
        ],
        source=origin.source if origin else "",
        before=None if unchanged else snapshots.take(locked),
        after=None if unchanged else snapshots.take(new.memory if new else None),
        vectors=old_vectors,
    )


def _refuse_if_protected(attachment: Attachment, change: Change) -> None:
    if change.old:
        owner = change.old.owner
    else:
        value = values.loads(change.columns["raw"]) if change.columns else None
        owner = attachment.examine(Memory(change.address, "", fields=attachment.rules.fields_of(value))).owner
    protections.refuse_changes(owner.candidates, attachment.rules, removing=change.action in FINAL)


def _plan_vectors(attachment: Attachment, change: Change) -> vectors.Plan | None:
    if not change.columns or "raw" not in change.columns:
        return None
    if change.vectors is not None:
        return vectors.Plan(change.vectors)
    return vectors.plan(
        attachment.store,
        change.old.memory if change.old else None,
        change.columns["raw"],
        index_fields=attachment.config.store.index_fields,
        embedder=settings.EMBEDDINGS,
    )


def _check(attachment: Attachment, change: Change) -> None:
    """Taking something away for good, or putting back what was there, is never refused."""
    if not change.columns or "raw" not in change.columns or change.action in (*FINAL, *PUTTING_BACK):
        return
    memory = Memory(change.address, change.columns["raw"])
    if change.action not in REMOVING:
        values.check_storable(memory.value)
    new = snapshots.examine_version(attachment, memory)
    if change.old and change.old.owner.person not in ("", new.owner.person):
        raise InvalidInput(_("This would change whose memory it is. Delete it, and add one for the other person."))
    schema = new.owner.layout.json_schema if new.owner.layout else None
    if schema and new.kind == "profile":
        # What the agent already wrote outside the schema must not block a correction of another field.
        tolerated = profile_schema.violations(schema, _profile(change.old))
        if problems := profile_schema.violations(schema, _profile(new)) - tolerated:
            lines = (f"{facts.label(path) or _('Profile')}: {problem}." for path, problem in problems)
            raise InvalidInput(new.masker.text("\n".join(sorted(lines))))


def _keep_to_limit(attachment: Attachment, change: Change) -> None:
    """Nobody is brought inside by writing a memory for them, which would open their conversations."""
    if not (limit := limits.current()):
        return
    if not limit.covers(change.address.prefix):
        raise NotAllowed(_("That place is outside your namespaces: %(namespaces)s.") % {"namespaces": limit})
    if change.columns and "raw" in change.columns:
        new = snapshots.examine_version(attachment, Memory(change.address, change.columns["raw"])).owner
        same = change.old.owner.candidates == new.candidates if change.old else False
        if same or (change.action in PUTTING_BACK and not new.person):
            return
        if any(reach.of(attachment, [person]) is reach.Reach.NOTHING for person in new.candidates):
            raise InvalidInput(
                _("With a limit, memories can be added only for people who already have some inside it.")
            )


def _keep_secrets(actor: Actor, change: Change) -> None:
    """A mask is never stored, and taking away the words that give a secret away is no way to read it."""
    if not change.columns or "raw" not in change.columns or change.action in (*FINAL, *PUTTING_BACK):
        return
    raw = change.columns["raw"]
    if masking.count_masks(raw) > (masking.count_masks(change.old.memory.raw) if change.old else 0):
        raise InvalidInput(_("The text holds the dots that stand for a masked secret. Remove them."))
    if change.old and (masker := change.old.masker):
        value = values.loads(raw)
        shown = Masker.of(change.address.key, value).value(value)
        # A short secret that is left elsewhere once its own fact has gone is just a number.
        masker = masker.distinct if change.action in REMOVING else masker
        if not values.same(masker.value(shown), shown):
            if not actor.can(Permission.REVEAL):
                raise InvalidInput(_("This change would uncover a masked secret. Redact the secret first."))
            audit.record(actor, Action.REVEALED, person=change.old.owner.person)


def _profile(examined: Examined | None) -> Json:
    return facts.profile_of(examined.memory.value, examined.reading) if examined else {}
