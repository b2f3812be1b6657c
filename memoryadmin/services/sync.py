"""Bringing the catalog up to date, in short transactions that are safe to repeat or interrupt."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from django.db.models import Exists, Max, OuterRef
from django.utils import timezone

from memoryadmin.models import (
    CatalogEntry,
    Conversation,
    Person,
    Protection,
    Quarantined,
    Revision,
    SyncState,
    ThreadOwner,
)
from memoryadmin.models.guard import ABOUT_FACTS
from memoryadmin.rules.ownership import Spellings
from memoryadmin.rules.patterns import Address
from memoryadmin.services import background, captured, catalog, holdings, people
from memoryadmin.services.attachment import Attachment, attach, attribution, current_version
from memoryadmin.services.known_ids import KnownIds
from memoryadmin.store import catalog_joins, conversations, database, memories

BATCH = 2000
THOROUGH_EVERY = timedelta(hours=1)
# The periodic sync rests this many times as long as it ran, to leave a large database to its agents.
REST_FACTOR = 10
SYNCED_AT_ONCE = 5000
OUTDATED_RULES = -1
# By then, a run that named its owner has stored a checkpoint, or never will.
UNSTORED_AFTER = timedelta(days=1)

Progress = Callable[[int], None]


@dataclass
class Synced:
    indexed: int = 0
    removed: int = 0


@dataclass(frozen=True)
class Status:
    confirmed: bool
    # Lists may still lack rows, or show them under the previous configuration.
    building: bool


def sync(*, thorough: bool = True, progress: Progress = lambda indexed: None) -> Synced:
    """A quick sync compares dates. A thorough one also compares content and rereads the directory."""
    started = time.monotonic()
    synced = Synced()
    captured.drain()
    while True:
        attachment = attach()
        try:
            spellings = KnownIds(attachment)
            _outdate_respelled(attachment, spellings)
            _sync_memories(attachment, spellings, thorough, synced, progress)
            _sync_conversations(attachment)
            if thorough or state().rules != attachment.version:
                _sync_people(attachment)
            if thorough:
                _drop_guard_leftovers(attachment)
            break
        except database.Contended:
            continue  # the configuration changed
    finished = {"rules": attachment.version, "finished_at": timezone.now(), "seconds": time.monotonic() - started}
    SyncState.objects.update_or_create(pk=1, defaults=finished | ({"thorough_at": timezone.now()} if thorough else {}))
    return synced


def sync_if_due() -> None:
    last, now = state(), timezone.now()
    rested = not last.finished_at or now - last.finished_at >= timedelta(seconds=last.seconds * REST_FACTOR)
    if rested or last.rules != current_version():
        sync(thorough=not last.thorough_at or now - last.thorough_at > THOROUGH_EVERY)


def sync_soon() -> None:
    """At once for a small store, so that the next page is complete; otherwise by the worker."""
    if is_small():
        sync()
    else:
        background.request(background.SYNC)


def is_small() -> bool:
    """Whether a page can wait for work on the whole store."""
    return memories.count(attach().store, limit=SYNCED_AT_ONCE) < SYNCED_AT_ONCE


def refresh_conversations(attachment: Attachment, ids: list[str]) -> None:
    """The caller holds the write lock."""
    live = _live_conversations(attachment, ids) if ids else {}
    _replace_conversations(attachment, list(Conversation.objects.filter(thread_id__any=ids)), live)


def state() -> SyncState:
    return SyncState.objects.first() or SyncState()


def status() -> Status:
    attachment = attach()
    return Status(attachment.confirmed, building=state().rules != attachment.version)


def _sync_memories(
    attachment: Attachment, spellings: Spellings, thorough: bool, synced: Synced, progress: Progress
) -> None:
    compare = partial(
        catalog_joins.drift, attachment.store, limit=BATCH, rules=attachment.version, compare_content=thorough
    )
    after = None
    while True:
        drift = compare(after=after)
        if drift.stale or drift.vanished:
            with attachment.writing():
                drift = compare(after=after)  # another sync may have done this range while we waited
                catalog.refresh(attachment, [*drift.stale, *drift.vanished], spellings)
            synced.indexed += len(drift.stale)
            synced.removed += len(drift.vanished)
            progress(synced.indexed)
        if (after := drift.end) is None:
            return


def _outdate_respelled(attachment: Attachment, spellings: Spellings) -> None:
    """A row changes owner without changing, when another id with the same label becomes known."""
    labelled = CatalogEntry.objects.filter(label__gt="")
    stored = labelled.values_list("label", "spellings").distinct()
    if changed := {label for label, known in stored if known != sorted(spellings(label))}:
        with attachment.writing():
            labelled.filter(label__any=changed).update(rules=OUTDATED_RULES)


def _sync_conversations(attachment: Attachment) -> None:
    after, known_up_to = None, Conversation.objects.aggregate(last=Max("id"))["last"] or 0
    while True:
        with attachment.writing():
            tables = attachment.checkpoints
            ids = conversations.next_ids(tables, after=after, limit=holdings.THREAD_BATCH) if tables else []
            refresh_conversations(attachment, ids)
        if len(ids) < holdings.THREAD_BATCH:
            break
        after = ids[-1]
    # Apart, because a checkpointer in another database may sort its ids differently from ours.
    last_id = 0
    while batch := list(Conversation.objects.filter(id__gt=last_id).order_by("id")[: holdings.THREAD_BATCH]):
        ids = [row.thread_id for row in batch]
        existing = conversations.existing(attachment.checkpoints, ids) if attachment.checkpoints else set()
        if gone := [row for row in batch if row.thread_id not in existing]:
            with attachment.writing():
                _replace_conversations(attachment, gone, {})
                # If all that we knew are gone, this may be another checkpointer, and their owners must stay.
                if any(row.pk <= known_up_to and row.thread_id in existing for row in batch):
                    _forget_owners([row.thread_id for row in gone])
        last_id = batch[-1].pk


def _forget_owners(thread_ids: list[str]) -> None:
    """An id may be used again for somebody else. A restricted conversation will come back as it was."""
    owners = ThreadOwner.objects.filter(thread_id__any=thread_ids)
    owners.exclude(person__in=Protection.objects.values("person")).delete()


def _live_conversations(attachment: Attachment, ids: list[str]) -> dict[str, Conversation]:
    assert attachment.checkpoints
    owners = holdings.conversation_owners(attachment, ids, people.known_among)
    return {
        thread.id: Conversation(
            thread_id=thread.id,
            status=owners[thread.id].status,
            checkpoints=thread.checkpoints,
            size=thread.size,
            started=thread.started,
            last_active=thread.last_active or catalog.NO_DATE,
            **attribution(owners[thread.id]),
        )
        for thread in conversations.describe(attachment.checkpoints, ids)
    }


def _replace_conversations(attachment: Attachment, listed: list[Conversation], live: dict[str, Conversation]) -> None:
    def content(row: Conversation | None) -> object:
        return row and (row.status, row.person, row.candidates, row.checkpoints, row.size, row.last_active)

    outdated = [row for row in listed if content(row) != content(live.get(row.thread_id))]
    current = {row.thread_id for row in listed} - {row.thread_id for row in outdated}
    fresh = [row for thread_id, row in live.items() if thread_id not in current]
    Conversation.objects.filter(id__in=[row.pk for row in outdated]).delete()
    Conversation.objects.bulk_create(fresh)
    people.refresh(attachment, {row.person for row in [*outdated, *fresh]})


def _sync_people(attachment: Attachment) -> None:
    """Picks up changes in the directory, which no memory announces."""
    last_id = 0
    while batch := list(Person.objects.filter(id__gt=last_id).order_by("id").values_list("id", "person")[:BATCH]):
        with attachment.writing():
            people.refresh(attachment, {person for _id, person in batch})
        last_id = batch[-1][0]


def _drop_guard_leftovers(attachment: Attachment) -> None:
    """What the guard recorded about memories that went without it, unless staff can still bring them back."""
    protected = list(Protection.objects.values_list("person", flat=True))
    protected += map(attachment.rules.label, protected.copy())
    here = {"prefix": OuterRef("prefix"), "key": OuterRef("key")}
    kept_by = (CatalogEntry.objects.all(), Quarantined.objects.all(), Revision.objects.filter(entry__isnull=False))
    for model in ABOUT_FACTS:
        unlisted = model.objects.exclude(person__any=protected).filter(
            *(~Exists(one.filter(**here)) for one in kept_by)
        )
        last_id = 0
        while batch := list(unlisted.filter(id__gt=last_id).order_by("id").values_list("id", "prefix", "key")[:BATCH]):
            addresses = {Address(prefix, key) for _id, prefix, key in batch}
            with attachment.writing():
                live = {header.address for header in memories.headers(attachment.store, attachment.rules, addresses)}
                catalog.at(unlisted, addresses - live).delete()
            last_id = batch[-1][0]
    if attachment.checkpoints:
        old = ThreadOwner.objects.filter(origin=ThreadOwner.Origin.AGENT, at__lt=timezone.now() - UNSTORED_AFTER)
        listed = Conversation.objects.filter(thread_id=OuterRef("thread_id"))
        old.exclude(person__any=protected).filter(~Exists(listed)).delete()
