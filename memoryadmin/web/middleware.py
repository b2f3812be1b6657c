from collections.abc import Callable
from typing import Any, cast

from django.contrib.auth.views import redirect_to_login
from django.db import Error
from django.http import HttpRequest, HttpResponse
from django.utils import timezone, translation
from django.utils.cache import add_never_cache_headers
from django.utils.translation import gettext as _

from memoryadmin.api import problems, v1
from memoryadmin.errors import InvalidInput, MemoryAdminError, NotAllowed
from memoryadmin.models import Account
from memoryadmin.services import failures, limits, sign_in_policy
from memoryadmin.services.access import Actor, Permission
from memoryadmin.web import errors, locales, reauthentication, routes, second_factor, sessions
from memoryadmin.web.http import Request

CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

Handler = Callable[[HttpRequest], HttpResponse]


def security_headers(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", CONTENT_SECURITY_POLICY)
        add_never_cache_headers(response)
        return response

    return middleware


class Gate:
    """Lets a request through to its view only by its route's rule, and turns refusals into pages."""

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if problems.concerns(request):
            translation.activate("en")
        # Threads are reused, and an account's zone and limit must not outlast its request.
        with timezone.override(None), limits.applied(limits.NONE):
            response = self.get_response(request)
        if response.status_code == 405:
            return errors.wrong_method(request, response["Allow"])
        return response

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        try:
            return self._admit(cast(Request, request))
        except (MemoryAdminError, Error) as error:
            if response := self.process_exception(request, error):
                return response
            raise

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        known = failures.explain(error)
        return errors.refusal(request, known) if known else None

    def _admit(self, request: Request) -> HttpResponse | None:
        rule = routes.RULES.get(routes.name_of(request))
        if "\x00" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            raise InvalidInput(_("The address holds a NUL character, which nothing stored can match."))
        if rule is routes.Open.TO_EVERYONE or (request.resolver_match and request.resolver_match.namespace == v1.NAME):
            return None
        if not isinstance(account := request.user, Account):
            return _to_sign_in(request)
        locales.activate(request, account)
        policy = sign_in_policy.current()
        if not sessions.continues(request, account, policy):
            return _to_sign_in(request)
        if enrolment := second_factor.demand(request, account, policy):
            return enrolment
        request.actor = Actor.of(account)
        limits.enter(request.actor.limit)
        if routes.name_of(request) not in routes.HONOUR_LIMIT:
            request.actor.require_no_limit()
        if isinstance(rule, Permission):
            request.actor.require(rule, honours_limit=True)
        elif rule is not routes.Open.TO_ANY_ACCOUNT:
            raise NotAllowed(_("This page has no access rule, so nobody may open it."))
        return reauthentication.demand(request, account)


def _to_sign_in(request: Request) -> HttpResponse:
    if request.htmx:
        # A redirect would replace the page, and with it whatever was typed.
        return errors.page(request, 401, _("You are signed out. Sign in again in another tab, then retry."))
    return redirect_to_login(request.get_full_path())
