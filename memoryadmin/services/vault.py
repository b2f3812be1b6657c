"""Legal holds and restrictions: keeping a person's rows in our schema, as a copy or in place of the agents'."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial

from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput, NotFound
from memoryadmin.models import Action, Conversation, Protection, Revision, VaultItem
from memoryadmin.rules import ownership, values
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.transcripts import ThreadRows
from memoryadmin.services import audit, background, catalog, holdings, limits, paging, people, snapshots
from memoryadmin.services.access import SYSTEM, Actor, Permission
from memoryadmin.services.attachment import Attachment, attach, write_lock
from memoryadmin.services.holdings import Holdings
from memoryadmin.services.known_ids import KnownIds
from memoryadmin.store import database, whole_rows, writes
from memoryadmin.store.memories import Memory

Kind = Protection.Kind
PLACED = {Kind.HOLD: Action.HELD, Kind.RESTRICTION: Action.RESTRICTED}


def protect(actor: Actor, person: str, kind: Kind, *, reason: str) -> None:
    """The protection commits first. If setting the rows aside then fails, the worker does it."""
    actor.require(Permission.ERASE)
    ownership.check_id(person)
    attachment = attach()
    attachment.require_confirmed()
    attachment.require_privileges()
    if not reason.strip():
        raise InvalidInput(_("Give a reason."))
    with write_lock():
        fields = {"reason": reason, "account": actor.name}
        if Protection.objects.get_or_create(person=person, kind=kind, defaults=fields)[1]:
            audit.record(actor, PLACED[kind], person=person)
            if kind is Kind.HOLD:
                for item in VaultItem.objects.filter(person=person, kind=Kind.RESTRICTION):
                    item.pk, item.kind = None, kind
                    item.save()
    collect([person])


def release(actor: Actor, person: str, kind: Kind) -> int:
    """Ends a hold and drops its copy, or lifts a restriction. Returns how many items had a newer version."""
    actor.require(Permission.ERASE)

    def attempt() -> int:
        attachment = attach()
        with attachment.writing(), attachment.in_checkpointer():
            if not Protection.objects.filter(person=person, kind=kind).delete()[0]:
                raise NotFound(_("It has already been lifted."))
            items = VaultItem.objects.filter(person=person, kind=kind)
            superseded = _put_back(actor, attachment, items.order_by("-id")) if kind is Kind.RESTRICTION else 0
            action = Action.UNRESTRICTED if kind is Kind.RESTRICTION else Action.RELEASED
            audit.record(actor, action, person=person, counts={"items": items.delete()[0], "superseded": superseded})
            background.request(background.SYNC)
        return superseded

    return database.retrying(attempt)


def collect(only: Iterable[str] | None = None) -> None:
    """Copy what is new under each hold, and move what is new under each restriction.

    For everybody it is done all day, so in a large store it then goes by the indexes and the catalog, with no scan.
    """
    protections = Protection.objects.all() if only is None else Protection.objects.filter(person__any=only)
    if not (protected := sorted(set(protections.values_list("person", flat=True)))):
        return
    attachment = attach()
    spellings = KnownIds(attachment, protected)
    leads = holdings.listed_leads(attachment, protected) if only is None else None
    for held in holdings.survey(attachment, [(person,) for person in protected], spellings, leads):
        if not held.is_empty:
            database.retrying(partial(_collect, held, spellings))


def protected(actor: Actor, *, cursor: str = "") -> paging.Page[Protection]:
    actor.require(Permission.READ, honours_limit=True)
    rows = Protection.objects.all()
    if actor.limit:
        rows = rows.filter(
            limits.nowhere_else(), person__any=limits.people_inside(list(rows.values_list("person", flat=True)))
        )
    return paging.newest_first(rows, "at", cursor=cursor)


def memories_of(attachment: Attachment, aliases: Iterable[str]) -> list[tuple[VaultItem, Memory]]:
    items = VaultItem.objects.filter(person__any=aliases, candidates=[], thread_id=None).order_by("id")
    return [(item, _memory(attachment, item)) for item in items]


def conversations_of(aliases: Iterable[str]) -> Iterator[tuple[VaultItem, ThreadRows]]:
    items = VaultItem.objects.filter(person__any=aliases, candidates=[], thread_id__isnull=False).order_by("id")
    return ((item, values.loads(item.content)) for item in items)


def _collect(held: Holdings, spellings: ownership.Spellings) -> None:
    attachment = attach()
    # With two databases ours commits first, so that a crash leaves a row in both rather than in neither.
    with attachment.in_checkpointer(), attachment.writing():
        kinds = set(Protection.objects.filter(person=held.person).values_list("kind", flat=True))
        if Kind.HOLD in kinds:
            _copy(attachment, held)
        if Kind.RESTRICTION in kinds and (held.memories or held.conversations):
            _move(attachment, held, spellings)


def _copy(attachment: Attachment, held: Holdings) -> None:
    """What may be theirs is preserved too."""
    kept = VaultItem.objects.filter(person=held.person, kind=Kind.HOLD)
    known = set(kept.values_list("content_hash", flat=True))
    found = whole_rows.of_memories(attachment.store, held.memories | held.ambiguous_memories)
    items = [_item(held, Kind.HOLD, rows, address=address) for address, rows in found.items()]
    for thread in held.conversations | held.ambiguous_conversations:
        assert attachment.checkpoints
        items.append(
            _item(held, Kind.HOLD, whole_rows.of_thread(attachment.checkpoints, thread.id), thread_id=thread.id)
        )
    ambiguous: dict[Address | str, ownership.Owner] = dict(held.ambiguous_memories.items())
    ambiguous.update((thread.id, owner) for thread, owner in held.ambiguous_conversations.items())
    for item in items:
        owner = ambiguous.get(Address(item.prefix, item.key) if item.thread_id is None else item.thread_id)
        item.candidates = sorted(owner.candidates) if owner else []
    VaultItem.objects.bulk_create([item for item in items if item.content_hash not in known], batch_size=200)


def _move(attachment: Attachment, held: Holdings, spellings: ownership.Spellings) -> None:
    catalog.refresh(attachment, held.memories)  # so that their name and contacts are on record before they go
    holdings.lock(attachment, [held], spellings)
    found = whole_rows.of_memories(attachment.store, held.memories)
    items = [_item(held, Kind.RESTRICTION, rows, address=address) for address, rows in found.items()]
    for thread in held.conversations:
        assert attachment.checkpoints
        rows = whole_rows.of_thread(attachment.checkpoints, thread.id, remove=True)
        items.append(_item(held, Kind.RESTRICTION, rows, thread_id=thread.id))
    VaultItem.objects.bulk_create(items, batch_size=200)
    writes.delete(attachment.store, found)
    catalog.refresh(attachment, found)
    Conversation.objects.filter(thread_id__any=[thread.id for thread in held.conversations]).delete()
    people.refresh(attachment, held.aliases)
    counts = {"memories": len(found), "conversations": len(held.conversations)}
    audit.record(SYSTEM, Action.SET_ASIDE, person=held.person, counts=counts)


def _put_back(actor: Actor, attachment: Attachment, newest_first: Iterable[VaultItem]) -> int:
    attachment.require_privileges()
    database.never_wait()
    addresses, superseded = set(), 0
    for item in newest_first:
        rows = values.loads(item.content)
        if item.thread_id is None:
            addresses.add(Address(item.prefix, item.key))
            if not whole_rows.put_memory(attachment.store, rows):
                superseded += _keep_in_history(actor, attachment, item)
        elif attachment.checkpoints:
            superseded += _put_back_conversation(attachment, item, rows)
        else:
            raise InvalidInput(_("There are conversations to put back, but the checkpointer's tables are gone."))
    catalog.refresh(attachment, addresses)
    return superseded


def _put_back_conversation(attachment: Attachment, item: VaultItem, rows: ThreadRows) -> bool:
    """The shallow saver has room for one state per id, so beside a newer one ours gets an id of its own."""
    tables, thread_id = attachment.checkpoints, item.thread_id or ""
    assert tables
    live = whole_rows.of_thread(tables, thread_id)["checkpoints"] if tables.shallow else []
    if displaced := bool(live) and live != rows["checkpoints"]:
        rows = {name: [row | {"thread_id": f"{thread_id}~{item.pk}"} for row in held] for name, held in rows.items()}
        # The old id may have been all that said whose it is.
        owner = dict.fromkeys(attachment.config.threads.metadata_keys[:1], item.person)
        rows["checkpoints"] = [row | {"metadata": owner | row["metadata"]} for row in rows["checkpoints"]]
    whole_rows.put_thread(tables, rows)
    return displaced


def _keep_in_history(actor: Actor, attachment: Attachment, item: VaultItem) -> bool:
    """A newer row is never overwritten, and the older one is not lost: undoing this change brings it back."""
    older = _memory(attachment, item)
    newer = attachment.read_one(older.address)
    if newer is None:
        raise database.Contended
    if newer.memory.raw == older.raw:
        return False
    entry = audit.record(actor, Action.SUPERSEDED, person=item.person)
    Revision.objects.create(
        person=item.person,
        **older.address._asdict(),
        entry=entry,
        action=entry.action,
        account=actor.name,
        at=entry.at,
        summary=snapshots.describe(attachment.examine(older))[: snapshots.MAX_SUMMARY_LENGTH],
        before=snapshots.take(older),
        after=snapshots.take(newer.memory) if newer.owner == attachment.examine(older).owner else None,
        vectors={row["field_name"]: row["embedding"] for row in values.loads(item.content).get("store_vectors", [])},
    )
    return True


def _item(
    held: Holdings, kind: Kind, rows: ThreadRows, *, address: Address | None = None, thread_id: str | None = None
) -> VaultItem:
    content = values.dumps(rows)
    # A read that only renews the expiry makes no new version.
    version = values.dumps([address, rows["store"][0]["value"]]) if address else content
    place = {"prefix": address.prefix, "key": address.key} if address else {"thread_id": thread_id}
    content_hash = hashlib.sha256(version.encode()).hexdigest()
    return VaultItem(person=held.person, kind=kind, content=content, content_hash=content_hash, **place)


def _memory(attachment: Attachment, item: VaultItem) -> Memory:
    [row] = values.loads(item.content)["store"]
    # PostgreSQL also has 'infinity' and years of five digits.
    moments = {
        name: datetime.fromisoformat(row[name]) for name in snapshots.DATES if row.get(name) and row[name][4] == "-"
    }
    fields = attachment.rules.fields_of(values.loads(row["value"]))
    return Memory(
        Address(item.prefix, item.key), row["value"], ttl_minutes=row.get("ttl_minutes"), fields=fields, **moments
    )
