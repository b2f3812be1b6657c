"""Working through a run in short transactions. Each step is safe to repeat, and to take in two processes at once."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from typing import Any

from django.db.models import Count
from django.utils import timezone
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput, NotFound
from memoryadmin.models import Action, CatalogEntry, Conversation, Finding, Quarantined, Revision, Role, Run, RunItem
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.review import ON_CONVERSATIONS, REMOVING, Act, Policy, Subject
from memoryadmin.services import (
    actions,
    audit,
    catalog,
    census,
    failures,
    history,
    keys,
    limits,
    outbox,
    quarantine,
    review,
    revise,
    run_guards,
    run_targets,
    run_threads,
    threads,
    totals,
)
from memoryadmin.services.access import POLICY, Actor
from memoryadmin.services.attachment import Attachment, attach, write_lock
from memoryadmin.services.protections import Protected
from memoryadmin.services.revise import Change, Conflict, Ref, Saved
from memoryadmin.services.run_guards import address_of
from memoryadmin.store import database, pruning

State, Outcome = Run.State, RunItem.Outcome
ITEMS_AT_ONCE = 25
CANDIDATES = 200


class _Overtaken(Exception):
    """Another process took these items, or the run was stopped."""


def advance(run_id: int, progress: Callable[[Run], None] = lambda run: None) -> None:
    """Until it ends or needs a decision. After a failure it is as it was, with the cause, to be taken up again."""
    steps = {State.PLANNING: _plan, State.ACTIVE: _act, State.UNDOING: _undo}
    try:
        while (run := Run.objects.filter(pk=run_id).first()) and run.is_working:
            progress(run)
            try:
                with limits.applied(limits.Limit.of(run.namespaces)):
                    steps[State(run.state)](run)
            except (_Overtaken, database.Contended):
                continue
    except Exception as error:
        known = failures.explain(error)
        message = str(known) if known else _("An unexpected error. The worker's log has the details.")
        Run.objects.filter(pk=run_id).update(error=message)
        if not known:
            raise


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
    limits = attachment.config.retention
    return run.act in (*REMOVING, Act.DELETE_CONVERSATION) and to_do > max(
        limits.approval_floor, limits.approval_share * run.store_size
    )


def size_of_store(run: Run) -> int:
    if limits.current():
        return census.count(limits.inside(CatalogEntry.objects.all()))
    return totals.number(totals.Facet.CONVERSATIONS) if run.act in ON_CONVERSATIONS else totals.memories()


def tally(run: Run) -> dict[str, int]:
    return dict(run.items.values_list("outcome").annotate(number=Count("*")))


def close(run: Run, state: str) -> None:
    """The caller holds the write lock."""
    ended = {"state": state, "counts": tally(run), "finished_at": timezone.now(), "question": "", "error": ""}
    Run.objects.filter(pk=run.pk, state=run.state).update(**ended)


def _plan(run: Run) -> None:
    attachment = attach()
    for items in targets(attachment, run):
        with attachment.writing():
            _require_state(run)
            for item in items:
                item.run = run
            RunItem.objects.bulk_create(_not_erased(run, items), ignore_conflicts=True)
    with attachment.writing():
        _require_state(run)
        run.store_size, counts = size_of_store(run), tally(run)
        unusual = is_unusual(attachment, run, counts.get(Outcome.PENDING, 0))
        state = State.PREVIEW if not run.automatic else State.WAITING if unusual else State.ACTIVE
        planned = {"state": state, "store_size": run.store_size, "counts": counts, "question": "", "error": ""}
        Run.objects.filter(pk=run.pk).update(**planned)
        if state == State.WAITING:
            outbox.about_waiting(run, counts[Outcome.PENDING])


def _not_erased(run: Run, items: list[RunItem]) -> list[RunItem]:
    """An erasure may have come between reading them and taking the lock."""
    if run.act in ON_CONVERSATIONS:
        threads = Conversation.objects.filter(thread_id__any=[item.key for item in items])
        still_listed = set(threads.values_list("thread_id", flat=True))
        return [item for item in items if item.key in still_listed]
    if run.act == Act.PURGE:
        present = set(_purged_from(run).filter(id__any=[item.subject for item in items]).values_list("id", flat=True))
        return [item for item in items if item.subject in present]
    listed = set(catalog.at(CatalogEntry.objects.all(), map(address_of, items)).values_list("prefix", "key"))
    return [item for item in items if address_of(item) in listed]


def _act(run: Run) -> None:
    pending = list(run.items.filter(outcome=Outcome.PENDING).order_by("id")[:CANDIDATES])
    switched_off = run.automatic and Policy.model_validate(run.policy) not in attach().config.policies
    if switched_off or not pending:
        with write_lock():
            close(run, State.CANCELLED if pending else State.DONE)
    elif run.act == Act.PURGE:
        _purge(run, pending)
    elif run.act in ON_CONVERSATIONS:
        for item in pending[:ITEMS_AT_ONCE]:
            _one_by_one_on_failure(run, [item], partial(_on_conversation, run))
    else:
        answered = Finding.objects.in_bulk([item.subject for item in pending if item.subject])
        orders = {item.pk: _order(run, item, answered.get(item.subject or 0)) for item in pending}
        # Of identical facts in a list the last goes first, so that the findings on the others stay.
        pending.sort(key=lambda item: -answered[item.subject].twin if item.subject in answered else 0)
        batch = _of_one_memory(run, pending, orders) or _apart(pending, lambda item: orders[item.pk].addresses)
        # A redaction may reach the person's other memories.
        batch = batch[:1] if run.act == Act.REDACT else batch
        _one_by_one_on_failure(run, batch, partial(_carry_out, run, orders))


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
        _require_untouched(run, items)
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
        _require_untouched(run, items)
        RunItem.objects.filter(pk=item.pk).update(outcome=outcome)

    try:
        if run.act == Act.PRUNE:
            _require_untouched(run, items)
            threads.prune(_actor(run), item.key, seen=item.fingerprint)
            settle()
        else:
            threads.delete(_actor(run), item.key, seen=item.fingerprint, then=settle)
    except threads.Moved:
        settle(Outcome.CHANGED)
    except pruning.CannotPrune as obstacle:
        settle(run_threads.CANNOT_PRUNE[obstacle.reason])


def _purge(run: Run, items: Sequence[RunItem]) -> None:
    attachment, actor = attach(), _actor(run)
    with attachment.writing():
        _require_untouched(run, items)
        present = _purged_from(run).defer("vectors").in_bulk([item.subject for item in items])
        reasons = run_guards.reasons_to_leave(attachment, run, items, {})
        for item, left in zip(items, reasons, strict=True):
            item.outcome = left or (Outcome.DONE if item.subject in present else Outcome.CHANGED)
        RunItem.objects.bulk_update(items, ["outcome"])
        doomed = [present[item.subject] for item in items if item.outcome == Outcome.DONE]
        if _purged_from(run).model is Quarantined:
            quarantine.discard(actor, attachment, doomed)
        else:
            revisions = Revision.objects.filter(id__any=[revision.pk for revision in doomed])
            revisions.filter(run_targets.expiry_to_come()).update(before=None, after=None, summary="", source="")
            revisions.exclude(run_targets.expiry_to_come()).delete()
            audit.record(actor, Action.HISTORY_PURGED, counts={"run": run.pk, "revisions": len(doomed)})


def _undo(run: Run) -> None:
    """From the last change to the first, so that a list gets its order back."""
    if not (done := list(run.items.filter(outcome=Outcome.DONE).order_by("-id")[:CANDIDATES])):
        with write_lock():
            close(run, State.UNDONE)
        return
    made = Revision.objects.filter(id__any=[pk for item in done for pk in item.revisions]).values_list(
        "id", "prefix", "key", "undone"
    )
    addresses = {pk: Address(prefix, key) for pk, prefix, key, _undone in made}
    by_hand = {pk for pk, _prefix, _key, undone in made if undone}

    # As when several items share a revision.
    if taken_back := [item.pk for item in done if by_hand.issuperset(item.revisions)]:
        RunItem.objects.filter(id__any=taken_back, outcome=Outcome.DONE).update(outcome=Outcome.UNDONE)
        return

    def take_back(items: Sequence[RunItem]) -> None:
        def decide(attachment: Attachment) -> list[Change]:
            return [history.undoing(attachment, pk) for item in items for pk in item.revisions if pk not in by_hand]

        def finish(saved: Saved) -> None:
            RunItem.objects.filter(id__any=[item.pk for item in items]).update(outcome=Outcome.UNDONE)

        recheck = partial(_require_untouched, run, items)
        revise.commit(_approver(run), decide, reason="", recheck=recheck, finish=finish)

    batch = _apart(done, lambda item: {addresses[pk] for pk in item.revisions if pk in addresses})
    _one_by_one_on_failure(run, batch, take_back)


def _apart(items: Sequence[RunItem], addresses: Callable[[RunItem], set[Address]]) -> list[RunItem]:
    """A transaction changes a row once. Items of one row keep their order."""
    batch: list[RunItem] = []
    taken: set[Address] = set()
    for item in items:
        if taken.isdisjoint(addresses(item)) and len(batch) < ITEMS_AT_ONCE:
            batch.append(item)
        taken |= addresses(item)
    return batch


def _one_by_one_on_failure(run: Run, items: Sequence[RunItem], attempt: Callable[[Sequence[RunItem]], None]) -> None:
    try:
        attempt(items)
    except (Conflict, NotFound, InvalidInput) as refusal:
        if len(items) > 1:
            for item in items:
                _one_by_one_on_failure(run, [item], attempt)
            return
        outcome = Outcome.REFUSED if isinstance(refusal, InvalidInput) else Outcome.CHANGED
        outcome = Outcome.HELD if isinstance(refusal, Protected) else outcome
        unchanged = RunItem.objects.filter(pk=items[0].pk, outcome=items[0].outcome)
        unchanged.update(outcome=Outcome.OVERTAKEN if run.state == State.UNDOING else outcome)


def _require_state(run: Run) -> None:
    if not Run.objects.filter(pk=run.pk, state=run.state).exists():
        raise _Overtaken


def _require_untouched(run: Run, items: Sequence[RunItem]) -> None:
    _require_state(run)
    if RunItem.objects.filter(id__any=[item.pk for item in items], outcome=items[0].outcome).count() != len(items):
        raise _Overtaken


def _actor(run: Run) -> Actor:
    return POLICY if run.policy else _approver(run)


def _approver(run: Run) -> Actor:
    return Actor(run.approved_by, (Role.OPERATOR,), limit=limits.Limit.of(run.namespaces))


def _purged_from(run: Run) -> Any:
    assert run.policy
    return (Quarantined if run.policy["applies_to"] == Subject.OLD_QUARANTINE else Revision).objects.all()


def _day(text: str | None) -> date | None:
    return date.fromisoformat(text) if text else None
