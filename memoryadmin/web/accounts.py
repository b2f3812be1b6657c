"""How django-allauth behaves here."""

from typing import Any

from allauth.account import signals as allauth_signals
from allauth.account.adapter import DefaultAccountAdapter
from django.contrib.auth import signals
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _

from memoryadmin.models import Account, Action
from memoryadmin.services import accounts, audit
from memoryadmin.services.access import Actor


class Adapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def respond_user_inactive(self, request: HttpRequest, user: Account) -> HttpResponse:
        from memoryadmin.web import errors  # it imports most services, and every command imports this module

        return errors.page(request, 403, _("This account is disabled. Ask your administrator."))

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("overview")

    def add_message(
        self, request: HttpRequest, level: int, message_template: str = "", *args: Any, **more: Any
    ) -> None:
        if not message_template.endswith(("logged_in.txt", "logged_out.txt")):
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


def _record_failure(credentials: dict[str, str], **more: Any) -> None:
    accounts.note_failed_sign_in(credentials.get("username", ""))
