from django import forms
from django.http import HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from memoryadmin.services import history, paging
from memoryadmin.services.revise import Conflict
from memoryadmin.web import http, links, outcomes


def detail(request: http.Request, revision_id: int) -> HttpResponse:
    return _show(request, revision_id, forms.Form())


@require_POST
def undo(request: http.Request, revision_id: int) -> HttpResponse:
    form, also = forms.Form(request.POST), map(paging.offset, request.GET.getlist("also"))
    try:
        with http.errors_into(form):
            result = history.undo(request.actor, revision_id, *also, overwrite=request.POST.get("overwrite", ""))
            return outcomes.saved(request, result, _("Undone."))
    except Conflict:
        return _show(request, revision_id, form, overtaken=True)
    return _show(request, revision_id, form)


def _show(request: http.Request, revision_id: int, form: forms.Form, *, overtaken: bool = False) -> HttpResponse:
    past = history.past(request.actor, revision_id, viewing=request.method == "GET")
    back = links.home_of(past.address, past.revision.person)
    return http.dialog(
        request,
        "history/change.html",
        {
            "form": form,
            "past": past,
            "conversations": past.revision.conversations
            or history.conversations_holding(request.actor, [past.revision]),
            "overtaken": overtaken,
            "back": back,
            "action": reverse("change_undo", args=[revision_id]),
        },
    )
