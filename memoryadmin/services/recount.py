"""The second half of an erasure: carrying out decisions, recounting from the live tables, and judging the result."""

from collections import Counter
from contextlib import suppress
from functools import partial

from django.utils.translation import gettext_noop

from memoryadmin.errors import MemoryAdminError
from memoryadmin.models import Request
from memoryadmin.rules.ownership import Spellings
from memoryadmin.services import (
    decisions,
    erasure_plan,
    loose_ends,
    receipts,
    requests,
)
from memoryadmin.services.access import Actor
from memoryadmin.services.attachment import attach, write_lock
from memoryadmin.services.clues import THREAD_COUNTS, Clues
from memoryadmin.services.erasure_plan import Plan
from memoryadmin.services.holdings import Leads
from memoryadmin.services.known_ids import KnownIds
from memoryadmin.services.loose_ends import Decision, LooseEnd


def recount(request_ids: list[int], spellings: Spellings) -> dict[int, tuple[Request, Plan]]:
    """One live pass over the store finds both what is still theirs and what mentions them."""
    if not (approved := requests.approved(request_ids)):
        return {}
    attachment, known = attach(), [Clues.unsealed(request.clues) for request in approved]
    sieve = loose_ends.sieve_for(attachment, (person for request in approved for person in request.people), known)
    sifted = loose_ends.suspects(attachment, sieve)
    plans = erasure_plan.plans(attachment, approved, spellings, Leads(sifted, None))
    ends = loose_ends.find(
        attachment, [(plan.held, one) for plan, one in zip(plans, known, strict=True)], spellings, sifted
    )
    for plan in plans:
        plan.loose_ends = ends[plan.person]
    return {request.pk: (request, plan) for request, plan in zip(approved, plans, strict=True)}


def carry_out_decisions(actor: Actor, request: Request, plan: Plan) -> bool:
    wanted = [(end, _decision(request, end)) for end in plan.loose_ends]
    doable = [(end, one) for end, one in wanted if one is Decision.ERASE or (one is Decision.REDACT and end.redactable)]
    for end, decision in doable:
        sought = loose_ends.sought_for([(plan.held, Clues.unsealed(request.clues))])
        redacted = "redacted_conversations" if isinstance(end.subject, str) else "redacted_memories"
        count = partial(
            requests.count_deleted, request.pk, redacted if decision is Decision.REDACT else end.category.value, 1
        )
        with suppress(MemoryAdminError):  # a hold, a lock or the embedder: it stays, and the recount says so
            decisions.carry_out(actor, plan.held, sought, end, decision, count)
    if doable:
        # Our rows about an ambiguous memory or conversation were spared while it was there.
        with write_lock():
            attachment = attach()
            leads = Leads.to([plan.held])
            [now] = erasure_plan.plans(attachment, [request], KnownIds(attachment, request.people), leads)
            for eraser, row_ids in now.ours.items():
                eraser.delete(() if request.cutoff else row_ids)
    return bool(doable)


def _decision(request: Request, end: LooseEnd) -> Decision | None:
    """A replayed decision does not cover what was written after it."""
    decided = request.decisions.get(end.token)
    overtaken = request.cutoff and end.touched and end.touched > request.cutoff
    return Decision(decided["decision"]) if decided and not overtaken else None


def findings(request: Request, plan: Plan) -> receipts.Findings:
    known = Clues.unsealed(request.clues)
    sought = loose_ends.sought_for([(plan.held, known)])
    sizes = {name: sum(sizes[index] for sizes in known.threads.values()) for index, name in enumerate(THREAD_COUNTS)}
    deleted = {"memories": 0, "embeddings": 0, "conversations": len(known.threads), **sizes, **request.deleted}
    remaining = +Counter(plan.own_counts)
    kept: Counter[tuple[str, str]] = Counter()
    clean = 0
    if flagged := len(plan.held.updated_since):
        kept["updated_since", gettext_noop("They may hold what a returning customer said, and await a decision.")] = (
            flagged
        )
    for end in plan.loose_ends:
        decision = _decision(request, end)
        if decision is Decision.KEEP:
            kept[end.category.value, sought.redact(request.decisions[end.token]["reason"])] += 1
        # Clean of their ids and contacts, but still named by the owner table or by a source.
        elif decision is Decision.REDACT and isinstance(end.subject, str) and not end.excerpt:
            clean += 1
        else:
            remaining[end.category.value] += 1
    if clean > deleted.get("redacted_conversations", 0):
        deleted["redacted_conversations"] = clean
    return receipts.Findings(request, deleted, dict(remaining), dict(kept), Clues(threads=known.threads).sealed())
