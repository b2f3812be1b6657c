"""How allauth.mfa behaves here, and holding back an account that still owes a second factor."""

from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.totp.views import DeactivateTOTPView
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse_lazy
from django.utils.translation import gettext as _

from memoryadmin.models import Account, SignInPolicy
from memoryadmin.services import second_factors
from memoryadmin.web import errors, http, routes

NEEDED_TO_SET_UP = {"mfa_activate_totp", "sso_confirm", "account_active", "account_logout"}

remove = DeactivateTOTPView.as_view(success_url=reverse_lazy("my_account"))


class Adapter(DefaultMFAAdapter):  # type: ignore[misc]
    def encrypt(self, text: str) -> str:
        return second_factors.encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        return second_factors.decrypt(encrypted_text)

    def get_totp_label(self, user: Account) -> str:
        return user.username


def demand(request: http.Request, account: Account, policy: SignInPolicy) -> HttpResponse | None:
    """None when the request may go on."""
    if not policy.requires_second_factor(account) or second_factors.is_set_up(account):
        return None
    request.owes_second_factor = True  # type: ignore[attr-defined]
    if routes.name_of(request) in NEEDED_TO_SET_UP:
        return None
    if request.htmx:
        return errors.page(request, 403, _("A second factor is now required. Set it up in another tab, then retry."))
    return redirect("mfa_activate_totp")
