"""One action on many facts: previewed first, carried out on exactly what was shown, and undone as a whole."""

from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput, NotFound
from memoryadmin.models import Action, Person, Quarantined, Revision, Run, RunItem
from memoryadmin.rules import masking
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.review import NOT_ON_FACTS, Act, Policy, Subject
from memoryadmin.services import (
    audit,
    background,
    edit,
    keys,
    limits,
    paging,
    people,
    quarantine,
    review,
    revise,
    run_plan,
    run_state,
    run_steps,
    snapshots,
    sync,
)
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, attach, write_lock
from memoryadmin.services.run_guards import address_of
from memoryadmin.services.run_targets import Retraction

State, Outcome = Run.State, RunItem.Outcome
UNFINISHED = (State.PLANNING, State.WAITING, State.ACTIVE, State.UNDOING)
# A page waits for a run this small. A larger one goes to the worker.
DONE_AT_ONCE = 100
PREVIEW_LASTS = timedelta(days=1)
UNDO_LASTS = timedelta(days=30)


@dataclass(frozen=True)
class Line:
    item: RunItem
    words: str
    person: Person | None

    @property
    def address(self) -> Address:
        return address_of(self.item)


@dataclass(frozen=True)
class Report:
    run: Run
    counts: dict[str, int]
    people: int
    lines: paging.Page[Line]
    unusual: bool

    @property
    def to_do(self) -> int:
        return self.counts.get(Outcome.PENDING, 0)

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def progress(self) -> int:
        return self.total - self.counts.get(Outcome.DONE if self.run.state == State.UNDOING else Outcome.PENDING, 0)

    @property
    def share(self) -> int:
        return round(100 * self.to_do / max(self.run.store_size, 1))

    @property
    def is_final(self) -> bool:
        return self.run.act in (*NOT_ON_FACTS, Act.REDACT)

    @property
    def can_undo(self) -> bool:
        ended = self.run.state in (State.DONE, State.CANCELLED) and not self.is_final
        return ended and bool(self.counts.get(Outcome.DONE) and self.lines.total)


def preview_bulk(
    actor: Actor, chosen: review.Filters, act: Act, *, reason: str, expires_at: datetime | None = None
) -> Run:
    if act is Act.EXPIRE:
        if expires_at is None:
            raise InvalidInput(_("Choose a date."))
        edit.check_future(expires_at)
    elif act in NOT_ON_FACTS:
        raise InvalidInput(_("That cannot be done to a fact."))
    question = _question(asdict(chosen), reason)
    return _preview(actor, Run(origin=Run.Origin.QUEUE, act=act, question=question, expires_at=expires_at))


def preview_retraction(actor: Actor, wanted: Retraction, *, reason: str) -> Run:
    """The facts go into quarantine."""
    if wanted == Retraction():
        raise InvalidInput(_("Name a source, a channel or a period."))
    if wanted.since and wanted.until and wanted.since > wanted.until:
        raise InvalidInput(_("The period ends before it begins."))
    asked = asdict(wanted) | {name: getattr(wanted, name) and str(getattr(wanted, name)) for name in ("since", "until")}
    return _preview(actor, Run(origin=Run.Origin.RETRACTION, act=Act.QUARANTINE, question=_question(asked, reason)))


def preview_policy(actor: Actor, policy: Policy) -> Run:
    actor.require(Permission.SWEEP)
    return _preview(actor, of_policy(policy))


def of_policy(policy: Policy) -> Run:
    return Run(origin=Run.Origin.POLICY, act=policy.act, policy=policy.model_dump(mode="json"))


def approve(actor: Actor, run_id: int) -> None:
    run = _move(actor, run_id, (State.PREVIEW, State.WAITING), State.ACTIVE, Action.RUN_STARTED)
    _set_going(run, small=run.items.filter(outcome=Outcome.PENDING).count() <= DONE_AT_ONCE)


def undo(actor: Actor, run_id: int) -> None:
    if not report(actor, run_id).can_undo:
        raise InvalidInput(_("There is nothing here that can be undone."))
    run = _move(actor, run_id, (State.DONE, State.CANCELLED), State.UNDOING, Action.RUN_UNDONE)
    _set_going(run, small=run.items.filter(outcome=Outcome.DONE).count() <= DONE_AT_ONCE)


def cancel(actor: Actor, run_id: int) -> None:
    """What it has done so far stays, and can be undone. A preview leaves no trace."""
    actor.require(Permission.SWEEP, honours_limit=True)
    with write_lock():
        run = _get(run_id)
        if run.state in (State.PLANNING, State.PREVIEW) and not run.automatic:
            run.delete()
        elif run.state in UNFINISHED:
            run_state.close(run, State.CANCELLED)
            audit.record(actor, Action.RUN_STOPPED, counts={"run": run.pk})


def report(actor: Actor, run_id: int, *, outcome: str = "", cursor: str = "") -> Report:
    actor.require(Permission.SWEEP, honours_limit=True)
    run, attachment = _get(run_id), attach()
    counts = run_state.tally(run) or run.counts
    items = run.items.filter(outcome=outcome) if outcome else run.items.all()
    page = paging.numbered(items.order_by("id"), cursor)
    named, words = people.named(item.person for item in page.items), _words(attachment, run, list(page.items))
    return Report(
        run,
        {outcome: counts[outcome] for outcome in Outcome if counts.get(outcome)},
        run.items.filter(outcome__in=(Outcome.PENDING, Outcome.DONE))
        .exclude(person="")
        .values("person")
        .distinct()
        .count(),
        page.of([Line(item, words.get(item.pk, ""), named.get(item.person)) for item in page.items]),
        run.awaits_decision and run_plan.is_unusual(attachment, run, counts.get(Outcome.PENDING, 0)),
    )


def history(actor: Actor, *, cursor: str = "") -> paging.Page[Run]:
    """Without previews, and without a policy's turns that found nothing to do."""
    actor.require(Permission.SWEEP, honours_limit=True)
    idle = Q(automatic=True, state=State.DONE) & ~Q(counts__has_key=Outcome.DONE)
    listed = limits.begun_inside(Run.objects.all()).exclude(state__in=(State.PLANNING, State.PREVIEW)).exclude(idle)
    return paging.newest_first(listed, "started_at", cursor=cursor, size=20)


def waiting(actor: Actor) -> list[Run]:
    return (
        list(limits.begun_inside(Run.objects.filter(state=State.WAITING)).order_by("id"))
        if actor.can(Permission.SWEEP)
        else []
    )


def tidy() -> None:
    """Take up what a process left unfinished, and drop what has outlived its use."""
    now = timezone.now()
    for run in Run.objects.filter(state__in=UNFINISHED).exclude(state=State.WAITING):
        background.request(background.RUN, run_id=run.pk)
    with write_lock():
        Run.objects.filter(state=State.PREVIEW, started_at__lt=now - PREVIEW_LASTS).delete()
        RunItem.objects.filter(run__finished_at__lt=now - UNDO_LASTS).exclude(run__state__in=UNFINISHED).delete()


def _question(wanted: dict[str, Any], reason: str) -> str:
    revise.check_reason(reason)
    return keys.encrypt({"wanted": wanted, "reason": masking.masked(reason)})


def _preview(actor: Actor, run: Run) -> Run:
    actor.require(Permission.SWEEP, honours_limit=True)
    if small := sync.is_small():
        with limits.applied(limits.NONE):
            sync.sync(thorough=False)
    run.started_by, run.namespaces = actor.name, list(actor.limit.namespaces)
    run.save()
    _set_going(run, small=small)
    return _get(run.pk)


def _set_going(run: Run, *, small: bool) -> None:
    if small:
        run_steps.advance(run.pk)
    else:
        background.request(background.RUN, run_id=run.pk)


def _move(actor: Actor, run_id: int, allowed: tuple[str, ...], state: str, action: Action) -> Run:
    actor.require(Permission.SWEEP, honours_limit=True)
    with write_lock():
        run = _get(run_id)
        if run.state not in allowed:
            raise InvalidInput(_("Somebody has already decided about this. Reload the page."))
        run.state, run.approved_by = state, actor.name
        run.save(update_fields=["state", "approved_by"])
        audit.record(actor, action, counts={"run": run.pk})
    return run


def _get(run_id: int) -> Run:
    if not (run := limits.begun_inside(Run.objects.filter(pk=run_id)).first()):
        raise NotFound(_("There is no such run. A preview is kept for a day."))
    return run


def _words(attachment: Attachment, run: Run, items: list[RunItem]) -> dict[int, str]:
    """From the history for what is done, and otherwise from wherever the fact is."""
    if run.policy and run.act == Act.PURGE:
        ids = [item.subject for item in items]
        if run.policy["applies_to"] == Subject.OLD_QUARANTINE:
            kept = quarantine.opened(attachment, Quarantined.objects.filter(id__any=ids).defer("vectors"))
            said = {one.item.pk: snapshots.describe(one.examined) for one in kept}
        else:
            said = dict(Revision.objects.filter(id__any=ids).values_list("id", "summary"))
        return {item.pk: said.get(item.subject or 0, "") for item in items}
    made = Revision.objects.filter(id__any=[pk for item in items for pk in item.revisions[:1]])
    summaries = dict(made.values_list("id", "summary"))
    live = {one.address: one for one in attachment.read(set(map(address_of, items)))}
    words = {}
    for item in items:
        examined = live.get(address_of(item))
        fact = examined.reading.find(tuple(item.path), item.fingerprint) if examined else None
        if item.revisions:
            words[item.pk] = summaries.get(item.revisions[0], "")
        elif examined and (fact or not item.path):
            words[item.pk] = snapshots.describe(examined, fact)
    return words
