"""Carrying out a run's pending items, a batch at a time."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

from django.utils import timezone

from memoryadmin.models import Action, Finding, Quarantined, Revision, Run, RunItem
from memoryadmin.rules.review import ON_CONVERSATIONS, Act, Policy
from memoryadmin.services import (
    actions,
    audit,
    quarantine,
    revise,
    run_batches,
    run_conversations,
    run_guards,
    run_plan,
    run_state,
    run_targets,
    threads,
)
from memoryadmin.services.access import POLICY, Actor
from memoryadmin.services.attachment import Attachment, attach, write_lock
from memoryadmin.services.revise import Change, Ref, Saved
from memoryadmin.services.run_guards import address_of
from memoryadmin.store import database, pruning

State, Outcome = Run.State, RunItem.Outcome


def step(run: Run) -> None:
    pending = list(run.items.filter(outcome=Outcome.PENDING).order_by("id")[: run_batches.CANDIDATES])
    switched_off = run.automatic and Policy.model_validate(run.policy) not in attach().config.policies
    if switched_off or not pending:
        with write_lock():
            run_state.close(run, State.CANCELLED if pending else State.DONE)
    elif run.act == Act.PURGE:
        _purge(run, pending)
    elif run.act in ON_CONVERSATIONS:
        for item in pending[: run_batches.ITEMS_AT_ONCE]:
            run_batches.one_by_one_on_failure(run, [item], partial(_on_conversation, run))
    else:
        answered = Finding.objects.in_bulk([item.subject for item in pending if item.subject])
        orders = {item.pk: _order(run, item, answered.get(item.subject or 0)) for item in pending}
        # Of identical facts in a list the last goes first, so that the findings on the others stay.
        pending.sort(key=lambda item: -answered[item.subject].twin if item.subject in answered else 0)
        batch = _of_one_memory(run, pending, orders) or run_batches.apart(
            pending, lambda item: orders[item.pk].addresses
        )
        # A redaction may reach the person's other memories.
        batch = batch[:1] if run.act == Act.REDACT else batch
        run_batches.one_by_one_on_failure(run, batch, partial(_carry_out, run, orders))


def _of_one_memory(run: Run, items: Sequence[RunItem], orders: dict[int, actions.Order]) -> list[RunItem]:
    """The items that leave the first one's list or profile with it, if there are any."""
    alike = [
        item for item in items if item.path and not orders[item.pk].other and address_of(item) == address_of(items[0])
    ]
    return alike if len(alike) > 1 and run.act in (Act.QUARANTINE, Act.DELETE) else []


def _order(run: Run, item: RunItem, finding: Finding | None) -> actions.Order:
    days = run.policy and run.policy.get("days")
    expires_at = timezone.now() + timedelta(days=days) if days and run.act == Act.EXPIRE else run.expires_at
    if finding:
        return replace(actions.answering(finding, Act(run.act), expires_at=expires_at), unattended=True)
    return actions.Order(Act(run.act), Ref(address_of(item), tuple(item.path), item.fingerprint), expires_at=expires_at)


def _carry_out(run: Run, orders: dict[int, actions.Order], items: Sequence[RunItem]) -> None:
    asked: dict[str, Any] = {}
    # Where each item's revisions are among all.
    places: dict[int, slice] = {}

    def decide(attachment: Attachment) -> list[Change]:
        live = {one.address: one for one in attachment.read(map(address_of, items))}
        asked["why"] = partial(run_guards.reasons_to_leave, attachment, run, items, live)
        asked["left"] = asked["why"]()
        wanted = [item for item, left in zip(items, asked["left"], strict=True) if not left]
        if len(wanted) > 1 and len(live) == 1:
            places.update(dict.fromkeys((item.pk for item in wanted), slice(0, 1)))
            return actions.removing_together(attachment, Act(run.act), [orders[item.pk].ref for item in wanted])
        changes: list[Change] = []
        for item in wanted:
            start = len(changes)
            changes += actions.changes(attachment, orders[item.pk], item.reason)
            places[item.pk] = slice(start, len(changes))
        return changes

    def recheck() -> None:
        run_state.require_untouched(run, items)
        if asked["why"]() != asked["left"]:
            raise database.Contended

    def finish(saved: Saved) -> None:
        ids = [revision.pk for revision in saved.revisions]
        done = [
            RunItem(pk=item.pk, outcome=left or Outcome.DONE, revisions=[] if left else ids[places[item.pk]])
            for item, left in zip(items, asked["left"], strict=True)
        ]
        RunItem.objects.bulk_update(done, ["outcome", "revisions"])

    revise.commit(_actor(run), decide, reason=items[0].reason, recheck=recheck, finish=finish)


def _on_conversation(run: Run, items: Sequence[RunItem]) -> None:
    [item] = items

    def settle(outcome: str = Outcome.DONE) -> None:
        run_state.require_untouched(run, items)
        RunItem.objects.filter(pk=item.pk).update(outcome=outcome)

    try:
        if run.act == Act.PRUNE:
            run_state.require_untouched(run, items)
            threads.prune(_actor(run), item.key, seen=item.fingerprint)
            settle()
        else:
            threads.delete(_actor(run), item.key, seen=item.fingerprint, then=settle)
    except threads.Moved:
        settle(Outcome.CHANGED)
    except pruning.CannotPrune as obstacle:
        settle(run_conversations.CANNOT_PRUNE[obstacle.reason])


def _purge(run: Run, items: Sequence[RunItem]) -> None:
    attachment, actor = attach(), _actor(run)
    with attachment.writing():
        run_state.require_untouched(run, items)
        present = run_plan.purged_from(run).defer("vectors").in_bulk([item.subject for item in items])
        reasons = run_guards.reasons_to_leave(attachment, run, items, {})
        for item, left in zip(items, reasons, strict=True):
            item.outcome = left or (Outcome.DONE if item.subject in present else Outcome.CHANGED)
        RunItem.objects.bulk_update(items, ["outcome"])
        doomed = [present[item.subject] for item in items if item.outcome == Outcome.DONE]
        if run_plan.purged_from(run).model is Quarantined:
            quarantine.discard(actor, attachment, doomed)
        else:
            revisions = Revision.objects.filter(id__any=[revision.pk for revision in doomed])
            revisions.filter(run_targets.expiry_to_come()).update(before=None, after=None, summary="", source="")
            revisions.exclude(run_targets.expiry_to_come()).delete()
            audit.record(actor, Action.HISTORY_PURGED, counts={"run": run.pk, "revisions": len(doomed)})


def _actor(run: Run) -> Actor:
    return POLICY if run.policy else run_state.approver(run)
