from contextlib import suppress
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidField
from memoryadmin.services import erase as erase_service
from memoryadmin.services import people, sync
from memoryadmin.web import http
from memoryadmin.web.forms import TextField


class ConfirmForm(forms.Form):
    typed = TextField(required=False, widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false"}))
    previewed = forms.CharField()


def index(request: http.Request) -> HttpResponse:
    page = erase_service.records(request.actor, person=request.GET.get("q", ""), cursor=http.cursor(request))
    return render(request, "requests/index.html", {"page": page, "status": sync.status()})


def erase(request: http.Request) -> HttpResponse:
    person = request.GET.get("person", "")
    form = ConfirmForm(http.posted(request))
    context: dict[str, Any] = {"form": form, "not_reached": erase_service.not_reached(request.actor)}
    if form.is_valid():
        with suppress(erase_service.PreviewOutdated), http.errors_into(form):
            if form.cleaned_data["typed"].split() != person.split():
                raise InvalidField("typed", _("That is not this person's id, so nothing was erased."))
            decided = request.POST.getlist("decided")
            [result] = erase_service.erase(
                request.actor, [person], previewed=form.cleaned_data["previewed"], decided=decided
            )
            return render(request, "requests/result.html", context | {"result": result})
        context["outdated"] = not form.errors
    [plan] = erase_service.preview(request.actor, [person])
    return render(
        request, "requests/erase.html", context | {"plan": plan, "listed": people.named([person]).get(person)}
    )
