"""JSON in and out, with every digit of its numbers."""

from datetime import date
from typing import Any, cast

import simplejson
from django.http import HttpRequest
from django.utils.translation import gettext as _
from ninja.parser import Parser
from ninja.renderers import JSONRenderer

from memoryadmin.api.problems import Refused
from memoryadmin.errors import InvalidInput
from memoryadmin.rules import values
from memoryadmin.services.access import Actor

MAX_BYTES = values.MAX_BYTES


class Call(HttpRequest):
    """What the door has added by the time a view runs."""

    actor: Actor
    parsed: dict[str, Any]


def read_body(request: HttpRequest) -> dict[str, Any]:
    """Size is judged before reading, and depth before parsing."""
    length = request.META.get("CONTENT_LENGTH") or ""
    if not length and "Transfer-Encoding" in request.headers:
        raise Refused(411, _("Send the body with a Content-Length."))
    if length.isascii() and length.isdigit() and (len(length) > 18 or int(length) > MAX_BYTES):
        raise Refused(413, _("The body is too large: the limit is %(limit)d KB.") % {"limit": MAX_BYTES // 1024})
    if not request.body:
        return {}
    if request.content_type != "application/json" or request.headers.get("Content-Encoding", "identity") != "identity":
        raise Refused(415, _("Send the body uncompressed, with `Content-Type: application/json`."))
    try:
        body = values.parse_typed(request.body.decode())
    except UnicodeDecodeError:
        raise InvalidInput(_("The body is not UTF-8.")) from None
    if not isinstance(body, dict):
        raise InvalidInput(_("The body must be a JSON object."))
    return body


class ExactParser(Parser):
    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        """The door has parsed it already, since Ninja would hide the reason for a refusal."""
        return cast(Call, request).parsed


class ExactRenderer(JSONRenderer):
    def render(self, request: HttpRequest, data: Any, *, response_status: int) -> str:
        return simplejson.dumps(data, ensure_ascii=False, default=_spelled)


def _spelled(day: date) -> str:
    return day.isoformat()
