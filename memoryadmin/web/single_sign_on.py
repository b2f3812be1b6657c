"""The trip to the OpenID Connect provider and back. django-allauth speaks the protocol.

The trip starts from a link, not a form: browsers hold a form's redirects to the policy's `form-action 'self'`.
"""

import logging
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, cast

from allauth.account.utils import get_next_redirect_url, perform_login
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter, get_adapter
from allauth.socialaccount.providers.base import AuthError, AuthProcess
from allauth.socialaccount.providers.openid_connect import views as allauth
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from memoryadmin.errors import NotAllowed
from memoryadmin.models import Account
from memoryadmin.services import sign_in_policy, single_sign_on
from memoryadmin.settings import provider as configuration
from memoryadmin.web import locales, sessions

logger = logging.getLogger(__name__)

CLOCK_SKEW_SECONDS = 60


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> NoReturn:
        """Takes over from allauth, which would go on to match by e-mail, sign up, and store every claim."""
        asked, answer = sociallogin.state["data"], sociallogin.account.extra_data
        token, profile = answer.get("id_token", {}), answer.get("userinfo", {})
        subject = token.get("sub")
        is_whole = isinstance(subject, str) and subject and subject.isprintable() and subject == profile.get("sub")
        if not is_whole or token.get("nonce") != asked["nonce"]:
            raise NotAllowed(_("The provider's answer does not belong to this sign-in. Start again."))
        account = single_sign_on.admit(profile | token)
        if asked["confirming"]:
            raise ImmediateHttpResponse(_confirmed(request, account, _proved_at(token), asked["at"]))
        logout(request)
        request.session[sessions.PROVED_TO_PROVIDER] = _proved_at(token)
        raise ImmediateHttpResponse(perform_login(request, account, redirect_url=sociallogin.state.get("next")))

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any = None, exception: Exception | None = None, **more: Any
    ) -> NoReturn:
        if exception:
            raise ImmediateHttpResponse(_failed(request, exception))
        if error == AuthError.CANCELLED:
            raise NotAllowed(_("The sign-in was cancelled, or the provider denied it."))
        if "error" in request.GET and "state" in more.get("extra_context", {}):
            message = _("The provider refused the sign-in: %(error)s. Tell your administrator.")
            raise NotAllowed(message % {"error": request.GET["error"][:60]})
        raise NotAllowed(_("This sign-in has expired, or began in another browser. Start again."))


def start(request: HttpRequest) -> HttpResponse:
    # Any max_age obliges the provider to say when it last saw the credentials.
    return _leave(request, {"max_age": sign_in_policy.current().session_hours * 3600}, confirming=False)


def confirm(request: HttpRequest) -> HttpResponse:
    return _leave(request, {"prompt": "login", "max_age": 0}, confirming=True)


def callback(request: HttpRequest, provider_id: str) -> HttpResponse:
    with _explaining_failures(request):
        return cast(HttpResponse, allauth.callback(request, provider_id))


def _leave(request: HttpRequest, parameters: dict[str, Any], *, confirming: bool) -> HttpResponse:
    single_sign_on.provider()
    asked = {"nonce": secrets.token_urlsafe(24), "at": time.time(), "confirming": confirming}
    provider = get_adapter().get_provider(request, configuration.ID)
    parameters = parameters | {"nonce": asked["nonce"]}
    with _explaining_failures(request):
        next_url = get_next_redirect_url(request)
        return cast(
            HttpResponse, provider.redirect(request, AuthProcess.LOGIN, next_url, asked, auth_params=parameters)
        )


def _proved_at(token: dict[str, Any]) -> float:
    """When the provider last saw the credentials, or zero if that is not known."""
    said = token.get("auth_time")
    if isinstance(said, int | float):
        return min(said, time.time())
    return 0 if single_sign_on.provider().needs_auth_time else time.time()


def _confirmed(request: HttpRequest, account: Account, proved_at: float, asked_at: float) -> HttpResponse:
    if account.pk != request.user.pk:
        raise NotAllowed(_("You signed in at the provider as somebody else, so nothing is confirmed."))
    locales.activate(request, account)
    if not proved_at:
        message = _("The provider did not say when you signed in. Your administrator must have it send %(claim)s.")
        raise NotAllowed(message % {"claim": "auth_time"})
    if proved_at < asked_at - CLOCK_SKEW_SECONDS:
        raise NotAllowed(_("The provider did not ask you to sign in again, so nothing is confirmed."))
    sessions.note_proof(request, account)
    return render(request, "account/confirmed.html")


@contextmanager
def _explaining_failures(request: HttpRequest) -> Iterator[None]:
    """allauth lets a failed request for the provider's description escape, and an answer that lacks a field."""
    try:
        yield
    except (OSError, KeyError) as error:
        raise ImmediateHttpResponse(_failed(request, error)) from None


def _failed(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.warning("Single sign-on failed: %s", type(error).__name__)
    message = _(
        "The provider could not be reached, or its answer could not be used. Try again. "
        "If it goes on, your administrator should check the issuer, the client's id and its secret."
    )
    context = {"frame": "frames/bare.html", "title": _("Single sign-on failed"), "message": message}
    return render(request, "error.html", context, status=502)
