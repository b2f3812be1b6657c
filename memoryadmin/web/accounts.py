"""How django-allauth behaves here."""

from typing import Any

from allauth.account import signals as allauth_signals
from allauth.account.adapter import DefaultAccountAdapter
from allauth.mfa import signals as mfa_signals
from allauth.mfa.models import Authenticator
from django.conf import settings
from django.contrib.auth import signals
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _

from memoryadmin.models import Account, Action
from memoryadmin.services import accounts, audit
from memoryadmin.services.access import Actor


class Adapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def pre_authenticate(self, request: HttpRequest, **credentials: Any) -> None:
        if not settings.PASSWORD_SIGN_IN:
            raise ValidationError(_("Passwords are switched off here. Use single sign-on."))
        super().pre_authenticate(request, **credentials)

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: Any) -> str:
        """allauth counts per Host header, so each of our names and ports would get five attempts of its own."""
        return str(credentials.get("username", "")).upper()  # as PostgreSQL compares names

    def respond_user_inactive(self, request: HttpRequest, user: Account) -> HttpResponse:
        from memoryadmin.web import errors  # it imports most services, and every command imports this module

        return errors.page(request, 403, _("This account is disabled. Ask your administrator."))

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("my_account")

    def add_message(
        self, request: HttpRequest, level: int, message_template: str = "", *args: Any, **more: Any
    ) -> None:
        if not message_template.endswith(("logged_in.txt", "logged_out.txt", "recovery_codes_generated.txt")):
            super().add_message(request, level, message_template, *args, **more)


def audit_sign_ins() -> None:
    for signal, action in (
        (signals.user_logged_in, Action.SIGNED_IN),
        (signals.user_logged_out, Action.SIGNED_OUT),
        (allauth_signals.password_changed, Action.PASSWORD_CHANGED),
    ):

        def record(user: Account | None, action: Action = action, **more: Any) -> None:
            if user:
                audit.record(Actor.of(user), action)

        signal.connect(record, weak=False, dispatch_uid=action)
    signals.user_login_failed.connect(_record_failure)


def audit_second_factors() -> None:
    app, codes = Authenticator.Type.TOTP, Authenticator.Type.RECOVERY_CODES
    for signal, kind, action in (
        (mfa_signals.authenticator_added, app, Action.SECOND_FACTOR_ADDED),
        (mfa_signals.authenticator_removed, app, Action.SECOND_FACTOR_REMOVED),
        (mfa_signals.authentication_failed, app, Action.SECOND_FACTOR_FAILED),
        (mfa_signals.authenticator_used, codes, Action.RECOVERY_CODE_USED),
        (mfa_signals.authenticator_reset, codes, Action.RECOVERY_CODES_REPLACED),
    ):

        def record(user: Account, authenticator: Any, kind: str = kind, action: Action = action, **more: Any) -> None:
            if authenticator.type == kind:
                audit.record(Actor.of(user), action)

        signal.connect(record, weak=False, dispatch_uid=action)


def _record_failure(credentials: dict[str, str], **more: Any) -> None:
    accounts.note_failed_sign_in(credentials.get("username", ""))
