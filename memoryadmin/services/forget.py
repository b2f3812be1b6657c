"""Forgetting facts permanently: from the store, the vectors and all our tables, with no undo."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from memoryadmin.models import Action, Confirmation, LedgerEntry, RequestFact, Revision
from memoryadmin.rules import values
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.values import MISSING
from memoryadmin.services import audit, catalog, edit, holdings, keys, protections, revise
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, attach, write_lock
from memoryadmin.services.revise import Change, Ref, Saved
from memoryadmin.store import conversations, database

# Shorter texts would be found in any conversation by chance.
MIN_SEARCHED_LENGTH = 6


@dataclass(frozen=True)
class Preview:
    facts: list[tuple[Examined, Fact]]
    revisions: int
    # Forgetting leaves them alone.
    conversations: list[str]


def preview(actor: Actor, refs: Sequence[Ref]) -> Preview:
    actor.require(Permission.EDIT)
    attachment = attach()
    chosen = _chosen(attachment, refs)
    revisions = catalog.at(Revision.objects.all(), {ref.address for ref in refs}).count()
    for person in {examined.owner.person for examined, _fact in chosen} - {""}:
        audit.record(actor, Action.VIEWED, person=person)
    return Preview(chosen, revisions, conversations_holding(actor, chosen))


def conversations_holding(actor: Actor, chosen: Sequence[tuple[Examined, Fact]]) -> list[str]:
    """The conversations of the facts' people that hold one of the texts word for word."""
    actor.require(Permission.EDIT)
    attachment = attach()
    facts = [one for examined, fact in chosen for one in ([fact] if fact.path else examined.reading.facts)]
    texts = [fact.text for fact in facts if len(fact.text) >= MIN_SEARCHED_LENGTH]
    if not (texts and attachment.checkpoints):
        return []
    people = {person for examined, _fact in chosen for person in examined.owner.candidates}
    theirs = {thread_id for person in people for thread_id in holdings.conversations_of(attachment, person)}
    return sorted(conversations.holding_text(attachment.checkpoints, theirs, texts))


def forget(actor: Actor, refs: Sequence[Ref], *, only_of: str = "", then: Callable[[], None] = lambda: None) -> Saved:
    """The whole history of each memory goes too, because any revision of it may hold the fact.

    With `only_of`, anyone else's fact is treated as gone. `then` runs in the transaction.
    """
    remaining: list[str] = []

    def decide(attachment: Attachment) -> list[Change]:
        by_address: dict[Address, tuple[Examined, set[values.Path]]] = {}
        for examined, fact in _chosen(attachment, refs):
            if only_of and examined.owner.person != only_of:
                raise revise.Conflict(None)
            old, paths = by_address.setdefault(examined.address, (examined, set()))
            if old.memory.raw != examined.memory.raw:
                raise revise.Conflict(examined)
            # An agent that learns a thing twice lists it twice.
            twins = (
                one for one in old.reading.facts if fact.path and fact.text and not fact.field and one.text == fact.text
            )
            paths.update([fact.path, *(twin.path for twin in twins)])
        remaining[:] = [
            fact.fingerprint
            for old, paths in by_address.values()
            for fact in old.reading.facts
            if fact.path not in paths and () not in paths
        ]
        return [revise.rewritten(Action.FORGOTTEN, old, without(old, paths)) for old, paths in by_address.values()]

    def finish(saved: Saved) -> None:
        addresses = {ref.address for ref in refs}
        catalog.at(Revision.objects.all(), addresses).delete()
        catalog.at(Confirmation.objects.exclude(fingerprint__any=remaining), addresses).delete()
        for person in {revision.person for revision in saved.revisions} - {""}:
            theirs = {Address(one.prefix, one.key) for one in saved.revisions if one.person == person}
            tokens = sorted({token(ref) for ref in refs if ref.address in theirs})
            LedgerEntry.objects.create(people=[audit.person_hash(person)], at=database.now(), facts=tokens)
        for ref in refs:
            asked = RequestFact.objects.filter(**ref.address._asdict())
            (asked.filter(fingerprint=ref.fingerprint) if ref.path else asked).delete()
        then()

    return revise.commit(actor, decide, reason="", finish=finish)


def token(ref: Ref) -> str:
    """How the ledger knows a forgotten fact."""
    return keys.token(ref.address, ref.fingerprint)


def is_present(ref: Ref) -> bool:
    try:
        revise.locate(attach(), ref)
    except revise.Conflict:
        return False
    return True


def forget_history(actor: Actor, address: Address) -> str:
    """For text that was edited away or deleted and lives on only in the history. Returns whose it was."""
    actor.require(Permission.EDIT)
    with write_lock():
        revisions = Revision.objects.filter(**address._asdict())
        people = set(revisions.values_list("person", flat=True))
        protections.refuse_changes(people, attach().rules, removing=True)
        deleted, _by_model = revisions.delete()
        current = attach().read_one(address)
        remaining = [fact.fingerprint for fact in current.reading.facts] if current else []
        Confirmation.objects.filter(**address._asdict()).exclude(fingerprint__any=remaining).delete()
        for person in people:
            audit.record(actor, Action.FORGOTTEN, person=person, counts={"revisions": deleted})
    return max(people, default="")


def _chosen(attachment: Attachment, refs: Sequence[Ref]) -> list[tuple[Examined, Fact]]:
    located = (revise.locate(attachment, ref) for ref in dict.fromkeys(refs))
    return [(examined, fact or edit.whole(examined)) for examined, fact in located]


def without(old: Examined, paths: set[values.Path]) -> values.Json:
    value = MISSING if () in paths else old.memory.value
    # From the end, so that removing an item does not move those still to be removed.
    for fact in reversed(old.reading.facts):
        if fact.path in paths and value is not MISSING:
            value = values.put(value, fact.path, MISSING)
    return value
