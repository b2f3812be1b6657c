"""Retention policies: keeping them in the configuration, and giving each its turn once."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from memoryadmin.errors import NotFound
from memoryadmin.models import Run, RunItem, Sweep
from memoryadmin.rules import config
from memoryadmin.rules.config import Config
from memoryadmin.rules.review import Policy, Subject
from memoryadmin.services import background, configure, review, run_plan, run_state, run_steps, runs, scan, sweep, sync
from memoryadmin.services.access import POLICY, Actor, Permission
from memoryadmin.services.attachment import attach, write_lock
from memoryadmin.store import expiry


@dataclass(frozen=True)
class Listed:
    policy: Policy
    last_run: Run | None


@dataclass(frozen=True)
class Turn:
    """What a policy did, or would do."""

    policy: Policy
    counts: dict[str, int]
    needs_approval: bool
    run: Run | None = None


def current(actor: Actor) -> Config:
    actor.require(Permission.SWEEP)
    return attach().config


def listed(actor: Actor) -> list[Listed]:
    return [Listed(policy, _last_run(policy)) for policy in current(actor).policies]


def get(actor: Actor, name: str) -> Policy:
    if not (found := [policy for policy in current(actor).policies if policy.name == name]):
        raise NotFound(_("There is no such policy. It may have been renamed or removed."))
    return found[0]


def save(actor: Actor, fields: Mapping[str, Any], *, replacing: str = "") -> Policy:
    """A new or changed policy is switched off, until somebody has seen what it would do."""
    policy = config.policy_from({**fields, "enabled": False})
    _change(actor, replacing, lambda old: policy)
    return policy


def switch(actor: Actor, name: str, *, on: bool) -> None:
    _change(actor, name, lambda old: old and old.model_copy(update={"enabled": on}))


def remove(actor: Actor, name: str) -> None:
    _change(actor, name, lambda old: None)


def set_schedule(actor: Actor, fields: Mapping[str, Any]) -> None:
    with write_lock():
        data = config.to_data(current(actor))
        configure.save_retention(actor, config.from_data(data | {"retention": data["retention"] | dict(fields)}))


def start_what_is_due() -> None:
    """Under the write lock, so that however many workers ask, each turn is started once."""
    attachment, now = attach(), timezone.now()
    retention = attachment.config.retention
    since = now - timedelta(hours=retention.every_hours)
    if not attachment.confirmed or sync.status().building:
        return
    for policy in (policy for policy in attachment.config.policies if policy.enabled):
        with write_lock():
            if _is_due(policy, since, now):
                background.request(background.RUN, run_id=_start(policy).pk)
    is_due = retention.sweep_expired and not Sweep.objects.filter(started_at__gt=since).exists()
    if is_due and expiry.expired(attachment.store, before=now, limit=1):
        sweep.start(POLICY, unless_since=since)


def apply_now(actor: Actor, *, dry_run: bool) -> list[Turn]:
    """Every policy that is on, whatever the schedule says. A dry run also shows those that are off."""
    wanted = [policy for policy in current(actor).policies if policy.enabled or dry_run]
    if wanted:
        sync.sync()
    if any(policy.applies_to is Subject.FINDING for policy in wanted):
        scan.scan()
    return list(map(_rehearse if dry_run else _take_turn, wanted))


def _rehearse(policy: Policy) -> Turn:
    attachment, run = attach(), runs.of_policy(policy)
    run.store_size = run_plan.size_of_store(run)
    items = (item for batch in run_plan.targets(attachment, run) for item in batch)
    # Only findings can name a fact twice, and they are few enough to remember.
    if policy.applies_to is Subject.FINDING:
        counts = Counter({item.token: item.outcome for item in items}.values())
    else:
        counts = Counter(item.outcome for item in items)
    return Turn(policy, dict(counts), run_plan.is_unusual(attachment, run, counts[RunItem.Outcome.PENDING]))


def _take_turn(policy: Policy) -> Turn:
    with write_lock():
        last = _last_run(policy)
        run = last if last and last.state in runs.UNFINISHED else _start(policy)
    run_steps.advance(run.pk)
    run.refresh_from_db()
    return Turn(policy, run_state.tally(run), run.state == Run.State.WAITING, run)


def _start(policy: Policy) -> Run:
    """A turn that did nothing is kept only until the next, as the record of when it was."""
    _runs_of(policy).filter(state=Run.State.DONE).exclude(counts__has_key=RunItem.Outcome.DONE).delete()
    run = runs.of_policy(policy)
    run.automatic, run.started_by = True, POLICY.name
    run.save()
    return run


def _is_due(policy: Policy, since: datetime, now: datetime) -> bool:
    """A policy on a rule does not wait for the schedule when the rule has found something new."""
    if (last := _last_run(policy)) is None:
        return True
    if last.state in runs.UNFINISHED:
        return False
    found = review.matching(review.Filters(review.OPEN, policy.rule or ""), now).filter(at__gt=last.started_at)
    changed = Policy.model_validate(last.policy) != policy
    return changed or last.started_at <= since or bool(policy.rule and found.exists())


def _runs_of(policy: Policy) -> Any:
    return Run.objects.filter(automatic=True, policy__name=policy.name)


def _last_run(policy: Policy) -> Run | None:
    last: Run | None = _runs_of(policy).order_by("-id").first()
    return last


def _change(actor: Actor, name: str, change: Callable[[Policy | None], Policy | None]) -> None:
    with write_lock():
        old, before = get(actor, name) if name else None, current(actor)
        changed = [change(old) if policy == old else policy for policy in before.policies]
        kept = [policy for policy in (changed if old else [*changed, change(None)]) if policy]
        data = config.to_data(before) | {"policies": [one.model_dump(mode="json", exclude_none=True) for one in kept]}
        configure.save_retention(actor, config.from_data(data))
