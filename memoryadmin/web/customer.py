"""The customer's own page. The token in its address is the only credential."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from memoryadmin.services import customer
from memoryadmin.web import exports, links


def page(request: HttpRequest, token: str) -> HttpResponse:
    return render(
        request, "customer/page.html", {"view": customer.view(token, cursors=request.GET.dict()), "token": token}
    )


@require_POST
def forget(request: HttpRequest, token: str) -> HttpResponse:
    customer.forget_fact(token, links.ref_from(request.GET))
    return redirect("customer", token)


@require_POST
def download(request: HttpRequest, token: str) -> HttpResponse:
    return exports.download(customer.download(token), request.POST.get("format", "json"))


@require_POST
def erase(request: HttpRequest, token: str) -> HttpResponse:
    customer.ask_for_erasure(token)
    return redirect("customer", token)
