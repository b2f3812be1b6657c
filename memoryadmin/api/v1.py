"""Version 1, put together. Its description holds no data, so reading that needs no token."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from ninja import NinjaAPI
from ninja.errors import ValidationError

from memoryadmin.api import (
    audit,
    customer_links,
    door,
    erasure,
    findings,
    memories,
    people,
    problems,
    receipts,
    reference,
    requests,
    sweeps,
    wire,
)

NAME = "api"
DESCRIPTION = """
Govern what LangGraph agents remember. An admin makes a token under Settings, or with `memoryadmin token create`.
Send it as `Authorization: Bearer TOKEN`; on this page, choose **Authorize**. Calls from this page act on real data.
"""

api = NinjaAPI(
    title="memoryadmin",
    version="1",
    description=DESCRIPTION,
    urls_namespace=NAME,
    # For a route that was added without a rule, which this closes to everyone.
    auth=door.Token(),
    parser=wire.ExactParser(),
    renderer=wire.ExactRenderer(),
    docs=reference.Reference(),
    docs_decorator=lambda view: csrf_exempt(require_safe(view)),
)
for part in (people, memories, findings, requests, erasure, receipts, customer_links, sweeps, audit):
    api.add_router("", part.routes)
for kind in (Exception, ValidationError):
    api.add_exception_handler(kind, problems.of_exception)  # type: ignore[arg-type]


@csrf_exempt
@require_safe
def index(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"docs": reverse(f"{NAME}:openapi-view"), "openapi": reverse(f"{NAME}:openapi-json")})
