"""Error pages. They must not need the database, which may be the trouble."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.http import escape_leading_slashes, url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from memoryadmin.api import problems
from memoryadmin.errors import Busy, InvalidInput, MemoryAdminError, NotAllowed, NotFound, SetupError, Unreachable

STATUSES = {InvalidInput: 400, NotAllowed: 403, NotFound: 404, Unreachable: 503, Busy: 503, SetupError: 409}
TITLES = {
    400: gettext_lazy("That cannot be done"),
    403: gettext_lazy("Not allowed"),
    404: gettext_lazy("Not found"),
    405: gettext_lazy("This address is not a page"),
    409: gettext_lazy("Something needs attention first"),
    429: gettext_lazy("Too many attempts"),
    500: gettext_lazy("Something went wrong"),
    503: gettext_lazy("The database is not answering"),
}
# What staff can do next. The message says what happened.
ADVICE = {
    403: gettext_lazy("If your work needs this, ask your administrator."),
    404: gettext_lazy("It may have been deleted or erased, or the link may be incomplete. Try searching for it."),
    409: gettext_lazy("If you cannot put this right yourself, show this message to your administrator."),
    500: gettext_lazy("Try again. If it happens again, tell your administrator what you were doing, and when."),
    503: gettext_lazy("Try again in a minute. If it goes on, show this message to your administrator."),
}
WORTH_REPEATING = (409, 429, 500, 503)


def page(request: HttpRequest, status: int, message: str, *, title: str = "", advice: str = "") -> HttpResponse:
    if problems.concerns(request):
        return problems.respond(status, message)
    if request.headers.get("HX-Request"):
        return HttpResponse(message, status=status, content_type="text/plain; charset=utf-8")
    for_staff = not request.path.startswith("/me/")
    again = request.method == "GET" and status in WORTH_REPEATING
    context = {
        "frame": "frames/app.html" if hasattr(request, "actor") else "frames/bare.html",
        "code": status,
        "title": title or TITLES[status],
        "message": message,
        "advice": advice or (ADVICE.get(status) if for_staff else ""),
        "again": escape_leading_slashes(request.get_full_path()) if again else "",
        "back": _came_from(request),
        "for_staff": for_staff,
    }
    return render(request, "error.html", context, status=status)


def _came_from(request: HttpRequest) -> str:
    """Not by `get_host`, which raises for the very host that a 400 page is about."""
    referrer = request.headers.get("Referer", "")
    return referrer if url_has_allowed_host_and_scheme(referrer, request.headers.get("Host", "")) else ""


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
    return page(
        request, 400, message, advice=_("If you sent a lot at once, send less. Otherwise tell your administrator.")
    )


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return page(request, 404, _("There is no page at this address."))


def server_error(request: HttpRequest) -> HttpResponse:
    return page(request, 500, _("This is a fault of ours. The server's log has the details."))


def too_many(request: HttpRequest, *args: Any) -> HttpResponse:
    return page(request, 429, _("Wait a few minutes, then try again."))


def wrong_method(request: HttpRequest, allowed: str) -> HttpResponse:
    if problems.concerns(request):
        return problems.wrong_method(allowed)
    response = page(request, 405, _("Nothing was done. Go back to the page that you were on, and use its button."))
    response["Allow"] = allowed
    return response


def address_too_long() -> HttpResponse:
    return HttpResponse(render_to_string("too_long.html", {"languages": dict(settings.LANGUAGES)}), status=414)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    if request.headers.get("HX-Request"):
        # Replaces a cookie that has gone. The page sends the cookie's token, so the second try passes.
        get_token(request)
        return page(
            request, 403, _("This form had expired, so nothing was done. What you typed is still here; try again.")
        )
    message = _("This form has expired or did not come from this site. Reload the page and try again.")
    advice = _("Nothing was done. If it happens again, allow cookies for this site.")
    return page(request, 403, message, title=_("The form has expired"), advice=advice)
