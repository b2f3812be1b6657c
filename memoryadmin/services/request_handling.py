"""What a compliance officer does with a request, short of erasing: correcting, extending, refusing and closing it."""

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from memoryadmin.errors import InvalidInput
from memoryadmin.models import Action, Outcome, Protection, Request, Revision, VaultItem
from memoryadmin.services import clues, holdings, limits, loose_ends, reach, requests, vault
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import attach, write_lock
from memoryadmin.services.known_ids import KnownIds

State = Request.State


def update(actor: Actor, request_id: int, details: requests.Details) -> None:
    with write_lock():
        request = _open(actor, request_id)
        privacy = attach().config.privacy
        corrected = requests.draft(actor, request.people, details, privacy)
        for name in vars(details).keys() - {"kind"}:
            setattr(request, name, getattr(corrected, name))
        request.due_on = requests.due(request, privacy, extended=bool(request.extension_reason))
        request.save()
        requests.log(actor, Action.REQUEST_UPDATED, request)


def extend(actor: Actor, request_id: int, *, reason: str) -> None:
    with write_lock():
        request = _open(actor, request_id)
        if request.extension_reason:
            raise InvalidInput(_("A request can be extended only once."))
        request.extension_reason = _required(reason)
        request.due_on = requests.due(request, attach().config.privacy, extended=True)
        request.save()
        requests.log(actor, Action.REQUEST_EXTENDED, request)


def refuse(actor: Actor, request_id: int, *, reason: str) -> None:
    with write_lock():
        _close(actor, _open(actor, request_id), Outcome.REFUSED, _required(reason))


def complete(actor: Actor, request_id: int, *, nothing_found: bool = False) -> None:
    """Closes an access or correction request that was dealt with, or restricts the person and closes that one.

    A request that matches nobody closes only with `nothing_found`, and no other can.
    """
    request = _open(actor, request_id)
    if nothing_found == matches_somebody(request):
        raise InvalidInput(
            _("Data is stored under these ids, so the request cannot be closed as matching nobody.")
            if nothing_found
            else _("Nothing is stored under these ids. To close the request, say so.")
        )
    if request.kind == Request.Kind.ERASURE and not nothing_found:
        raise InvalidInput(_("An erasure request is closed by executing or refusing it."))
    if request.kind == Request.Kind.RESTRICTION and not nothing_found:
        for person in request.people:
            vault.protect(
                actor, person, Protection.Kind.RESTRICTION, reason=gettext_noop("Request %(id)d") % {"id": request.pk}
            )
    with write_lock():
        _close(actor, _open(actor, request_id), Outcome.NOTHING_FOUND if nothing_found else Outcome.FULFILLED, "")


def matches_somebody(request: Request) -> bool:
    attachment = attach()
    attachment.require_confirmed()
    if limits.current():
        return bool(request.deleted) or any(
            reach.of(attachment, [one]) is not reach.Reach.NOTHING for one in request.people
        )
    spellings = KnownIds(attachment, request.people)
    [held] = holdings.survey(attachment, [request.people], spellings)
    ours = (model.objects.filter(person__in=held.aliases).exists() for model in (Revision, VaultItem))
    if request.deleted or not held.is_empty or any(ours):
        return True
    cases = [(held, clues.Clues())]
    clues.gather(attachment, cases, spellings)
    return bool(loose_ends.find(attachment, cases, spellings)[held.person])


def _open(actor: Actor, request_id: int) -> Request:
    actor.require(Permission.ERASE, honours_limit=True)
    request = requests.get(actor, request_id)
    if request.state in (State.CLOSED, State.APPROVED):
        raise InvalidInput(_("This request is already closed or being executed."))
    return request


def _close(actor: Actor, request: Request, outcome: Outcome, reason: str) -> None:
    request.state, request.outcome = State.CLOSED, outcome
    request.closing_reason, request.closed_at = reason, timezone.now()
    request.previewed, request.decisions, request.clues, request.watch_until = {}, {}, "", None
    request.save()
    request.facts.all().delete()
    requests.log(actor, Action.REQUEST_REFUSED if outcome is Outcome.REFUSED else Action.REQUEST_CLOSED, request)


def _required(reason: str) -> str:
    if not reason.strip():
        raise InvalidInput(_("Give a reason."))
    return reason
