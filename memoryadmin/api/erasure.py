from functools import partial
from typing import Any

from ninja import Query
from pydantic import BaseModel, Field, StrictBool

from memoryadmin.api import requests, shapes
from memoryadmin.api.door import Routes
from memoryadmin.api.wire import Call
from memoryadmin.rules import masking
from memoryadmin.services import approval, handles, loose_ends, paging, remote_erasure
from memoryadmin.services.access import Permission
from memoryadmin.services.loose_ends import Category, Decision

routes = Routes(tags=["Requests"])

LOOSE_ENDS_SHOWN = 500


class Choice(shapes.Input):
    decision: Decision
    reason: str = Field("", max_length=500, description="Needed to keep something. It goes on the receipt.")

    @property
    def chosen(self) -> approval.Choice:
        return approval.Choice(self.decision.value, self.reason.strip())


class Execution(shapes.Input):
    preview: str = Field(description="The `preview` that you were given.")
    decisions: dict[str, Choice] = Field({}, description="By the `id` of a loose end.", examples=[{}])
    rest: Choice | None = Field(None, description="For the loose ends that have no decision.", examples=[None])
    changed_are_gone: StrictBool = Field(
        False, description="For a request limited to facts: those that changed are gone, not reworded."
    )


class LooseEnd(BaseModel):
    id: str
    category: Category
    memory: str | None
    conversation: str | None
    people: list[str]
    excerpt: str
    redactable: bool
    decided: Choice | None


class Difference(BaseModel):
    category: str
    added: int
    changed: int
    removed: int


class Preview(BaseModel):
    preview: str = Field(description="Stands for all that was found and decided. Send it back to execute.")
    matches: bool = Field(description="False when there is nothing to erase.")
    on_hold: bool
    needs_second_approver: bool
    counts: dict[str, int]
    facts: list[str | None] = Field(description="Those that the request is limited to. Null has changed or gone.")
    loose_ends: shapes.Page[LooseEnd]
    since_proposal: list[Difference]
    not_reached: list[str]


@routes.route(
    "GET /requests/{int:request_id}/erasure",
    Permission.ERASE,
    {200: Preview},
    summary="Preview an erasure",
    honours_limit=True,
)
def preview_erasure(request: Call, request_id: int, query: Query[shapes.Paged]) -> dict[str, Any]:
    """Counted in the live tables. `cursor` pages the loose ends: what concerns the person but is not theirs alone."""
    seen = remote_erasure.preview(request.actor, request_id)
    ends = paging.sliced(sorted(seen.plan.loose_ends, key=lambda end: end.token), query.cursor, LOOSE_ENDS_SHOWN)
    return {
        "preview": seen.version,
        "matches": seen.matches,
        "on_hold": seen.plan.on_hold,
        "needs_second_approver": seen.needs_two,
        "counts": {"chosen_facts": len(seen.facts)} if seen.request.only_facts else seen.plan.counts,
        "facts": [text or None for text in seen.facts],
        "loose_ends": shapes.page(ends, partial(_loose_end, seen)),
        "since_proposal": list(map(vars, seen.since_proposal)),
        "not_reached": seen.not_reached,
    }


@routes.route(
    "POST /requests/{int:request_id}/erasure",
    Permission.ERASE,
    {200: requests.Request},
    summary="Execute an erasure",
    honours_limit=True,
)
def execute_erasure(request: Call, request_id: int, body: Execution) -> requests.Request:
    """This cannot be undone. Check the answer's `state` and `outcome`: the erasure may be only proposed, or
    incomplete. Nothing is erased if the data changed after the preview."""
    done = remote_erasure.execute(
        request.actor,
        request_id,
        version=body.preview,
        choices={token: choice.chosen for token, choice in body.decisions.items()},
        rest=body.rest.chosen if body.rest else None,
        changed_are_gone=body.changed_are_gone,
    )
    return requests.present(done)


def _loose_end(seen: remote_erasure.Preview, end: loose_ends.LooseEnd) -> LooseEnd:
    subject, decided = end.subject, seen.decided(end.token)
    # The history of a conversation is filed under an empty namespace.
    conversation = subject if isinstance(subject, str) else None if subject.prefix else subject.key
    return LooseEnd(
        id=end.token,
        category=end.category,
        memory=handles.id_of(subject) if not isinstance(subject, str) and subject.prefix else None,
        conversation=conversation,
        people=sorted(end.owner.candidates),
        excerpt=masking.masked(end.excerpt),
        redactable=end.redactable,
        decided=Choice(decision=Decision(decided.decision), reason=decided.reason) if decided else None,
    )
