from datetime import datetime
from typing import Any

from django.http import HttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _
from ninja import Query
from pydantic import BaseModel, Field

from memoryadmin import models
from memoryadmin.api import shapes
from memoryadmin.api.door import Routes
from memoryadmin.api.wire import Call
from memoryadmin.errors import NotFound
from memoryadmin.services import export, people, requests
from memoryadmin.services import person as person_service
from memoryadmin.services.access import Permission

routes = Routes(tags=["People"])


class Search(shapes.Paged):
    q: shapes.Words = Field("", description="An id, name, e-mail or phone, or part of one.")


class Named(shapes.Input):
    id: shapes.PersonId


class ExportOrder(shapes.Input):
    ids: list[shapes.PersonId] = Field(min_length=1, max_length=requests.MAX_IDS, description="Of one person.")


class Person(BaseModel):
    id: str
    name: str
    contacts: list[str]
    memories: int
    conversations: int
    last_active: datetime | None


class Dossier(Person):
    memories_by_kind: dict[str, int]
    ambiguous_memories: int
    open_findings: int
    quarantined: int
    on_hold: bool
    restricted: bool
    customer_links: int


@routes.route("GET /people", Permission.READ, {200: shapes.Page[Person]}, summary="Find people", honours_limit=True)
def find_people(request: Call, query: Query[Search]) -> Any:
    """As of the last sync. Whoever has exactly that id comes first, then the most recently active."""
    return shapes.page(people.find(request.actor, query.q.strip(), cursor=query.cursor), _listed)


@routes.route("GET /person", Permission.READ, {200: Dossier}, summary="Read one person", honours_limit=True)
def get_person(request: Call, query: Query[Named]) -> Dossier:
    """The id travels in the query, because it can hold any character."""
    found = person_service.dossier(request.actor, query.id, cursors={})
    listed = found.listed
    return Dossier(
        id=found.id,
        name=listed.name if listed else "",
        contacts=listed.contacts if listed else [],
        last_active=listed.last_active if listed else None,
        memories=found.memories,
        conversations=found.conversations,
        memories_by_kind={kind: section.total for kind, section in found.sections.items()},
        ambiguous_memories=found.ambiguous,
        open_findings=found.findings,
        quarantined=found.quarantined,
        on_hold=models.Protection.Kind.HOLD in found.protections,
        restricted=models.Protection.Kind.RESTRICTION in found.protections,
        customer_links=found.links,
    )


@routes.route(
    "POST /person/export",
    Permission.EXPORT,
    {200: dict[str, Any]},
    summary="Export a person's data",
    honours_limit=True,
)
def export_person(request: Call, body: ExportOrder) -> HttpResponse:
    """The document that `memoryadmin export` prints. Secrets are not masked in it."""
    copy = export.export(request.actor, body.ids, now=timezone.now())
    if not (copy.found or copy.withheld):
        raise NotFound(_("Nothing is stored under this id."))
    return HttpResponse(copy.text, content_type="application/json; charset=utf-8")


def _listed(row: models.Person) -> Person:
    return Person.model_validate(vars(row) | {"id": row.person})
