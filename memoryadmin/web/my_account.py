"""What each account sets for itself."""

from typing import Any, cast

from allauth.account import views as allauth
from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import translation
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from memoryadmin.errors import InvalidInput
from memoryadmin.models import Account
from memoryadmin.services import accounts, second_factors
from memoryadmin.web import http, locales


class PreferencesForm(forms.Form):
    language = forms.ChoiceField(label=gettext_lazy("Language"), required=False)
    time_zone = forms.ChoiceField(label=gettext_lazy("Time zone"), required=False)

    def __init__(self, *args: Any, browser_zone: str, **options: Any) -> None:
        super().__init__(*args, **options)
        language, zone = (cast(forms.ChoiceField, self.fields[name]) for name in ("language", "time_zone"))
        language.choices = [("", _("As in the browser")), *settings.LANGUAGES]
        zone.choices = [
            ("", _("As in the browser (%(zone)s)") % {"zone": browser_zone}),
            *((name, name.replace("_", " ")) for name in locales.zones()),
        ]


def index(request: http.Request) -> HttpResponse:
    account = cast(Account, request.user)
    language = account.language or request.COOKIES.get(settings.LANGUAGE_COOKIE_NAME, "")
    initial = {"language": language, "time_zone": account.time_zone}
    form = PreferencesForm(http.posted(request), initial=initial, browser_zone=locales.browser_zone(request))
    if form.is_valid():
        accounts.set_preferences(account, **form.cleaned_data)
        return _saved(request, account.language)
    context = {
        "form": form,
        "account": account,
        "has_second_factor": second_factors.is_set_up(account),
        "codes_left": second_factors.unused_recovery_codes(account),
    }
    return render(request, "account/mine.html", context)


def change_password(request: http.Request) -> HttpResponse:
    if cast(Account, request.user).issuer:
        raise InvalidInput(_("You sign in through the provider, so your password is changed there."))
    return cast(HttpResponse, allauth.password_change(request))


def still_here(request: http.Request) -> HttpResponse:
    """Called while somebody types into a long form. The gate has already counted it as activity."""
    return HttpResponse(status=204)


def _saved(request: http.Request, language: str) -> HttpResponse:
    """The cookie carries the choice to the sign-in page, where there is no account to ask."""
    response, cookie = redirect("my_account"), settings.LANGUAGE_COOKIE_NAME
    if language:
        response.set_cookie(
            cookie, language, max_age=settings.LANGUAGE_COOKIE_AGE, secure=request.is_secure(), samesite="Lax"
        )
    else:
        response.delete_cookie(cookie)
        request.COOKIES.pop(cookie, None)
    with translation.override(language or translation.get_language_from_request(request)):
        messages.success(request, _("Saved."))
    return response
