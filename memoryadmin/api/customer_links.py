from datetime import datetime

from django.urls import reverse
from ninja import Query, Status
from pydantic import BaseModel, Field

from memoryadmin.api import shapes
from memoryadmin.api.door import Routes
from memoryadmin.api.wire import Call
from memoryadmin.services import customer
from memoryadmin.services.access import Permission

routes = Routes(tags=["Customer links"])


class Customer(shapes.Input):
    person: shapes.PersonId


class Link(BaseModel):
    url: str = Field(description="Shown once. Only a path, unless `[privacy] customer_url` is set.")
    expires_at: datetime


class Revoked(BaseModel):
    revoked: int


@routes.route(
    "POST /customer-links",
    Permission.EDIT,
    {201: Link},
    summary="Issue a link to a customer's own page",
    honours_limit=True,
)
def issue_link(request: Call, body: Customer) -> Status[Link]:
    """Whoever has the link can read and forget this person's memories."""
    issued = customer.issue(request.actor, body.person)
    return Status(
        201, Link(url=issued.base_url + reverse("customer", args=[issued.token]), expires_at=issued.expires_at)
    )


@routes.route(
    "DELETE /customer-links", Permission.EDIT, {200: Revoked}, summary="Revoke a customer's links", honours_limit=True
)
def revoke_links(request: Call, query: Query[Customer]) -> Revoked:
    return Revoked(revoked=customer.revoke(request.actor, query.person))
