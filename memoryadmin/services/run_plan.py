"""Planning a run: listing its items, and whether it must wait for a decision."""

from collections.abc import Iterable
from datetime import date
from typing import Any

from memoryadmin.models import CatalogEntry, Conversation, Quarantined, Revision, Run, RunItem
from memoryadmin.rules.review import ON_CONVERSATIONS, REMOVING, Act, Policy, Subject
from memoryadmin.services import (
    catalog,
    census,
    keys,
    limits,
    outbox,
    review,
    run_guards,
    run_state,
    run_targets,
    totals,
)
from memoryadmin.services.attachment import Attachment, attach
from memoryadmin.services.run_guards import address_of

State, Outcome = Run.State, RunItem.Outcome


def step(run: Run) -> None:
    attachment = attach()
    for items in targets(attachment, run):
        with attachment.writing():
            run_state.require_current(run)
            for item in items:
                item.run = run
            RunItem.objects.bulk_create(_not_erased(run, items), ignore_conflicts=True)
    with attachment.writing():
        run_state.require_current(run)
        run.store_size, counts = size_of_store(run), run_state.tally(run)
        unusual = is_unusual(attachment, run, counts.get(Outcome.PENDING, 0))
        state = State.PREVIEW if not run.automatic else State.WAITING if unusual else State.ACTIVE
        planned = {"state": state, "store_size": run.store_size, "counts": counts, "question": "", "error": ""}
        Run.objects.filter(pk=run.pk).update(**planned)
        if state == State.WAITING:
            outbox.about_waiting(run, counts[Outcome.PENDING])


def targets(attachment: Attachment, run: Run) -> Iterable[list[RunItem]]:
    """Each with the reason to leave it, if there is one. Nothing is stored."""
    asked = keys.decrypt(run.question) if run.question else {}
    if run.policy:
        policy = Policy.model_validate(run.policy)
        batches, reason = run_targets.of_policy(attachment, policy, run.started_at), policy.name
    elif run.origin == Run.Origin.RETRACTION:
        wanted = asked["wanted"] | {name: _day(asked["wanted"][name]) for name in ("since", "until")}
        batches, reason = run_targets.of_retraction(attachment, run_targets.Retraction(**wanted)), asked["reason"]
    else:
        chosen = review.Filters(**asked["wanted"])
        batches, reason = run_targets.of_findings(attachment, chosen, Act(run.act), run.started_at), asked["reason"]
    for items in filter(None, batches):
        live = {one.address: one for one in attachment.read(set(map(address_of, items)))}
        for item, left in zip(items, run_guards.reasons_to_leave(attachment, run, items, live), strict=True):
            item.reason, item.outcome = reason, left or item.outcome
        yield items


def is_unusual(attachment: Attachment, run: Run, to_do: int) -> bool:
    retention = attachment.config.retention
    return run.act in (*REMOVING, Act.DELETE_CONVERSATION) and to_do > max(
        retention.approval_floor, retention.approval_share * run.store_size
    )


def size_of_store(run: Run) -> int:
    if limits.current():
        return census.count(limits.inside(CatalogEntry.objects.all()))
    return totals.number(totals.Facet.CONVERSATIONS) if run.act in ON_CONVERSATIONS else totals.memories()


def purged_from(run: Run) -> Any:
    assert run.policy
    return (Quarantined if run.policy["applies_to"] == Subject.OLD_QUARANTINE else Revision).objects.all()


def _not_erased(run: Run, items: list[RunItem]) -> list[RunItem]:
    """An erasure may have come between reading them and taking the lock."""
    if run.act in ON_CONVERSATIONS:
        conversations = Conversation.objects.filter(thread_id__any=[item.key for item in items])
        still_listed = set(conversations.values_list("thread_id", flat=True))
        return [item for item in items if item.key in still_listed]
    if run.act == Act.PURGE:
        present = set(purged_from(run).filter(id__any=[item.subject for item in items]).values_list("id", flat=True))
        return [item for item in items if item.subject in present]
    listed = set(catalog.at(CatalogEntry.objects.all(), map(address_of, items)).values_list("prefix", "key"))
    return [item for item in items if address_of(item) in listed]


def _day(text: str | None) -> date | None:
    return date.fromisoformat(text) if text else None
