"""Error pages. They must not need the database, which may be the trouble."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from memoryadmin.api import problems
from memoryadmin.errors import Busy, InvalidInput, MemoryAdminError, NotAllowed, NotFound, SetupError, Unreachable

STATUSES = {InvalidInput: 400, NotAllowed: 403, NotFound: 404, Unreachable: 503, Busy: 503, SetupError: 409}
TITLES = {
    400: gettext_lazy("That cannot be done"),
    403: gettext_lazy("Not allowed"),
    404: gettext_lazy("Not found"),
    409: gettext_lazy("Something needs attention first"),
    429: gettext_lazy("Too many attempts"),
    500: gettext_lazy("Something went wrong"),
    503: gettext_lazy("The database is not answering"),
}


def page(request: HttpRequest, status: int, message: str) -> HttpResponse:
    if problems.concerns(request):
        return problems.respond(status, message)
    if request.headers.get("HX-Request"):
        return HttpResponse(message, status=status, content_type="text/plain; charset=utf-8")
    frame = "frames/app.html" if hasattr(request, "actor") else "frames/bare.html"
    return render(request, "error.html", {"frame": frame, "title": TITLES[status], "message": message}, status=status)


def refusal(request: HttpRequest, error: MemoryAdminError) -> HttpResponse:
    if problems.concerns(request):
        return problems.refusal(request, error)
    status = next((status for kind, status in STATUSES.items() if isinstance(error, kind)), 409)
    if isinstance(error, SetupError) and not hasattr(request, "actor"):
        # Host and role names are not for visitors who have not signed in.
        return page(request, 503, _("The dashboard cannot use its database. `memoryadmin inspect` will say why."))
    return page(request, status, str(error))


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = _("The request is malformed, larger than 16 MB, or for a host that MEMORYADMIN_ALLOWED_HOSTS lacks.")
    return page(request, 400, message)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return page(request, 404, _("There is no page at this address."))


def server_error(request: HttpRequest) -> HttpResponse:
    return page(request, 500, _("This is a fault of ours. The server's log has the details."))


def too_many(request: HttpRequest, *args: Any) -> HttpResponse:
    return page(request, 429, _("Wait a few minutes, then try again."))


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return page(request, 403, _("This form has expired or did not come from this site. Reload the page and try again."))
