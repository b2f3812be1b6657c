"""The customer's own page. The token in its address is the only credential."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import translation
from django.views.decorators.http import require_POST

from memoryadmin.services import customer
from memoryadmin.web import exports, links

# Apart from the dashboard's, so that staff who try the page keep their own language.
LANGUAGE_COOKIE = "customer_language"


def page(request: HttpRequest, token: str) -> HttpResponse:
    language = _speak(request)
    response = render(
        request, "customer/page.html", {"view": customer.view(token, cursors=request.GET.dict()), "token": token}
    )
    if request.GET.get("lang") == language:
        response.set_cookie(
            LANGUAGE_COOKIE, language, path="/me/", secure=request.is_secure(), httponly=True, samesite="Lax"
        )
    return response


@require_POST
def forget(request: HttpRequest, token: str) -> HttpResponse:
    _speak(request)
    customer.forget_fact(token, links.ref_from(request.GET))
    return redirect("customer", token)


@require_POST
def download(request: HttpRequest, token: str) -> HttpResponse:
    _speak(request)
    return exports.download(customer.download(token), request.POST.get("format", "json"))


@require_POST
def erase(request: HttpRequest, token: str) -> HttpResponse:
    _speak(request)
    customer.ask_for_erasure(token)
    return redirect("customer", token)


def _speak(request: HttpRequest) -> str:
    """The switch's choice, or else the browser's. It stays active, for a refusal's page too."""
    choices = (request.GET.get("lang"), request.COOKIES.get(LANGUAGE_COOKIE))
    chosen = next((code for code in choices if code in dict(settings.LANGUAGES)), None)
    language = chosen or translation.get_language_from_request(request)
    translation.activate(language)
    return language
