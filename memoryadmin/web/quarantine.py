from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from memoryadmin.services import quarantine
from memoryadmin.web import http, links, outcomes, review


def index(request: http.Request) -> HttpResponse:
    person = request.GET.get("person", "")
    page = quarantine.page(request.actor, person=person, cursor=http.cursor(request))
    return render(
        request, "review/quarantine.html", {"page": page, "person": person, **review.frame(request, "quarantine")}
    )


@require_POST
def restore(request: http.Request, item_id: int) -> HttpResponse:
    try:
        result = quarantine.restore(request.actor, item_id, overwrite=request.POST.get("overwrite", ""))
    except quarantine.Taken:
        kept, current = quarantine.show(request.actor, item_id)
        context = {"kept": kept, "current": current, "seen": quarantine.seen(current), "back": links.url("quarantine")}
        return http.dialog(request, "review/restore.html", context)
    return outcomes.saved(request, result, _("Restored. The agent sees it again."))


def purge(request: http.Request, item_id: int) -> HttpResponse:
    kept, _current = quarantine.show(request.actor, item_id)
    form = forms.Form(http.posted(request))
    if request.method == "POST":
        with http.errors_into(form):
            quarantine.purge(request.actor, item_id)
            messages.success(request, _("Deleted for good."))
            return http.leave(request, links.url("quarantine"))
    return http.dialog(request, "review/purge.html", {"form": form, "kept": kept, "back": links.url("quarantine")})
