"""Moving a fact out of the agents' store into our schema, and putting it back as it was."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput, NotFound
from memoryadmin.models import Action, Person, Quarantined, Revision
from memoryadmin.rules import removal, values
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.values import MISSING, Json, Path
from memoryadmin.services import (
    audit,
    captured,
    catalog,
    displaced,
    keys,
    limits,
    paging,
    people,
    protections,
    revise,
    snapshots,
)
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, attach
from memoryadmin.services.revise import Change, Ref, Saved
from memoryadmin.store import database

_AS_ITS_REVISION = ("person", "candidates", "prefix", "key", "at", "entry", "account", "reason")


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


def quarantining(old: Examined, *chosen: Fact | None) -> Change:
    """None stands for the whole memory."""
    value = old.memory.value
    frame = removal.frame(value, old.reading) if any(fact and fact.path for fact in chosen) else value

    def item(revision: Revision, fact: Fact | None, gaps: dict[Path, list[int]]) -> Quarantined:
        path, position = fact.path if fact else (), 0
        if removal.in_list(path):
            position, path = int(path[-1]), (*path[:-1], 0)
            for gap in gaps.get(path[:-1], ()):
                position += gap <= position
        raw = values.dumps(removal.with_fact(frame, path, fact.value)) if fact and path else old.memory.raw
        return Quarantined(
            **{name: getattr(revision, name) for name in _AS_ITS_REVISION},
            path=list(path),
            position=position,
            twin=bool(fact) and len(old.by_fingerprint.get(fact.fingerprint if fact else "", ())) > 1,
            row={**(revision.before or {}), "raw": raw},
            secrets=[secret for secret in old.masker.distinct.secrets if values.dumps(secret)[1:-1] in raw],
            vectors=revision.vectors if fact is chosen[0] else {},
            vectors_of=old.memory.fingerprint if fact is chosen[0] else "",
        )

    def then(revision: Revision) -> None:
        gaps = _gaps(old.address)
        Quarantined.objects.bulk_create([item(revision, fact, gaps) for fact in chosen], batch_size=200)

    return replace(revise.without(Action.QUARANTINED, old, *chosen), then=then)


def restore(actor: Actor, item_id: int, *, overwrite: str = "") -> Saved:
    """What the agent wrote in its place gives way only if `overwrite` says that it was `seen`."""

    def decide(attachment: Attachment) -> list[Change]:
        return [restoring(attachment, [get(attachment, item_id)], overwrite)]

    return revise.commit(actor, decide, reason="")


def restoring(attachment: Attachment, together: Sequence[Kept], overwrite: str = "") -> Change:
    """`together` are from one memory."""
    first, ids = together[0], [kept.item.pk for kept in together]
    was = first.examined.memory
    current = attachment.read_one(was.address)
    if current and current.owner.candidates != first.examined.owner.candidates:
        raise InvalidInput(_("This place in the store holds another person's memory now."))
    value, gaps = current.memory.value if current else MISSING, _gaps(was.address, but=ids)
    try:
        for kept in sorted(together, key=lambda kept: kept.item.position):
            value = _put_back(kept, value, current, gaps, overwrite=overwrite == seen(current))
    except removal.Occupied:
        raise Taken(_("Something else has been written in its place, so nothing was restored.")) from None
    columns: dict[str, Any] = {"raw": values.dumps(value)}
    if not current or (not first.item.path and values.same(value, was.value)):
        columns |= {name: getattr(was, name) for name in ("ttl_minutes", *snapshots.DATES)}
        # The agent could not renew it while it was away.
        if was.ttl_minutes and was.expires_at and was.expires_at <= database.now():
            columns["expires_at"] = database.now() + timedelta(minutes=was.ttl_minutes)

    def then(revision: Revision) -> None:
        if dict(Quarantined.objects.filter(id__any=ids).values_list("id", "row")) != {
            one.item.pk: one.item.row for one in together
        }:
            raise database.Contended
        Quarantined.objects.filter(id__any=ids).delete()
        if not Quarantined.objects.filter(entry=first.item.entry_id).exists():
            for taken in Revision.objects.filter(entry=first.item.entry_id).defer("before", "after", "vectors"):
                Revision.objects.filter(pk=taken.pk).update(undone=True)
                displaced.bring_back(taken)

    unchanged = current and values.same(value, current.memory.value)
    fingerprint = values.digest(value)
    vectors = next((kept.item.vectors for kept in together if kept.item.vectors_of == fingerprint), None)
    summary = "; ".join(snapshots.describe(kept.examined) for kept in together[:10])
    return Change(Action.RESTORED, was.address, current, {} if unchanged else columns, None, summary, vectors, then)


def seen(current: Examined | None) -> str:
    return keys.token(current.memory.fingerprint) if current else "gone"


def purge(actor: Actor, item_id: int) -> None:
    actor.require(Permission.EDIT, honours_limit=True)

    def attempt() -> None:
        attachment = attach()
        with attachment.writing():
            discard(actor, attachment, [get(attachment, item_id).item])

    database.retrying(attempt)


def discard(actor: Actor, attachment: Attachment, items: Collection[Quarantined]) -> None:
    """From the history too. The caller holds the write lock."""
    captured.drain()
    for kept in opened(attachment, items):
        item = kept.item
        protections.refuse_changes([item.person, *item.candidates], attachment.rules, removing=True)
        earlier = Revision.objects.filter(Q(at__lte=item.at) | Q(entry=item.entry_id), prefix=item.prefix, key=item.key)
        if item.path:
            for revision in earlier.iterator():
                _strike_out(attachment, revision, kept)
        else:
            earlier.delete()
    Quarantined.objects.filter(id__any=[item.pk for item in items]).delete()
    for address in {(item.prefix, item.key) for item in items}:
        catalog.at(Quarantined.objects.all(), [address]).update(vectors={}, vectors_of="")
    audit.record_each(actor, Action.QUARANTINE_PURGED, [(item.person, {}) for item in items])


def get(attachment: Attachment, item_id: int) -> Kept:
    if not (item := limits.inside(Quarantined.objects.filter(pk=item_id)).first()):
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
    actor.require(Permission.READ, honours_limit=True)
    kept = get(attachment := attach(), item_id)
    return kept, attachment.read_one(kept.examined.address)


def page(actor: Actor, *, person: str = "", cursor: str = "") -> paging.Page[Kept]:
    actor.require(Permission.READ, honours_limit=True)
    items = limits.inside(Quarantined.objects.defer("vectors"))
    found = paging.newest_first(items.filter(person=person) if person else items, "at", cursor=cursor)
    named = people.named(item.person for item in found.items)
    return found.of([replace(kept, person=named.get(kept.item.person)) for kept in opened(attach(), found.items)])


def opened(attachment: Attachment, items: Iterable[Quarantined]) -> list[Kept]:
    items = list(items)
    attachment.load_spellings(label for item in items for label in attachment.rules.person_labels(item.prefix))
    examined = (snapshots.examine(attachment, Address(item.prefix, item.key), item.row) for item in items)
    return [Kept(item, replace(one, secrets=tuple(item.secrets))) for item, one in zip(items, examined, strict=True)]


def _gaps(address: Address, but: Collection[int] = ()) -> dict[Path, list[int]]:
    """By list: the places of its items that are in quarantine."""
    gaps: dict[Path, list[int]] = defaultdict(list)
    items = Quarantined.objects.filter(**address._asdict()).exclude(id__any=but).order_by("position")
    for path, position in items.values_list("path", "position"):
        if removal.in_list(tuple(path)):
            gaps[tuple(path[:-1])].append(position)
    return gaps


def _put_back(
    kept: Kept, value: Json, current: Examined | None, gaps: dict[Path, list[int]], *, overwrite: bool
) -> Json:
    item, was = kept.item, kept.examined.memory.value
    if value is MISSING:
        return was
    if path := tuple(item.path):
        fact = values.get(was, path)
        if removal.in_list(path):
            path = (*path[:-1], item.position - sum(gap < item.position for gap in gaps.get(path[:-1], ())))
        return removal.with_fact(value, path, fact, overwrite=overwrite, twin=item.twin)
    # A whole list or profile takes in the facts that have come since.
    newer = current.reading.facts if current else ()
    if not (newer and all(fact.path for fact in (*newer, *kept.facts))):
        return removal.with_fact(value, (), was, overwrite=overwrite)
    for fact in newer:
        with suppress(*[removal.Occupied] * overwrite):
            was = removal.with_fact(was, fact.path, fact.value)
    return was


def _strike_out(attachment: Attachment, revision: Revision, kept: Kept) -> None:
    """A change to the rest of the memory stays in the history, and can still be undone."""
    said, touched = {fact.words for fact in kept.examined.unmasked.facts}, False
    for side in ("before", "after"):
        if version := getattr(revision, side):
            examined = snapshots.examine(attachment, kept.examined.address, version)
            if paths := [fact.path for fact in examined.unmasked.facts if fact.words in said]:
                value, touched = removal.without(examined.memory.value, examined.reading, paths), True
                setattr(revision, side, None if value is MISSING else version | {"raw": values.dumps(value)})
    is_about_it = any(fact.words[: snapshots.MAX_SUMMARY_LENGTH // 3] in revision.summary for fact in kept.facts)
    raws = [version and version["raw"] for version in (revision.before, revision.after)]
    if is_about_it and (not all(raws) or values.same(*map(values.loads, raws))):
        revision.delete()
    elif touched or is_about_it:
        revision.summary, revision.vectors = "" if is_about_it else revision.summary, None
        revision.save()
