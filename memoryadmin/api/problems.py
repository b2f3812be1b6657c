"""The one form that every error under /api/ takes. Making one must not need the database."""

from collections.abc import Iterable
from http import HTTPStatus

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _
from ninja.errors import ValidationError
from pydantic import BaseModel, Field

from memoryadmin import errors
from memoryadmin.services import failures, idempotency, rate_limits, remote_erasure, revise, tokens, whole_memories
from memoryadmin.services.protections import Protected

PREFIX = "/api/"
MAX_FIELDS = 20
MAX_NAME_LENGTH = 200
RETRY_SECONDS = 5

CODES = {
    400: "malformed",
    401: "unauthenticated",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    411: "length_required",
    412: "version_mismatch",
    413: "too_large",
    415: "unsupported_media_type",
    422: "invalid",
    428: "version_required",
    429: "rate_limited",
    500: "server_error",
    503: "unavailable",
}
# The first that fits. An empty code is the status's own.
REFUSALS: dict[type[errors.MemoryAdminError], tuple[int, str]] = {
    tokens.Unrecognised: (401, ""),
    rate_limits.TooMany: (429, ""),
    idempotency.KeyReused: (422, "idempotency_key_reused"),
    whole_memories.Taken: (409, "already_exists"),
    remote_erasure.Outdated: (409, "changed"),
    revise.Conflict: (409, "changed"),
    Protected: (409, "protected"),
    errors.InvalidInput: (422, ""),
    errors.NotAllowed: (403, ""),
    errors.NotFound: (404, ""),
    errors.Busy: (503, "busy"),
    errors.Unreachable: (503, ""),
    errors.SetupError: (409, "not_set_up"),
    errors.MemoryAdminError: (409, ""),
}
# What the pages' forms call a field, where the API has another name for it.
FIELD_NAMES = {"expires": "expires_at"}


class FieldProblem(BaseModel):
    name: str
    message: str


class Problem(BaseModel):
    code: str = Field(description="For programs.")
    message: str = Field(description="For people. Its wording can change.")
    fields: list[FieldProblem]


class Error(BaseModel):
    error: Problem


class Refused(errors.MemoryAdminError):
    """A refusal that belongs to HTTP, not to a service."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def concerns(request: HttpRequest) -> bool:
    return f"{request.path_info}/".startswith(PREFIX)


def respond(status: int, message: str, *, code: str = "", fields: Iterable[FieldProblem] = ()) -> HttpResponse:
    problem = Problem(
        code=code or CODES.get(status, HTTPStatus(status).name.lower()), message=message, fields=[*fields]
    )
    response = JsonResponse(Error(error=problem).model_dump(), status=status)
    if status == 401:
        response["WWW-Authenticate"] = "Bearer"
    if status == 503:
        response["Retry-After"] = RETRY_SECONDS
    return response


def refusal(request: HttpRequest, error: errors.MemoryAdminError) -> HttpResponse:
    if isinstance(error, Refused):
        return respond(error.status, str(error))
    if isinstance(error, errors.SetupError) and not hasattr(request, "actor"):
        # Host and role names are not for callers who have shown no token.
        return respond(503, _("The dashboard cannot use its database. `memoryadmin inspect` will say why."))
    status, code = next(answer for kind, answer in REFUSALS.items() if isinstance(error, kind))
    names = [FIELD_NAMES.get(error.name, error.name)] if isinstance(error, errors.InvalidField) else []
    response = respond(status, str(error), code=code, fields=[FieldProblem(name=n, message=str(error)) for n in names])
    if isinstance(error, rate_limits.TooMany):
        response["Retry-After"] = error.seconds
    return response


def wrong_method(allowed: str) -> HttpResponse:
    response = respond(405, _("This address takes only %(methods)s.") % {"methods": allowed})
    response["Allow"] = allowed
    return response


def of_exception(request: HttpRequest, error: BaseException) -> HttpResponse:
    """A fault of ours goes on to Django, which logs it without content and answers through `respond`."""
    if isinstance(error, ValidationError):
        return _invalid(error)
    if known := failures.explain(error):
        return refusal(request, known)
    raise error


def _invalid(error: ValidationError) -> HttpResponse:
    fields = []
    for one in error.errors[:MAX_FIELDS]:
        source, *path = one["loc"]
        if (source, path, one["type"]) == ("header", ["If-Match"], "missing"):
            return respond(428, _("Read the memory first, and send its ETag as If-Match."))
        # A body's errors begin with the name of the view's argument.
        name = ".".join(map(str, path[1:] if source == "body" else path)) or source
        fields.append(FieldProblem(name=name[:MAX_NAME_LENGTH], message=one["msg"].removeprefix("Value error, ")))
    return respond(422, "; ".join(f"{field.name}: {field.message}" for field in fields), fields=fields)
