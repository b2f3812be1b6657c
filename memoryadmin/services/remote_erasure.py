"""Previewing and executing an erasure request in two calls, between which the client keeps only a version."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidField, MemoryAdminError, NotAllowed
from memoryadmin.models import Outcome, Request
from memoryadmin.rules import values
from memoryadmin.services import approval, erase, erase_facts, erasure_plan, keys, request_file, requests
from memoryadmin.services.access import COMMAND_LINE, Actor, Permission
from memoryadmin.services.approval import Choice
from memoryadmin.services.attachment import attach, write_lock
from memoryadmin.services.erasure_plan import Difference, Plan, Snapshot
from memoryadmin.services.loose_ends import Decision

State = Request.State


class Outdated(MemoryAdminError):
    """The data, or what was decided about it, changed after the preview."""


class NotExecutable(MemoryAdminError):
    """The request is of another kind, is closed, or matches nobody."""


@dataclass(frozen=True)
class Preview:
    request: Request
    plan: Plan
    # Those that the request is limited to. An empty text is one that has changed or gone.
    facts: list[str]
    needs_two: bool
    not_reached: list[str]

    @property
    def snapshot(self) -> Snapshot:
        return {} if self.request.only_facts else self.plan.snapshot

    @property
    def version(self) -> str:
        """Covers the decisions too, so that a second approver approves only those that they saw."""
        parts = [self.request.pk, self.snapshot, self.request.decisions, self.facts]
        return keys.token("preview", values.digest(parts))

    @property
    def since_proposal(self) -> list[Difference]:
        return erasure_plan.differences(self.request.previewed or self.snapshot, self.snapshot)

    @property
    def matches(self) -> bool:
        return approval.can_run(self.request, self.plan)

    def decided(self, token: str) -> Choice | None:
        earlier = self.request.decisions.get(token)
        return Choice(**earlier) if earlier else None


def preview(actor: Actor, request_id: int) -> Preview:
    actor.require(Permission.ERASE, honours_limit=True)
    request = requests.get(actor, request_id)
    if request.kind != Request.Kind.ERASURE or request.closed_at:
        raise NotExecutable(_("This is not an open erasure request."))
    approval.as_a_fresh_erasure(request)
    [plan] = erasure_plan.preview(actor, [request], with_loose_ends=not request.only_facts)
    facts = request_file.chosen_facts(request)
    return Preview(request, plan, facts, attach().config.privacy.second_approver, erasure_plan.not_reached(actor))


def execute(
    actor: Actor,
    request_id: int,
    *,
    version: str,
    choices: Mapping[str, Choice],
    rest: Choice | None = None,
    changed_are_gone: bool = False,
) -> Request:
    """Safe to repeat: a request that is already approved is finished, and one that is erased is returned as it is."""
    actor.require(Permission.ERASE, honours_limit=True)
    request = requests.get(actor, request_id)
    if request.state != State.APPROVED and request.outcome not in (Outcome.ERASED, Outcome.WITH_EXCEPTIONS):
        seen = preview(actor, request_id)
        if seen.version != version:
            raise _outdated()
        if not seen.matches:
            raise NotExecutable(_("Nothing is stored under these ids, so there is nothing to erase."))
        gone = seen.request.only_facts and changed_are_gone
        _approve(actor, seen, erase_facts.CHANGED_ARE_GONE if gone else _decisions(seen, choices, rest))
    erase.execute(actor, [request_id])
    return requests.get(actor, request_id)


def _decisions(seen: Preview, choices: Mapping[str, Choice], rest: Choice | None) -> dict[str, dict[str, str]]:
    """What was sent, else what was decided before, else the choice for all the rest."""
    if not choices.keys() <= {end.token for end in seen.plan.loose_ends}:
        raise InvalidField("decisions", _("One of these decisions is about nothing in the preview."))
    chosen = {}
    for end in seen.plan.loose_ends:
        fallback = rest if rest and (end.redactable or rest.decision != Decision.REDACT) else None
        if choice := choices.get(end.token) or seen.decided(end.token) or fallback:
            chosen[end.token] = choice
    return approval.checked(seen.plan, chosen)


def _approve(actor: Actor, seen: Preview, decisions: dict[str, dict[str, str]]) -> None:
    """Under the rule of two, a token counts as whoever made it, both when it proposes and when it approves."""
    with write_lock():
        request = requests.get(actor, seen.request.pk)
        if request.state in (State.OPEN, State.PROPOSED) and request.decisions != seen.request.decisions:
            raise _outdated()
        seconds = attach().config.privacy.second_approver and request.state == State.PROPOSED
        if seconds and decisions == request.decisions and actor.answerable in (request.proposed_by, COMMAND_LINE.name):
            raise NotAllowed(
                _("Somebody else has to approve this: the token was made by the proposer, or by a command.")
            )
        approval.approve(actor, [request], decisions=decisions, previewed={request.person: seen.snapshot})
        Request.objects.filter(pk=request.pk, proposed_by=actor.name).update(proposed_by=actor.answerable)


def _outdated() -> Outdated:
    return Outdated(_("The data changed after the preview, so nothing was erased. Preview it again."))
