from datetime import datetime
from typing import Any

from ninja import Query
from pydantic import BaseModel, Field

from memoryadmin.api import shapes
from memoryadmin.api.door import Routes
from memoryadmin.api.wire import Call
from memoryadmin.services import receipts
from memoryadmin.services.access import Permission

routes = Routes(tags=["Receipts"])


class ReceiptFilters(shapes.Paged):
    person: shapes.PersonId | None = None


class Receipt(BaseModel):
    id: int
    at: datetime
    document: dict[str, Any] = Field(description="As it was signed.")


class PublicKey(BaseModel):
    pem: str


@routes.route(
    "GET /receipts", Permission.READ_RECEIPTS, {200: shapes.Page[Receipt]}, summary="List receipts", honours_limit=True
)
def list_receipts(request: Call, query: Query[ReceiptFilters]) -> Any:
    """The newest first."""
    found = receipts.page(request.actor, **query.filters, cursor=query.cursor)
    return shapes.page(found, lambda row: Receipt(id=row.pk, at=row.at, document=row.document))


@routes.route(
    "GET /receipts/key", Permission.READ_RECEIPTS, {200: PublicKey}, summary="Read the public key", honours_limit=True
)
def get_public_key(request: Call) -> PublicKey:
    return PublicKey(pem=receipts.public_key())


@routes.route(
    "GET /receipts/{int:receipt_id}",
    Permission.READ_RECEIPTS,
    {200: dict[str, Any]},
    summary="Read a receipt",
    honours_limit=True,
)
def get_receipt(request: Call, receipt_id: int) -> Any:
    """The signed document and nothing else, so that `memoryadmin verify-receipt` takes the answer as it is."""
    return receipts.get(request.actor, receipt_id).document
