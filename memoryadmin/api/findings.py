from datetime import datetime
from typing import Any, Literal

from django.utils import timezone
from django.utils.translation import gettext as _
from ninja import Query, Status
from pydantic import BaseModel, Field, StrictInt

from memoryadmin import models
from memoryadmin.api import memories, shapes
from memoryadmin.api.door import Routes
from memoryadmin.api.shapes import Filter
from memoryadmin.api.wire import Call
from memoryadmin.errors import InvalidField
from memoryadmin.rules.config import Kind
from memoryadmin.rules.review import Act, Rule
from memoryadmin.services import actions, handles, review, snapshots, triage, whole_memories
from memoryadmin.services.access import Permission

routes = Routes(tags=["Findings"])

OF_PAIRS = (Act.MERGE, Act.SUPERSEDE)


class FindingFilters(shapes.Paged):
    tab: Literal["open", "age", "later", "dismissed"] = Field("open", description="As on the review page.")
    rule: Rule | None = None
    kind: Kind | None = None
    assignee: Filter | None = Field(None, description="`-` is nobody.")
    person: shapes.PersonId | None = Field(None, description="`-` is nobody.")
    source: Filter | None = None
    namespace: Filter | None = None


class Flag(shapes.Input):
    memory: str = Field(description="The memory's `id`.")
    etag: str = Field(description="The memory's `etag`, so that the flag lands on the fact that you read.")
    path: list[str | StrictInt] = Field([], description="Of one of its `facts`. Empty for the whole memory.")
    note: str = Field(min_length=1, max_length=triage.MAX_NOTE_LENGTH)


class Answer(shapes.Input):
    act: Literal["confirm", "pin", "ask", "expire", "redact", "merge", "supersede", "quarantine", "delete"]
    reason: shapes.Reason
    expires_at: shapes.Moment | None = Field(None, description="For `expire`.")
    keep: Literal["fact", "other"] | None = Field(None, description="For `merge` and `supersede`: the one that stays.")
    text: str | None = Field(None, description="For `merge`: a new wording.")


class Side(BaseModel):
    memory: str
    etag: str
    namespace: list[str]
    key: str
    path: list[str | int]
    text: str


class Finding(BaseModel):
    id: int
    rule: Rule
    cause: str
    reason: str
    severity: int
    state: models.Finding.State
    person: str | None
    fact: Side
    other: Side | None = Field(description="The second fact of a pair.")
    acts: list[str] = Field(description="Those that suit it.")
    note: str | None
    assignee: str | None
    found_at: datetime


class Acted(BaseModel):
    changes: list[int] = Field(description="Staff can undo each at `/changes/ID/`.")
    unembedded: int


@routes.route(
    "GET /findings", Permission.READ, {200: shapes.Page[Finding]}, summary="List findings", honours_limit=True
)
def list_findings(request: Call, query: Query[FindingFilters]) -> Any:
    """The most severe first."""
    found = review.queue(request.actor, review.Filters(**query.filters), cursor=query.cursor, now=timezone.now())
    return shapes.page(found, _present)


@routes.route("POST /findings", Permission.READ, {201: Finding}, summary="Flag a fact", honours_limit=True)
def flag_fact(request: Call, body: Flag) -> Status[Finding]:
    """It goes to the review queue. The agent keeps seeing it until somebody acts."""
    versions = memories.versions_in(body.etag)
    ref = whole_memories.ref_to_fact(request.actor, handles.address_of(body.memory), versions, body.path)
    return Status(201, _present(review.entry(request.actor, triage.flag(request.actor, ref, note=body.note))))


@routes.route(
    "POST /findings/{int:finding_id}/act", Permission.EDIT, {200: Acted}, summary="Act on a finding", honours_limit=True
)
def act_on_finding(request: Call, finding_id: int, body: Answer) -> Acted:
    """Nothing is done if its fact has changed."""
    order = _order(review.entry(request.actor, actions.get_finding(finding_id)), body)
    saved = actions.perform(request.actor, order, reason=body.reason)
    return Acted(changes=[revision.pk for revision in saved.revisions], unembedded=saved.unembedded)


@routes.route(
    "POST /findings/{int:finding_id}/dismiss",
    Permission.EDIT,
    {204: None},
    summary="Dismiss a finding",
    honours_limit=True,
)
def dismiss_finding(request: Call, finding_id: int) -> Status[None]:
    """It stays away until the fact changes."""
    triage.dismiss(request.actor, review.Filters(ids=[actions.get_finding(finding_id).pk]))
    return Status(204, None)


def _order(entry: review.Entry, body: Answer) -> actions.Order:
    act, refs = Act(body.act), [side.ref for side in entry.sides]
    if act not in entry.acts:
        raise InvalidField("act", _("That does not suit this finding. Choose one of its `acts`."))
    for name, acts in {"expires_at": [Act.EXPIRE], "keep": OF_PAIRS, "text": [Act.MERGE]}.items():
        if getattr(body, name) is not None and act not in acts:
            raise InvalidField(name, _("This field does not go with that act."))
    if act not in OF_PAIRS:
        return actions.Order(act, refs[0], entry.finding, expires_at=body.expires_at)
    if body.keep is None:
        raise InvalidField("keep", _("Say which of the two facts stays."))
    leaving, staying = refs if body.keep == "other" else refs[::-1]
    return actions.Order(act, leaving, entry.finding, staying, text=body.text)


def _present(entry: review.Entry) -> Finding:
    finding, (own, *other) = entry.finding, map(_side, entry.sides)
    return Finding(
        id=finding.pk,
        rule=Rule(finding.rule),
        cause=finding.reason,
        reason=entry.explanation,
        severity=finding.severity,
        state=models.Finding.State(finding.state),
        person=finding.person or None,
        fact=own,
        other=other[0] if other else None,
        acts=list(entry.acts),
        note=finding.note or None,
        assignee=finding.assignee or None,
        found_at=finding.at,
    )


def _side(side: review.Side) -> Side:
    examined = side.examined
    return Side(
        memory=handles.id_of(examined.address),
        etag=memories.etag_of(examined),
        namespace=list(examined.memory.namespace),
        key=examined.key,
        path=whole_memories.shown_path(examined, side.place.path),
        text=snapshots.describe(examined, side.fact),
    )
