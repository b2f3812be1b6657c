"""Approving erasures, by one account or by two."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput, NotAllowed
from memoryadmin.models import Action, Request
from memoryadmin.models.notifications import Event
from memoryadmin.rules import ownership
from memoryadmin.services import audit, background, erasure_plan, limits, outbox, people, protections, requests
from memoryadmin.services.access import COMMAND_LINE, Actor, Permission
from memoryadmin.services.attachment import attach, write_lock
from memoryadmin.services.erasure_plan import Plan, Snapshot
from memoryadmin.services.loose_ends import Decision
from memoryadmin.store import many_rows

State = Request.State


@dataclass(frozen=True)
class Choice:
    decision: str
    reason: str = ""


def unfinished(ids: Sequence[str]) -> dict[str, Request]:
    """The request that erasing each of these people continues, where there is one."""
    rows = _continuable().filter(kind=Request.Kind.ERASURE, only_facts=False, closed_at=None, people__len=1)
    return {request.person: request for request in rows.filter(people__hold_any=list(ids)).order_by("-id")}


def drafts(actor: Actor, ids: Sequence[str], details: requests.Details) -> list[Request]:
    """A request for each person: their unfinished one, or a new one that is not saved yet."""
    for person in ids:
        ownership.check_id(person)
    existing, privacy = unfinished(ids), attach().config.privacy
    for request in existing.values():
        as_a_fresh_erasure(request)
    return [existing.get(person) or requests.draft(actor, [person], details, privacy) for person in dict.fromkeys(ids)]


def as_a_fresh_erasure(request: Request) -> None:
    """Somebody who takes up what a replay left open erases everything, not only what was older than the ledger.

    An open request takes the limit of whoever takes it up. One that is proposed or approved keeps its own.
    """
    request.cutoff = None
    if request.state == State.OPEN:
        request.namespaces = list(limits.current().namespaces)


def can_run(request: Request, plan: Plan) -> bool:
    """Mentions alone are erased only for an id that is not some known person's contact, whose own data would stay."""
    only_mentioned = plan.loose_ends and not any(people.resolve(request.people).values())
    return bool(plan.found or (request.pk and (only_mentioned or request.approved_at or request.only_facts)))


def checked(plan: Plan, choices: Mapping[str, Choice]) -> dict[str, dict[str, str]]:
    """The decisions about the plan's loose ends, as a request keeps them."""
    decided = {}
    for end in plan.loose_ends:
        choice = choices.get(end.token)
        if choice is None or not choice.decision:
            continue
        if choice.decision not in tuple(Decision) or (choice.decision == Decision.REDACT and not end.redactable):
            raise InvalidInput(_("One of these cannot be redacted. Erase it, or keep it with a reason."))
        if choice.decision == Decision.KEEP and not choice.reason.strip():
            raise InvalidInput(_("Give a reason for each item that you keep. It goes on the receipt."))
        decided[end.token] = {
            "decision": choice.decision,
            "reason": choice.reason if choice.decision == Decision.KEEP else "",
        }
    return decided


def approve(
    actor: Actor,
    wanted: Sequence[Request],
    *,
    decisions: dict[str, dict[str, str]] | None = None,
    previewed: Mapping[str, Snapshot] | None = None,
) -> list[Request]:
    """Saves new requests, and returns all as they are now: approved, waiting for a second approver, or done already.

    A second approver who changes a decision becomes the proposer. A command can propose, but never be the second.
    """
    actor.require(Permission.ERASE, honours_limit=True)
    attachment = attach()
    erasure_plan.require_reach(attachment, wanted)
    protections.refuse_changes([person for one in wanted for person in one.people], attachment.rules, removing=True)
    needs_two = attachment.config.privacy.second_approver
    with write_lock():
        current = _saved(actor, wanted)
        changed = []
        for request in (request for request in current if request.state in (State.OPEN, State.PROPOSED)):
            if request.kind != Request.Kind.ERASURE:
                raise InvalidInput(_("This is not an erasure request."))
            if needs_two and request.state == State.PROPOSED and request.decisions and decisions is None:
                continue  # decisions about other people's data are approved only by somebody who sees them
            agrees = request.state == State.PROPOSED and decisions in (None, request.decisions)
            if needs_two and agrees and actor.name in (request.proposed_by, COMMAND_LINE.name):
                if actor == COMMAND_LINE or len(wanted) > 1:
                    continue
                raise NotAllowed(_("You proposed this erasure, so somebody else has to approve it."))
            as_a_fresh_erasure(request)
            request.decisions = request.decisions if decisions is None else decisions
            if needs_two and not agrees:
                request.state, request.proposed_by = State.PROPOSED, actor.name
                request.previewed = (previewed or {}).get(request.person, {})
            else:
                request.state, request.approved_by, request.approved_at = State.APPROVED, actor.name, timezone.now()
            changed.append(request)
        requests.save(
            changed,
            "state",
            "cutoff",
            "namespaces",
            "decisions",
            "previewed",
            "proposed_by",
            "approved_by",
            "approved_at",
        )
        for state, action in ((State.PROPOSED, Action.REQUEST_PROPOSED), (State.APPROVED, Action.REQUEST_APPROVED)):
            audit.record_each(
                actor, action, [(one.person, {"request": one.pk}) for one in changed if one.state == state]
            )
    return current


def approve_in_background(actor: Actor, wanted: Sequence[Request]) -> int:
    """Makes them one batch for the worker, and returns its number."""
    with write_lock():
        current = approve(actor, wanted)
        batch = min(request.batch or request.pk for request in current)
        Request.objects.filter(id__any=[request.pk for request in current]).update(batch=batch)
        background.request(background.ERASE, batch=batch)
    return batch


def _continuable() -> QuerySet[Request]:
    """A request under a limit does not stand in for one about the whole store."""
    return requests.visible() if limits.current() else Request.objects.filter(namespaces=[])


def _saved(actor: Actor, wanted: Sequence[Request]) -> list[Request]:
    """Under the write lock, so that two people who ask for the same erasure at once get one request."""
    stored = Request.objects.in_bulk([request.pk for request in wanted if request.pk])
    unsaved = [request for request in wanted if not request.pk]
    existing = unfinished([request.person for request in unsaved]) if unsaved else {}
    if unsaved:
        # Also one that somebody else opened and finished since our draft was made.
        finished = _continuable().filter(closed_at__gte=min(request.opened_at for request in unsaved), only_facts=False)
        existing |= {request.person: request for request in finished.exclude(receipt=None)}
    many_rows.insert(new := [one for one in unsaved if one.person not in existing])
    audit.record_each(actor, Action.REQUEST_OPENED, [(request.person, {"request": request.pk}) for request in new])
    outbox.about_requests(Event.OPENED, new)
    return [stored.get(request.pk, request) if request.pk else existing[request.person] for request in wanted]
