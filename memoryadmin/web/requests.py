"""The inbox, and a request's own page."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput
from memoryadmin.services import aftercare, request_handling, request_inbox, requests, sync, vault
from memoryadmin.services import people as people_service
from memoryadmin.services import request_file as request_file_service
from memoryadmin.services.access import Permission
from memoryadmin.services.attachment import attach
from memoryadmin.web import http, links, words
from memoryadmin.web.request_forms import DetailsForm, ExplanationForm, NewRequestForm, NoteForm


def index(request: http.Request) -> HttpResponse:
    actor, view = request.actor, request.GET.get("view", "open")
    if actor.can(Permission.READ_RECEIPTS) and not actor.can(Permission.OPEN_REQUESTS):
        return redirect("receipts")
    if view not in words.REQUEST_VIEWS:
        raise InvalidInput(_("There is no such list of requests."))
    page = request_inbox.inbox(actor, view=view, query=request.GET.get("q", "").strip(), cursor=http.cursor(request))
    named, counts = people_service.named(one.person for one in page.items), request_inbox.counts(actor)
    returns, return_count = aftercare.returns(actor)
    context = {
        "page": page.of([(one, named.get(one.person)) for one in page.items]),
        "views": [(name, label, counts[name], name == view) for name, label in words.REQUEST_VIEWS.items()],
        "view": view,
        "returns": returns,
        "return_count": return_count,
        "protected": vault.protected(actor, cursor=request.GET.get("protected", "")),
        "status": sync.status(),
    }
    return render(request, "requests/index.html", context)


def new(request: http.Request) -> HttpResponse:
    """Ticked facts arrive in a first POST, which only shows the form."""
    chosen = request.POST.getlist("fact")
    initial = {"people": request.GET.get("person", ""), "regime": attach().config.privacy.regime}
    form = NewRequestForm(request.POST if "people" in request.POST else None, initial=initial)
    if form.is_valid():
        with http.errors_into(form):
            ids = [line.strip() for line in form.cleaned_data["people"].splitlines() if line.strip()]
            facts = [links.ref_from(QueryDict(query)) for query in chosen]
            opened = requests.open_request(
                request.actor, ids, form.details, note=form.cleaned_data["note"], facts=facts
            )
            return http.leave(request, reverse("request", args=[opened.pk]), stay=False)
    return http.dialog(request, "requests/new.html", {"form": form, "chosen": chosen, "back": reverse("requests")})


def detail(request: http.Request, request_id: int) -> HttpResponse:
    file = request_file_service.open_file(request.actor, request_id)
    language = "ru" if request.GET.get("reply", "ru" if file.request.regime == "152-fz" else "en") == "ru" else "en"
    reply = render_to_string(f"replies/{language}.txt", {"file": file, "request": file.request}).strip()
    return render(
        request,
        "requests/detail.html",
        {"file": file, "item": file.request, "reply": reply, "reply_language": language},
    )


def note(request: http.Request, request_id: int) -> HttpResponse:
    def save(form: NoteForm) -> None:
        requests.add_note(request.actor, request_id, form.cleaned_data["text"])

    return _step(request, request_id, NoteForm(http.posted(request)), save, _("Add a note"))


def change(request: http.Request, request_id: int) -> HttpResponse:
    form = DetailsForm(http.posted(request), initial=vars(requests.get(request.actor, request_id)))
    title = _("Change the request")
    return _step(
        request, request_id, form, lambda form: request_handling.update(request.actor, request_id, form.details), title
    )


def extend(request: http.Request, request_id: int) -> HttpResponse:
    def save(form: ExplanationForm) -> None:
        request_handling.extend(request.actor, request_id, reason=form.cleaned_data["reason"])

    return _step(request, request_id, ExplanationForm(http.posted(request)), save, _("Extend the deadline"))


def refuse(request: http.Request, request_id: int) -> HttpResponse:
    def save(form: ExplanationForm) -> None:
        request_handling.refuse(request.actor, request_id, reason=form.cleaned_data["reason"])

    return _step(request, request_id, ExplanationForm(http.posted(request)), save, _("Refuse the request"))


def complete(request: http.Request, request_id: int) -> HttpResponse:
    item = requests.get(request.actor, request_id)
    form = forms.Form(http.posted(request))
    title, explanation = _("Mark as done"), _("Close it once the customer has their copy, or the correction is made.")
    if not request_handling.matches_somebody(item):
        form.fields["nothing_found"] = forms.BooleanField(label=_("Nothing is stored about this person"))
        title, explanation = _("Close as matching nobody"), _("Check the ids first: they match exactly.")
    elif item.kind == item.Kind.RESTRICTION:
        title, explanation = _("Restrict and close"), str(words.RESTRICTING)

    def save(form: forms.Form) -> None:
        request_handling.complete(request.actor, request_id, nothing_found="nothing_found" in form.cleaned_data)

    return _step(request, request_id, form, save, title, explanation)


def _step(
    request: http.Request,
    request_id: int,
    form: forms.Form,
    save: Callable[[Any], None],
    title: str,
    explanation: str = "",
) -> HttpResponse:
    back = reverse("request", args=[request_id])
    return http.ask(request, form, save, title=title, explanation=explanation, back=back)
