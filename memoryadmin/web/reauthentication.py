"""Asking once more who is at the keyboard, before what cannot be undone or gives access.

The question takes the place of the answer, carries what was posted in hidden fields, and posts to the same address.
So it works in a page and in a dialog, nothing typed is lost, and none of it is stored meanwhile.
"""

from allauth.account.forms import ReauthenticateForm
from django.http import HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import retarget

from memoryadmin.models import Account
from memoryadmin.web import http, routes, sessions

BEFORE_POSTING = {
    *("erase", "erase_list", "erase_batch", "request_erase", "memory_reveal"),
    *("settings_token_new", "settings_sign_in_policy", "settings_account", "settings_account_invite"),
    *("settings_account_disable", "settings_account_enable", "settings_account_link"),
    *("settings_account_reset", "settings_account_sso", "mfa_deactivate_totp", "mfa_generate_recovery_codes"),
}
# These show a secret.
BEFORE_OPENING = {"mfa_activate_totp", "mfa_view_recovery_codes"}
PREFIX = "proof"
# The method of the request that was interrupted.
RESUME = f"{PREFIX}-resume"


def demand(request: http.Request, account: Account) -> HttpResponse | None:
    """None when the request may go on to its view."""
    if not _is_guarded(request):
        return None
    resume = request.POST.get(RESUME)
    if not sessions.is_freshly_proved(request):
        form = ReauthenticateForm(request.POST if resume and not account.issuer else None, user=account, prefix=PREFIX)
        if not form.is_valid():
            return _ask(request, form, resume)
        sessions.note_proof(request, account)
    return HttpResponseRedirect(request.get_full_path()) if resume == "GET" else None


def _is_guarded(request: http.Request) -> bool:
    name = routes.name_of(request)
    # The list's first step only previews, and no hidden field could carry its upload.
    if name == "erase_list" and "confirmed" not in request.POST:
        return False
    return name in BEFORE_OPENING or (name in BEFORE_POSTING and request.method not in ("GET", "HEAD"))


def _ask(request: http.Request, form: ReauthenticateForm, resume: str | None) -> HttpResponse:
    carried = [
        (name, value)
        for name, given in request.POST.lists()
        for value in given
        if name != "csrfmiddlewaretoken" and not name.startswith(f"{PREFIX}-")
    ]
    came_from = request.headers.get("Referer", "")
    context = {
        "form": form,
        "carried": [*carried, (RESUME, resume or request.method)],
        "repeated": bool(resume),
        "minutes": sessions.PROOF_SECONDS // 60,
        "back": came_from if url_has_allowed_host_and_scheme(came_from, request.get_host()) else reverse("overview"),
    }
    return retarget(http.dialog(request, "account/reauthenticate.html", context), "#dialog")
