import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated, Any, Literal

from django.http import HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from ninja import Query, Status
from ninja.params import functions as params
from pydantic import BaseModel, Field

from memoryadmin.api import shapes
from memoryadmin.api.door import Routes
from memoryadmin.api.problems import Error, Refused
from memoryadmin.api.shapes import Filter
from memoryadmin.api.wire import Call
from memoryadmin.rules import facts, ownership
from memoryadmin.rules.config import Kind
from memoryadmin.rules.patterns import Address
from memoryadmin.services import browse, handles, sources, whole_memories
from memoryadmin.services.access import Permission
from memoryadmin.services.attachment import Examined
from memoryadmin.services.revise import Conflict

routes = Routes(tags=["Memories"])

ETAG = {"ETag": "Send it as If-Match to change or delete the memory."}
CONDITIONAL = {412: Error, 428: Error}
AGES = [name for name, _label, _days in sources.AGES]

IfMatch = Annotated[str, params.Header(alias="If-Match", description="The ETag of the memory as you read it.")]
Value = Annotated[dict[str, Any], Field(examples=[{"text": "Prefers e-mail to calls"}])]


class MemoryFilters(shapes.Paged):
    q: shapes.Words = Field("", description="Words, in Russian or English.")
    namespace: Filter | None = Field(None, description="Labels joined by dots. All below it is included.")
    person: shapes.PersonId | None = None
    kind: Kind | None = None
    owner: ownership.Status | None = None
    source: Filter | None = None
    channel: Filter | None = None
    missing: Literal["source", "date"] | None = None
    label: Literal["sensitive"] | None = None
    age: Literal[*AGES] | None = None  # type: ignore[valid-type]
    expiry: Literal["expired", "soon", "set", "never"] | None = None
    dated_by: Literal["changed", "created", "known"] | None = Field(None, description="For `since` and `until`.")
    since: shapes.Day | None = None
    until: shapes.Day | None = None


class Place(shapes.Input):
    namespace: str = Field(description="Labels joined by dots.")
    key: str


class NewMemory(shapes.Input):
    namespace: list[str] = Field(min_length=1, examples=[["u-1", "facts"]])
    key: str = Field(min_length=1, examples=["contact"])
    value: Value
    expires_at: shapes.Moment | None = Field(None, examples=[None])
    reason: shapes.Reason


class NewValue(shapes.Input):
    value: Value
    reason: shapes.Reason


class NewExpiry(shapes.Input):
    expires_at: shapes.Moment | None = Field(description="A fixed date, which reads do not renew. Null is never.")
    reason: shapes.Reason


class Deletion(shapes.Input):
    reason: shapes.Reason


class Fact(BaseModel):
    path: list[str | int] = Field(description="Inside the value. Empty for the whole memory.")
    text: str
    source: str | None
    dated: datetime | None


class Memory(BaseModel):
    id: str
    etag: str
    namespace: list[str]
    key: str = Field(description="Masked if it holds a secret.")
    value: Any = Field(description="Secrets are masked.")
    masked: bool
    facts: list[Fact]
    kind: Kind
    owner: ownership.Status
    person: str | None
    created_at: datetime | None
    updated_at: datetime | None
    expires_at: datetime | None


class SavedMemory(Memory):
    unembedded: int = Field(description="Texts left without an embedding, because no embedder is configured.")


@routes.route("GET /memories", Permission.READ, {200: shapes.Page[Memory]}, summary="List memories", honours_limit=True)
def list_memories(request: Call, query: Query[MemoryFilters]) -> Any:
    """The last changed first. Which memories match is as of the last sync; their content is live."""
    found = browse.memories(request.actor, browse.Filters(**query.filters), cursor=query.cursor, now=timezone.now())
    return shapes.page(found, lambda listed: _present(listed.examined))


@routes.route(
    "POST /memories", Permission.EDIT, {201: SavedMemory}, summary="Create a memory", honours_limit=True, headers=ETAG
)
def create_memory(request: Call, response: HttpResponse, body: NewMemory) -> Status[SavedMemory]:
    """By the layouts it must be one person's, or shared. It never replaces another."""
    written = whole_memories.create(
        request.actor, body.namespace, body.key, value=body.value, expires_at=body.expires_at, reason=body.reason
    )
    memory = _saved(written, response)
    response["Location"] = reverse("api:delete_memory", args=[memory.id])
    return Status(201, memory)


@routes.route(
    "GET /memory", Permission.READ, {200: Memory}, summary="Read a memory by its key", honours_limit=True, headers=ETAG
)
def look_up_memory(request: Call, response: HttpResponse, query: Query[Place]) -> Memory:
    return _present(whole_memories.read(request.actor, Address(query.namespace, query.key)), response)


@routes.route(
    "GET /memories/{memory_id}",
    Permission.READ,
    {200: Memory},
    summary="Read a memory",
    honours_limit=True,
    headers=ETAG,
)
def get_memory(request: Call, response: HttpResponse, memory_id: str) -> Memory:
    return _present(whole_memories.read(request.actor, handles.address_of(memory_id)), response)


@routes.route(
    "PUT /memories/{memory_id}",
    Permission.EDIT,
    {200: SavedMemory, **CONDITIONAL},
    summary="Replace a memory's value",
    honours_limit=True,
    headers=ETAG,
)
def update_memory(request: Call, response: HttpResponse, memory_id: str, seen: IfMatch, body: NewValue) -> SavedMemory:
    """A mask that is sent back whole keeps its secret. The creation date and the expiry stay."""
    with _conditional(seen) as versions:
        address = handles.address_of(memory_id)
        written = whole_memories.replace(request.actor, address, versions, value=body.value, reason=body.reason)
    return _saved(written, response)


@routes.route(
    "DELETE /memories/{memory_id}",
    Permission.EDIT,
    {204: None, **CONDITIONAL},
    summary="Delete a memory",
    honours_limit=True,
)
def delete_memory(request: Call, memory_id: str, seen: IfMatch, query: Query[Deletion]) -> Status[None]:
    """The history keeps it, so that staff can undo this."""
    with _conditional(seen) as versions:
        whole_memories.delete(request.actor, handles.address_of(memory_id), versions, reason=query.reason)
    return Status(204, None)


@routes.route(
    "PUT /memories/{memory_id}/expiry",
    Permission.EDIT,
    {200: SavedMemory, **CONDITIONAL},
    summary="Set or remove a memory's expiry",
    honours_limit=True,
    headers=ETAG,
)
def set_expiry(request: Call, response: HttpResponse, memory_id: str, seen: IfMatch, body: NewExpiry) -> SavedMemory:
    with _conditional(seen) as versions:
        address = handles.address_of(memory_id)
        written = whole_memories.set_expiry(
            request.actor, address, versions, expires_at=body.expires_at, reason=body.reason
        )
    return _saved(written, response)


def versions_in(etags: str) -> list[str]:
    """Weak ones too: a proxy that compresses answers weakens their ETags."""
    return re.findall(r'[^\s",/]+', etags)


def etag_of(examined: Examined) -> str:
    return f'"{handles.version_of(examined)}"'


@contextmanager
def _conditional(etags: str) -> Iterator[list[str]]:
    if etags.strip() in ("", "*"):
        raise Refused(428, _("Read the memory first, and send its ETag as If-Match."))
    try:
        yield versions_in(etags)
    except Conflict as conflict:
        raise Refused(412, str(conflict)) from None


def _saved(written: whole_memories.Written, response: HttpResponse) -> SavedMemory:
    return SavedMemory(**dict(_present(written.examined, response)), unembedded=written.saved.unembedded)


def _present(examined: Examined, response: HttpResponse | None = None) -> Memory:
    if response is not None:
        response["ETag"] = etag_of(examined)
    row = examined.memory
    return Memory(
        id=handles.id_of(examined.address),
        etag=etag_of(examined),
        namespace=list(row.namespace),
        key=examined.key,
        value=whole_memories.shown(examined),
        masked=bool(examined.masker),
        facts=[_fact(examined, fact) for fact in examined.reading.facts],
        kind=examined.kind,
        owner=examined.owner.status,
        person=examined.owner.person or None,
        created_at=row.created_at,
        updated_at=row.updated_at,
        expires_at=row.expires_at,
    )


def _fact(examined: Examined, fact: facts.Fact) -> Fact:
    path, origin = whole_memories.shown_path(examined, fact.path), fact.provenance
    return Fact(path=path, text=fact.words, source=origin.source or None, dated=origin.dated)
