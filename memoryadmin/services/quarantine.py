"""Moving a fact out of the agents' store into our schema, and putting it back as it was."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput, NotFound
from memoryadmin.models import Action, Person, Quarantined, Revision
from memoryadmin.rules import values
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.values import MISSING, Json
from memoryadmin.services import audit, catalog, keys, paging, people, protections, revise
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, attach
from memoryadmin.services.revise import Change, Ref, Saved
from memoryadmin.store import database
from memoryadmin.store.memories import Memory


class Taken(InvalidInput):
    """The agent has put something else where the fact was."""


@dataclass(frozen=True)
class Kept:
    item: Quarantined
    # Its row as it was, holding this fact alone.
    examined: Examined
    person: Person | None = None

    @property
    def facts(self) -> list[Fact]:
        return list(self.examined.reading.facts)


def quarantining(old: Examined, fact: Fact | None) -> Change:
    path = fact.path if fact else ()
    alone = old.memory.value
    for other in reversed(old.reading.facts):
        if path and other.path != path:
            alone = values.put(alone, other.path, MISSING)
    in_list = bool(path) and isinstance(path[-1], int)

    def then(revision: Revision) -> None:
        assert revision.before
        Quarantined.objects.create(
            **{name: getattr(revision, name) for name in ("person", "candidates", "prefix", "key", "at", "entry")},
            account=revision.account,
            reason=revision.reason,
            path=[*path[:-1], 0] if in_list else list(path),
            position=int(path[-1]) if in_list else 0,
            row=revision.before | ({"raw": values.dumps(alone)} if path else {}),
            vectors=revision.vectors,
            vectors_of=old.memory.fingerprint,
        )

    return replace(revise.without(Action.QUARANTINED, old, fact), then=then)


def restore(actor: Actor, item_id: int, *, overwrite: str = "") -> Saved:
    """What the agent wrote in its place gives way only if `overwrite` says that it was `seen`."""

    def decide(attachment: Attachment) -> list[Change]:
        return [restoring(attachment, get(attachment, item_id), overwrite)]

    return revise.commit(actor, decide, reason="")


def restoring(attachment: Attachment, kept: Kept, overwrite: str = "") -> Change:
    item, was = kept.item, kept.examined.memory
    current = attachment.read_one(was.address)
    if current and current.owner.candidates != kept.examined.owner.candidates:
        raise InvalidInput(_("This place in the store holds another person's memory now."))
    value = _put_back(item, was, current, overwrite == seen(current)) if current else was.value
    columns = {"raw": values.dumps(value)}
    if not (current and item.path):
        columns |= {name: getattr(was, name) for name in ("ttl_minutes", *revise.DATES)}

    def then(revision: Revision) -> None:
        if not Quarantined.objects.filter(pk=item.pk, row=item.row).delete()[0]:
            raise database.Contended
        Revision.objects.filter(entry=item.entry_id).update(undone=True)

    unchanged = current and values.same(value, current.memory.value)
    vectors = item.vectors if values.digest(value) == item.vectors_of else None
    summary = revise.describe(kept.examined)
    return Change(Action.RESTORED, was.address, current, {} if unchanged else columns, None, summary, vectors, then)


def seen(current: Examined | None) -> str:
    return keys.token(current.memory.fingerprint) if current else "gone"


def purge(actor: Actor, item_id: int) -> None:
    actor.require(Permission.EDIT)

    def attempt() -> None:
        attachment = attach()
        with attachment.writing():
            discard(actor, attachment, [get(attachment, item_id).item])

    database.retrying(attempt)


def discard(actor: Actor, attachment: Attachment, items: Collection[Quarantined]) -> None:
    """With the history that holds them: that of their memory, up to the quarantine. The caller holds the write lock."""
    for item in items:
        protections.refuse_changes([item.person, *item.candidates], attachment.rules, removing=True)
        Revision.objects.filter(prefix=item.prefix, key=item.key, entry_id__lte=item.entry_id).delete()
    Quarantined.objects.filter(id__any=[item.pk for item in items]).delete()
    audit.record_each(actor, Action.QUARANTINE_PURGED, [(item.person, {}) for item in items])


def get(attachment: Attachment, item_id: int) -> Kept:
    if not (item := Quarantined.objects.filter(pk=item_id).first()):
        raise NotFound(_("This is no longer in quarantine. It was restored, purged or erased."))
    return opened(attachment, [item])[0]


def holding(refs: Collection[Ref]) -> list[Quarantined]:
    """Those that hold one of these facts, or are all or part of one of these memories."""
    items = catalog.at(Quarantined.objects.defer("vectors"), {ref.address for ref in refs})
    return [
        kept.item
        for kept in opened(attach(), items)
        if any(
            ref.address == kept.examined.address and (not ref.path or ref.fingerprint in kept.examined.by_fingerprint)
            for ref in refs
        )
    ]


def show(actor: Actor, item_id: int) -> tuple[Kept, Examined | None]:
    """With what the store holds in its place now."""
    actor.require(Permission.READ)
    kept = get(attachment := attach(), item_id)
    return kept, attachment.read_one(kept.examined.address)


def page(actor: Actor, *, person: str = "", cursor: str = "") -> paging.Page[Kept]:
    actor.require(Permission.READ)
    items = Quarantined.objects.defer("vectors")
    found = paging.newest_first(items.filter(person=person) if person else items, "at", cursor=cursor)
    named = people.named(item.person for item in found.items)
    return found.of([replace(kept, person=named.get(kept.item.person)) for kept in opened(attach(), found.items)])


def opened(attachment: Attachment, items: Iterable[Quarantined]) -> list[Kept]:
    items = list(items)
    attachment.load_spellings(label for item in items for label in attachment.rules.person_labels(item.prefix))
    return [Kept(item, revise.examine_snapshot(attachment, Address(item.prefix, item.key), item.row)) for item in items]


def _put_back(item: Quarantined, was: Memory, current: Examined, replace_newer: bool) -> Json:
    path, value = tuple(item.path), current.memory.value
    fact, there = values.get(was.value, path), values.get(value, path)
    if path and isinstance(path[-1], int) and isinstance(listed := values.get(value, path[:-1]), list):
        # The agent may have learnt it again. A twin that was there all along is not that.
        restored = values.put(value, path[:-1], [*listed[: item.position], fact, *listed[item.position :]])
        relearnt = any(values.same(one, fact) for one in listed) and values.digest(restored) != item.vectors_of
        return value if relearnt else restored
    if path and isinstance(path[-1], int):
        path, fact, there = path[:-1], [fact], values.get(value, path[:-1])
    parents = (values.get(value, path[:length]) for length in range(len(path)))
    is_free = there is MISSING and all(parent is MISSING or isinstance(parent, dict) for parent in parents)
    if not (is_free or replace_newer or values.same(there, fact)):
        raise Taken(_("The agent has written something else in its place, so nothing was restored."))
    return values.put(value, path, fact) if is_free or there is not MISSING else was.value
