from datetime import datetime
from typing import Any, Literal

from django.http import HttpResponse
from django.urls import reverse
from ninja import Query, Status
from pydantic import BaseModel, Field

from memoryadmin import models
from memoryadmin.api import shapes
from memoryadmin.api.door import Routes
from memoryadmin.api.wire import Call
from memoryadmin.services import records, sweep
from memoryadmin.services.access import Permission

routes = Routes(tags=["Sweeps"])


class Sweep(BaseModel):
    id: int
    state: Literal["active", "done", "partial", "failed"]
    started_by: str
    started_at: datetime
    finished_at: datetime | None
    expected: int
    deleted: int
    left: int = Field(description="Expired, but in use by an agent.")
    held: int = Field(description="Expired, but under a legal hold.")
    error: str | None


@routes.route("GET /sweeps", Permission.SWEEP, {200: shapes.Page[Sweep]}, summary="List sweeps")
def list_sweeps(request: Call, query: Query[shapes.Paged]) -> Any:
    """The newest first."""
    return shapes.page(sweep.runs(request.actor, cursor=query.cursor), _present)


@routes.route("POST /sweeps", Permission.SWEEP, {202: Sweep}, summary="Start a sweep of expired memories")
def start_sweep(request: Call, response: HttpResponse) -> Status[Sweep]:
    """Or joins the one under way. The worker runs it: read it until its state is no longer `active`."""
    started = sweep.start(request.actor)
    response["Location"] = reverse("api:get_sweep", args=[started.pk])
    return Status(202, _present(started))


@routes.route("GET /sweeps/{int:sweep_id}", Permission.SWEEP, {200: Sweep}, summary="Read a sweep")
def get_sweep(request: Call, sweep_id: int) -> Sweep:
    return _present(records.sweep(request.actor, sweep_id))


def _present(row: models.Sweep) -> Sweep:
    return Sweep.model_validate(vars(row) | {"error": row.error or None})
