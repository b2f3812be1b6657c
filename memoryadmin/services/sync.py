"""Bringing the catalog up to date, in short transactions that are safe to repeat or interrupt."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef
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
from memoryadmin.services import (
    background,
    captured,
    catalog,
    conversation_catalog,
    indexing,
    people,
    side_by_side,
    sources,
)
from memoryadmin.services.attachment import IN_FORCE, UNCONFIGURED, Attachment, attach, current_version, parsed
from memoryadmin.services.known_ids import KnownIds
from memoryadmin.services.pace import REST_FACTOR as REST_FACTOR
from memoryadmin.store import catalog_joins, database, memories

BATCH = 2000
PEOPLE_BATCH = 500
# `updated_at` is when the writer's transaction began, which may be well before it commits.
OVERLAP = timedelta(minutes=5)
MAX_RECENT = 100_000
THOROUGH_EVERY = timedelta(hours=1)
SYNCED_AT_ONCE = 5000
OUTDATED_RULES = -1
# By then, a run that named its owner has stored a checkpoint, or never will.
UNSTORED_AFTER = timedelta(days=1)
STATUS = f"""
    SELECT toml, EXISTS (SELECT FROM memoryadmin_syncstate WHERE rules = coalesce(in_force.id, {UNCONFIGURED}))
    FROM (SELECT) one LEFT JOIN ({IN_FORCE}) in_force ON true
"""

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


def sync(*, thorough: bool = True, progress: Progress = lambda indexed: None, processes: int = 1) -> Synced:
    """Compares every row. A quick sync compares dates; a thorough one also content, and rereads the directory."""
    started, read_until, is_first = time.monotonic(), database.now(), not Person.objects.exists()
    synced = Synced()
    captured.drain()
    while True:
        attachment = attach()
        try:
            spellings = KnownIds(attachment)
            _outdate_respelled(attachment, spellings)
            pending = indexing.batches(attachment, _outdated(attachment, thorough, synced), spellings)
            for indexed in indexing.index_all(pending, processes=processes):
                synced.indexed += indexed
                progress(synced.indexed)
            conversation_catalog.sync(attachment)
            if (thorough or state().rules != attachment.version) and not is_first:
                _sync_people(attachment)
            if thorough:
                _drop_guard_leftovers(attachment)
            break
        except database.Contended:
            is_first = False  # the configuration changed
    if thorough:
        sources.recount()
    now, seconds = timezone.now(), time.monotonic() - started
    finished = {"rules": attachment.version, "finished_at": now, "seconds": seconds, "read_until": read_until}
    SyncState.objects.update_or_create(pk=1, defaults=finished | ({"thorough_at": now} if thorough else {}))
    return synced


def sync_recent() -> Synced:
    """Only what was written since the last sync. Deletions, and commits later than the overlap, wait for `sync`."""
    last, attachment = state(), attach()
    if not last.read_until or last.rules != attachment.version:
        return sync(thorough=False)
    started, read_until, since = time.monotonic(), database.now(), last.read_until - OVERLAP
    captured.drain()
    stale = catalog_joins.written_since(attachment.store, since, limit=MAX_RECENT)
    if len(stale) == MAX_RECENT:
        return sync(thorough=False)
    with suppress(database.Contended):  # the configuration changed, and a whole sync follows
        if stale:
            for batch in indexing.batches(attachment, sorted(stale.items()), KnownIds(attachment)):
                indexing.index(batch)
        conversation_catalog.sync_recent(attachment, since)
        seconds = time.monotonic() - started
        SyncState.objects.update(read_until=read_until, recent_at=timezone.now(), recent_seconds=seconds)
    return Synced(indexed=len(stale))


def sync_if_due() -> None:
    last, now = state(), timezone.now()

    def rested(since: datetime | None, seconds: float) -> bool:
        return not since or now - since >= timedelta(seconds=seconds * REST_FACTOR)

    if rested(last.finished_at, last.seconds) or last.rules != current_version():
        thorough = not last.thorough_at or now - last.thorough_at > THOROUGH_EVERY
        sync(thorough=thorough, processes=side_by_side.usual_processes())
    elif rested(last.recent_at, last.recent_seconds):
        sync_recent()


def sync_soon() -> None:
    """At once for a small store, so that the next page is complete; otherwise by the worker."""
    if is_small():
        sync()
    else:
        background.request(background.SYNC)


def is_small() -> bool:
    """Whether a page can wait for work on the whole store."""
    return memories.count(attach().store, limit=SYNCED_AT_ONCE) < SYNCED_AT_ONCE


def state() -> SyncState:
    return SyncState.objects.first() or SyncState()


def status() -> Status:
    [(toml, built)] = database.rows(STATUS)
    return Status(confirmed=bool(toml and parsed(toml).layouts), building=not built)


def _outdated(attachment: Attachment, thorough: bool, synced: Synced) -> Iterator[tuple[Address, int]]:
    """Each memory about which the catalog is wrong, with its size."""
    after = None
    while True:
        drift = catalog_joins.drift(
            attachment.store, after=after, limit=BATCH, rules=attachment.version, compare_content=thorough
        )
        synced.removed += len(drift.vanished)
        yield from drift.stale.items()
        yield from ((address, 0) for address in drift.vanished)
        if (after := drift.end) is None:
            return


def _outdate_respelled(attachment: Attachment, spellings: Spellings) -> None:
    """A row changes owner without changing, when another id with the same label becomes known."""
    labelled = CatalogEntry.objects.filter(label__gt="")
    stored = labelled.values_list("label", "spellings").distinct()
    if changed := {label for label, known in stored if known != sorted(spellings(label))}:
        with attachment.writing():
            labelled.filter(label__any=changed).update(rules=OUTDATED_RULES)


def _sync_people(attachment: Attachment) -> None:
    """Picks up changes in the directory, which no memory announces."""
    last_id = 0
    while batch := list(
        Person.objects.filter(id__gt=last_id).order_by("id").values_list("id", "person")[:PEOPLE_BATCH]
    ):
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
        for ids in side_by_side.ranges(model.objects.all(), "id", BATCH):
            with database.without_table_scans():
                addresses = {Address(*row) for row in unlisted.filter(id__range=ids).values_list("prefix", "key")}
            if addresses:
                with attachment.writing():
                    live = {one.address for one in memories.headers(attachment.store, attachment.rules, addresses)}
                    catalog.at(unlisted, addresses - live).delete()
    if attachment.checkpoints:
        old = ThreadOwner.objects.filter(origin=ThreadOwner.Origin.AGENT, at__lt=timezone.now() - UNSTORED_AFTER)
        listed = Conversation.objects.filter(thread_id=OuterRef("thread_id"))
        old.exclude(person__any=protected).filter(~Exists(listed)).delete()
