from datetime import date, datetime
from typing import Annotated, Any, Literal

from django.http import HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from ninja import Query, Status
from ninja.params import functions as params
from pydantic import BaseModel, Field, StringConstraints

from memoryadmin import models
from memoryadmin.api import shapes
from memoryadmin.api.door import Routes
from memoryadmin.api.wire import Call
from memoryadmin.errors import InvalidField
from memoryadmin.rules import masking
from memoryadmin.rules.deadlines import Ground, Regime
from memoryadmin.services import idempotency, records, request_file, requests
from memoryadmin.services.access import Permission

routes = Routes(tags=["Requests"])

REPLAYED = "Idempotent-Replayed"

RequestKind = Literal["erasure", "access", "correction", "restriction"]
RequestState = Literal["open", "proposed", "approved", "closed"]
NoteText = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=5000)]
Key = Annotated[
    str | None,
    params.Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="For 24 hours, the same key and body from this token give the same request.",
    ),
]


class RequestFilters(shapes.Paged):
    state: RequestState | None = None
    kind: RequestKind | None = None
    person: shapes.PersonId | None = Field(None, description="An id, e-mail or phone.")
    reference: shapes.Filter | None = None


class NewRequest(shapes.Input):
    people: list[shapes.PersonId] = Field(
        min_length=1,
        max_length=requests.MAX_IDS,
        description="The ids of one person. An e-mail or phone that only one person has stands for their id.",
        examples=[["u-1"]],
    )
    kind: RequestKind
    regime: Regime | None = Field(None, description="By default, the configured one.")
    ground: Ground | None = None
    received_on: shapes.Day | None = Field(None, description="By default, today.")
    reference: str | None = Field(None, max_length=200, description="A ticket or letter.", examples=["T-1042"])
    assignee: str | None = Field(None, description="An account that may erase.", examples=[None])
    identity: Literal["signed_in", "contact", "document", "other"] | None = Field(
        None, description="How it was checked."
    )
    note: NoteText | None = None


class NewNote(shapes.Input):
    text: NoteText


class Note(BaseModel):
    at: datetime
    account: str
    text: str


class Request(BaseModel):
    id: int
    kind: RequestKind
    state: RequestState
    outcome: models.Outcome | None
    people: list[str]
    only_facts: bool
    regime: str
    ground: str
    received_on: date
    due_on: date
    reference: str | None
    assignee: str | None
    identity: str | None
    opened_by: str
    opened_at: datetime
    proposed_by: str | None
    approved_by: str | None
    closed_at: datetime | None
    receipt: int | None


class RequestFile(Request):
    notes: list[Note]
    matches: bool = Field(description="False when nothing is stored under the ids of an open request.")
    on_hold: bool
    extension_reason: str | None
    closing_reason: str | None


@routes.route(
    "GET /requests", Permission.OPEN_REQUESTS, {200: shapes.Page[Request]}, summary="List requests", honours_limit=True
)
def list_requests(request: Call, query: Query[RequestFilters]) -> Any:
    """The newest first."""
    return shapes.page(records.requests(request.actor, **query.filters, cursor=query.cursor), present)


@routes.route(
    "POST /requests",
    Permission.OPEN_REQUESTS,
    {201: Request},
    summary="Open a request",
    honours_limit=True,
    headers={REPLAYED: "`true` when an earlier call with this key opened the request."},
)
def open_request(request: Call, response: HttpResponse, body: NewRequest, key: Key = None) -> Status[Request]:
    def save() -> models.Request:
        if body.assignee and body.assignee not in requests.assignees():
            raise InvalidField("assignee", _("No active account of that name can carry out requests."))
        details = requests.Details(**body.model_dump(exclude={"people", "note"}, exclude_none=True))
        return requests.open_request(request.actor, body.people, details, note=body.note or "")

    opened, replayed = (
        idempotency.once(request.actor, key, body.model_dump(mode="json"), save) if key else (save(), False)
    )
    response["Location"] = reverse("api:get_request", args=[opened.pk])
    response[REPLAYED] = str(replayed).lower()
    return Status(201, present(opened))


@routes.route(
    "GET /requests/{int:request_id}",
    Permission.OPEN_REQUESTS,
    {200: RequestFile},
    summary="Read a request",
    honours_limit=True,
)
def get_request(request: Call, request_id: int) -> RequestFile:
    file = request_file.open_file(request.actor, request_id)
    return RequestFile(
        **dict(present(file.request)),
        notes=[Note(at=note.at, account=note.account, text=masking.masked(note.text)) for note in file.notes],
        matches=file.matches,
        on_hold=file.on_hold,
        extension_reason=masking.masked(file.request.extension_reason) or None,
        closing_reason=masking.masked(file.request.closing_reason) or None,
    )


@routes.route(
    "POST /requests/{int:request_id}/notes",
    Permission.OPEN_REQUESTS,
    {204: None},
    summary="Add a note",
    honours_limit=True,
)
def add_note(request: Call, request_id: int, body: NewNote) -> Status[None]:
    requests.add_note(request.actor, request_id, body.text)
    return Status(204, None)


def present(row: models.Request) -> Request:
    receipt = getattr(row, "receipt", None)
    fields = vars(row) | {"receipt": receipt and receipt.pk}
    return Request.model_validate({name: None if held == "" else held for name, held in fields.items()})
