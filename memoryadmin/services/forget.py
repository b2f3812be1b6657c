"""Forgetting facts permanently: from the store, the vectors and all our tables, with no undo."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from memoryadmin.models import Action, Confirmation, LedgerEntry, Mark, Quarantined, RequestFact, Revision, RunItem
from memoryadmin.models.guard import ABOUT_FACTS
from memoryadmin.rules import removal, values
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.patterns import Address
from memoryadmin.services import audit, captured, catalog, echoes, edit, keys, protections, quarantine, revise
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, attach, write_lock
from memoryadmin.services.revise import Change, Ref, Saved
from memoryadmin.store import database

BY_FINGERPRINT: tuple[Any, ...] = (Confirmation, Mark, RunItem, *ABOUT_FACTS)


@dataclass(frozen=True)
class Preview:
    facts: list[tuple[Examined, Fact]]
    revisions: int
    # Forgetting leaves them alone.
    conversations: list[str]


def preview(actor: Actor, refs: Sequence[Ref]) -> Preview:
    actor.require(Permission.EDIT, honours_limit=True)
    attachment = attach()
    chosen = _chosen(attachment, refs)
    revisions = catalog.at(Revision.objects.all(), {ref.address for ref in refs}).count()
    for person in {examined.owner.person for examined, _fact in chosen} - {""}:
        audit.record(actor, Action.VIEWED, person=person)
    return Preview(chosen, revisions, conversations_holding(actor, chosen))


def conversations_holding(actor: Actor, chosen: Sequence[tuple[Examined, Fact]]) -> list[str]:
    """The conversations of the facts' people that hold one of the texts word for word."""
    actor.require(Permission.EDIT, honours_limit=True)
    return echoes.of_facts(attach(), chosen)


def forget(actor: Actor, refs: Sequence[Ref], *, only_of: str = "", then: Callable[[], None] = lambda: None) -> Saved:
    """The whole history of each memory goes too, because any revision of it may hold the fact.

    With `only_of`, anyone else's fact is treated as gone. `then` runs in the transaction.
    """
    remaining: list[str] = []
    forgotten: dict[Address, set[str]] = {}

    def decide(attachment: Attachment) -> list[Change]:
        by_address: dict[Address, tuple[Examined, set[values.Path]]] = {}
        for examined, fact in _chosen(attachment, refs):
            if only_of and examined.owner.person != only_of:
                raise revise.Conflict(None)
            old, paths = by_address.setdefault(examined.address, (examined, set()))
            if old.memory.raw != examined.memory.raw:
                raise revise.Conflict(examined)
            said = (old.unmasked.at(fact.path) or fact).text
            # An agent that learns a thing twice lists it twice.
            twins = (one for one in old.unmasked.facts if fact.path and said and not fact.field and one.text == said)
            paths.update([fact.path, *(twin.path for twin in twins)])
        remaining[:] = [
            fact.fingerprint
            for old, paths in by_address.values()
            for fact in old.reading.facts
            if fact.path not in paths and () not in paths
        ]
        forgotten.update(
            (old.address, {fact.words for fact in old.unmasked.facts if fact.path in paths})
            for old, paths in by_address.values()
            if () not in paths
        )
        return [
            revise.rewritten(Action.FORGOTTEN, old, removal.without(old.memory.value, old.reading, paths))
            for old, paths in by_address.values()
        ]

    def finish(saved: Saved) -> None:
        addresses = {ref.address for ref in refs}
        catalog.at(Revision.objects.all(), addresses).delete()
        for model in BY_FINGERPRINT:
            catalog.at(model.objects.exclude(fingerprint__any=remaining), addresses).delete()
        _forget_quarantined(addresses, forgotten)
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
    actor.require(Permission.EDIT, honours_limit=True)
    if not actor.limit.covers(address.prefix):
        return ""
    with write_lock():
        captured.drain()
        revisions = Revision.objects.filter(**address._asdict())
        people = set(revisions.values_list("person", flat=True))
        protections.refuse_changes(people, attach().rules, removing=True)
        deleted, _by_model = revisions.delete()
        current = attach().read_one(address)
        remaining = [fact.fingerprint for fact in current.reading.facts] if current else []
        for model in BY_FINGERPRINT:
            model.objects.filter(**address._asdict()).exclude(fingerprint__any=remaining).delete()
        Quarantined.objects.filter(**address._asdict()).update(vectors={}, vectors_of="")
        for person in people:
            audit.record(actor, Action.FORGOTTEN, person=person, counts={"revisions": deleted})
    return max(people, default="")


def _forget_quarantined(addresses: set[Address], forgotten: dict[Address, set[str]]) -> None:
    """Other facts that were quarantined from a list stay, without the vectors, which were of the whole list."""
    items = catalog.at(Quarantined.objects.all(), addresses)
    for kept in quarantine.opened(attach(), items):
        said = forgotten.get(kept.examined.address)
        if said is None or any(fact.words in said for fact in kept.examined.unmasked.facts):
            kept.item.delete()
    items.update(vectors={}, vectors_of="")


def _chosen(attachment: Attachment, refs: Sequence[Ref]) -> list[tuple[Examined, Fact]]:
    located = (revise.locate(attachment, ref) for ref in dict.fromkeys(refs))
    return [(examined, fact or edit.whole(examined)) for examined, fact in located]
