"""Executing approved erasures: all of each person, nothing of anyone else, a recount, and one receipt.

A request stays approved until its receipt commits, and every step can be repeated. So a run that was killed is
finished by the next one, and two runs at once erase and count each row once.

In a large store the indexes and the catalog say where to delete, so that no lock is held during a scan. The recount
is the live scan that decides: what it finds to be theirs is deleted too, and counted again.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import SupportsInt

from memoryadmin.models import Action, LedgerEntry, Request
from memoryadmin.rules.mentions import Sought
from memoryadmin.rules.ownership import Spellings
from memoryadmin.services import (
    audit,
    catalog,
    clues,
    erase_facts,
    erasure_plan,
    holdings,
    pace,
    people,
    receipts,
    recount,
    requests,
)
from memoryadmin.services.access import Actor
from memoryadmin.services.attachment import Attachment, attach, write_lock
from memoryadmin.services.clues import THREAD_COUNTS, Clues
from memoryadmin.services.erasers import CATALOG, ERASERS, REQUEST_NOTES
from memoryadmin.services.erasure_plan import Plan
from memoryadmin.services.holdings import Leads
from memoryadmin.services.known_ids import KnownIds
from memoryadmin.services.loose_ends import Decision
from memoryadmin.store import conversations, database, many_rows, writes

PEOPLE_PER_TRANSACTION = 100
# Fewer at first, and while they take longer than this, because our other writers wait for each transaction.
FIRST_PEOPLE, TRANSACTION_SECONDS = 10, 1.0
# A round shares one search for loose ends, which reads the whole store.
PEOPLE_PER_ROUND = 2500

Progress = Callable[[int], None]


def execute(actor: Actor, request_ids: Iterable[int], progress: Progress = lambda erased: None) -> None:
    """Those of these requests that are approved."""
    attachment = erasure_plan.prepare(actor, [])
    attachment.require_privileges()
    approved = requests.approved(request_ids)
    for request in (request for request in approved if request.only_facts):
        erase_facts.execute(actor, request)
    whole = [request for request in approved if not request.only_facts]
    # Read once: deleting one person's conversations must not make their twin's label look unambiguous.
    spellings = KnownIds(attachment, [person for request in whole for person in request.people])
    # All first, since a mention of one in the memory of another goes with that memory.
    _delete_for(actor, whole, spellings, progress)
    for batch in batches(whole, PEOPLE_PER_ROUND):
        _finish(actor, [request.pk for request in batch], spellings)


def delete_ahead(actor: Actor, request_ids: Iterable[int]) -> None:
    """A worker's share of a list. `execute` passes over what is done, and recounts and signs for all."""
    attachment = erasure_plan.prepare(actor, [])
    attachment.require_privileges()
    whole = [request for request in requests.approved(request_ids) if not request.only_facts]
    spellings = KnownIds(attachment, [person for request in whole for person in request.people])
    _delete_for(actor, whole, spellings, lambda erased: None)


def batches(listed: Sequence[Request], size: SupportsInt) -> Iterator[list[Request]]:
    """No batch names an id twice."""
    batch: list[Request] = []
    named: set[str] = set()
    for request in listed:
        if len(batch) >= int(size) or not named.isdisjoint(request.people):
            yield batch
            batch, named = [], set()
        batch.append(request)
        named.update(request.people)
    if batch:
        yield batch


def delete(attachment: Attachment, plans: Sequence[Plan], spellings: Spellings) -> None:
    """The caller holds the write lock, and a transaction in the checkpointer's database."""
    # Our own rows first: that can take a while, and the agents must not wait for it.
    listed_under: set[str] = set()
    for eraser in ERASERS:
        row_ids = [row_id for plan in plans for row_id in plan.ours.get(eraser, ())]
        listed_under |= eraser.named_in(row_ids) if eraser.category == CATALOG else set()
        eraser.delete(row_ids)
    holdings.lock(attachment, [plan.held for plan in plans], spellings)
    if threads := [thread.id for plan in plans for thread in plan.held.conversations]:
        assert attachment.checkpoints
        conversations.delete(attachment.checkpoints, threads)
    writes.delete(attachment.store, [address for plan in plans for address in plan.held.memories])
    catalog.refresh(attachment, [address for plan in plans for address in plan.held.newer_memories], spellings)
    # A returning customer has rows left, and so may somebody under whom the catalog still had one of these.
    others = listed_under.difference(*(plan.held.aliases for plan in plans))
    people.refresh(attachment, others.union(*(plan.held.aliases for plan in plans if plan.held.cutoff)))


def ledger_entry(request: Request, plan: Plan, *, at: datetime) -> LedgerEntry:
    decided = {kind: sorted(t for t, one in request.decisions.items() if one["decision"] == kind) for kind in Decision}
    hashes = sorted(map(audit.person_hash, plan.held.aliases))
    return LedgerEntry(people=hashes, at=at, decisions={kind: tokens for kind, tokens in decided.items() if tokens})


def _delete_for(actor: Actor, wanted: list[Request], spellings: Spellings, progress: Progress) -> None:
    erased, stride = 0, pace.Stride(FIRST_PEOPLE, PEOPLE_PER_TRANSACTION, TRANSACTION_SECONDS)
    for chunk in pace.resting(batches(wanted, stride)):
        if pending := [request for request in chunk if not request.is_deleted]:
            leads = erasure_plan.leads_for(attach(), pending, spellings)
            with stride.over(len(pending)):
                database.retrying(partial(_erase, actor, [request.pk for request in pending], spellings, leads))
        progress(erased := erased + len(chunk))


def _erase(
    actor: Actor, request_ids: list[int], spellings: Spellings, leads: Leads | None, *, again: bool = False
) -> None:
    attachment = attach()
    if attachment.checkpointer_apart:
        # Two databases cannot commit together, so what is about to go is on record first.
        with attachment.writing():
            cases = _cases(attachment, request_ids, spellings, leads, again)
            requests.save([request for request, _plan in cases], "clues")
            audit.record_each(actor, Action.ERASURE_BEGUN, [(request.person, {}) for request, _plan in cases])
    with attachment.writing(), attachment.in_checkpointer():
        cases = _cases(attachment, request_ids, spellings, leads, again)
        delete(attachment, [plan for _request, plan in cases], spellings)
        now = database.now()
        entries = []
        for request, plan in cases:
            counts = {
                name: count for name, count in plan.counts.items() if name not in ("conversations", *THREAD_COUNTS)
            }
            request.deleted = dict(Counter(request.deleted) + Counter(counts))
            request.deleted_for = request.approved_at
            if not request.cutoff:
                request.watch_until = now + timedelta(minutes=attachment.config.privacy.recheck_minutes)
                entries.append(ledger_entry(request, plan, at=now))
        many_rows.insert(entries, on_conflict="DO NOTHING")
        requests.save([request for request, _plan in cases], "deleted", "deleted_for", "clues", "watch_until")
        erased = [(request.person, dict(+Counter(plan.counts))) for request, plan in cases if any(plan.counts.values())]
        audit.record_each(actor, Action.ERASED, erased)


def _cases(
    attachment: Attachment, request_ids: list[int], spellings: Spellings, leads: Leads | None, again: bool
) -> list[tuple[Request, Plan]]:
    """The requests that may go ahead, each with its plan, and with its clues brought up to date but not saved."""
    approved = [request for request in requests.approved(request_ids) if again or not request.is_deleted]
    cases = list(zip(approved, erasure_plan.plans(attachment, approved, spellings, leads), strict=True))
    requests.withdraw_approval([request for request, plan in cases if plan.on_hold])
    cases = [(request, plan) for request, plan in cases if not plan.on_hold]
    known = [(plan.held, Clues.unsealed(request.clues)) for request, plan in cases]
    clues.gather(attachment, known, spellings)
    for (request, _plan), (held, found) in zip(cases, known, strict=True):
        # Kept by id, so that a run repeated after a crash counts each conversation once.
        for thread in held.conversations:
            sizes = zip(found.threads.get(thread.id, [0, 0, 0]), THREAD_COUNTS, strict=True)
            found.threads[thread.id] = [max(before, getattr(thread, name)) for before, name in sizes]
        request.clues = found.sealed()
    requests.scrub([(held.people, Sought({}, {held.person: found.contacts})) for held, found in known])
    return cases


def _finish(actor: Actor, request_ids: list[int], spellings: Spellings) -> None:
    recounted = recount.recount(request_ids, spellings)
    # What the catalog did not know of yet, or the agent or staff have written meanwhile.
    plans = {pk: plan for pk, (_request, plan) in recounted.items()}
    missed = {pk: plan for pk, plan in plans.items() if any(plan.own_counts.values()) or plan.counts[REQUEST_NOTES]}
    for chunk in batches([recounted[pk][0] for pk in missed], PEOPLE_PER_TRANSACTION):
        leads = Leads.to([missed[request.pk].held for request in chunk])
        database.retrying(partial(_erase, actor, [request.pk for request in chunk], spellings, leads, again=True))
    recounted = {pk: one for pk, one in recounted.items() if pk not in missed}
    recounted |= recount.recount(list(missed), spellings)
    decided = [request.pk for request, plan in recounted.values() if recount.carry_out_decisions(actor, request, plan)]
    recounted |= recount.recount(decided, spellings)
    not_reached = erasure_plan.not_reached(actor)
    for chunk in batches([request for request, _plan in recounted.values()], PEOPLE_PER_TRANSACTION):
        audit.seal(wait=True)
        with write_lock():
            current = requests.approved(request.pk for request in chunk)
            findings = [recount.findings(request, recounted[request.pk][1]) for request in current]
            receipts.issue(actor, findings, not_reached)
