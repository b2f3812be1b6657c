"""Carrying out the plan of an import: embedding with no lock held, then writing in one transaction."""

from collections.abc import Sequence
from datetime import datetime

from django.conf import settings

from memoryadmin.models import Action, Revision
from memoryadmin.rules.transfer.records import Record
from memoryadmin.services import (
    audit,
    captured,
    catalog,
    displaced,
    import_barriers,
    import_plan,
    snapshots,
    standings,
)
from memoryadmin.services.access import Actor
from memoryadmin.services.attachment import Attachment, Examined, attribution, current_version, write_lock
from memoryadmin.services.import_plan import Planner
from memoryadmin.store import bulk_rows, database, memories, vectors
from memoryadmin.store.memories import Memory
from memoryadmin.store.spool import Spool, Write


class Outdated(Exception):
    """Something that the plan relied on has changed. Nothing was written."""


def embed(attachment: Attachment, spool: Spool) -> int:
    """Says how many texts stay without a vector, for want of an embedder."""
    store, fields, embedder = attachment.store, attachment.config.store.index_fields, settings.EMBEDDINGS
    missing = 0
    if not store.vectors:
        return missing
    for batch in spool.writes(overwriting=False):
        named = {write.record.address: vectors.texts(write.record.raw, fields) for write in batch}
        if not embedder:
            missing += sum(map(len, named.values()))
        elif said := sorted({text for texts in named.values() for text in texts.values()}):
            made = dict(zip(said, vectors.embed(store, embedder, said), strict=True))
            for address, texts in named.items():
                spool.add_vectors(address, {name: made[text] for name, text in texts.items()})
    for batch in spool.writes(overwriting=True):
        stored = memories.fetch(store, attachment.rules, (write.record.address for write in batch))
        for record in (write.record for write in batch):
            plan = vectors.plan(store, stored.get(record.address), record.raw, index_fields=fields, embedder=embedder)
            spool.add_vectors(record.address, plan.vectors)
            missing += plan.missing
    return missing


def write(actor: Actor, planner: Planner, spool: Spool) -> None:
    """New rows go first: the agents' reads cannot see them yet, and so wait only for the overwriting."""
    attachment = planner.attachment
    # The history must have the agent's recorded writes before the one that replaces them.
    captured.drain()
    with write_lock():
        if current_version() != attachment.version:
            raise Outdated
        _check_barriers(planner, spool)
        audit.record(actor, Action.IMPORTED, counts={name: n for name, n in planner.report.counts.items() if n})
        database.never_wait()
        now = database.now()
        for batch in spool.writes(overwriting=False):
            if bulk_rows.insert(attachment.store, [_memory(one.record, None, now) for one in batch]) < len(batch):
                raise Outdated
            _put_vectors(attachment, batch)
        for batch in spool.writes(overwriting=True):
            _overwrite(actor, planner, batch, now)


def _check_barriers(planner: Planner, spool: Spool) -> None:
    """Somebody may have been erased since the plan was made. Nobody can be while we hold the lock."""
    if (barriers := import_barriers.load(planner.attachment.rules)) == planner.barriers:
        return
    for overwriting in (False, True):
        for row in (planner.examine(one.record) for batch in spool.writes(overwriting=overwriting) for one in batch):
            newly_forgotten = barriers.forgotten_in(row, None) - planner.barriers.forgotten_in(row, None)
            if barriers.is_erased(row) or barriers.protection(row) or newly_forgotten:
                raise Outdated


def _overwrite(actor: Actor, planner: Planner, batch: Sequence[Write], now: datetime) -> None:
    attachment, store = planner.attachment, planner.attachment.store
    addresses = [one.record.address for one in batch]
    locked = memories.fetch(store, attachment.rules, addresses, lock=True)
    if any(
        at not in locked or import_plan.version(locked[at]) != one.replaces
        for at, one in zip(addresses, batch, strict=True)
    ):
        raise Outdated
    old_vectors, marked, said = (
        bulk_rows.read_vectors(store, addresses),
        displaced.at(addresses),
        standings.of(addresses),
    )
    bulk_rows.update(store, [_memory(one.record, locked[one.record.address], now) for one in batch])
    _put_vectors(attachment, batch)
    pairs = [
        (attachment.examine(locked[new.address], planner.spellings), new)
        for new in attachment.read(addresses, planner.spellings)
    ]
    if any(import_plan.loses_a_pin(old, new, said.get(new.address, {})) for old, new in pairs):
        raise Outdated
    entries = audit.record_each(actor, Action.IMPORTED, [(new.owner.person, {}) for _old, new in pairs])
    revisions = [
        Revision(**_history(old, new), entry=entry, at=entry.at, account=actor.name, vectors=old_vectors[new.address])
        for (old, new), entry in zip(pairs, entries, strict=True)
    ]
    Revision.objects.bulk_create(revisions)
    # A sync finds the new rows. It could miss these, whose dates may not have moved.
    catalog.refresh(attachment, addresses, planner.spellings)
    displaced.keep(marked, revisions)


def _history(old: Examined, new: Examined) -> dict[str, object]:
    return {
        **attribution(new.owner),
        **new.address._asdict(),
        "action": Action.IMPORTED,
        "summary": snapshots.describe(old)[: snapshots.MAX_SUMMARY_LENGTH],
        "source": old.reading.provenance.source,
        "before": snapshots.take(old.memory),
        "after": snapshots.take(new.memory),
    }


def _put_vectors(attachment: Attachment, batch: Sequence[Write]) -> None:
    bulk_rows.replace_vectors(attachment.store, {one.record.address: one.vectors or {} for one in batch})


def _memory(record: Record, stored: Memory | None, now: datetime) -> Memory:
    """What a line does not state stays as it is stored, but for a past expiry, or the next sweep would take it."""
    created_at = record.created_at or (stored.created_at if stored else record.updated_at) or now
    lapsed = stored and stored.expires_at and stored.expires_at <= now
    expiry = stored if stored and not (record.states_expiry or lapsed) else record
    updated_at = record.updated_at or record.created_at or now
    return Memory(record.address, record.raw, created_at, updated_at, expiry.expires_at, expiry.ttl_minutes)
