from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput
from memoryadmin.services import forget as forget_service
from memoryadmin.web import http, links, outcomes

MAX_CHOSEN = 500


class SureForm(forms.Form):
    sure = forms.BooleanField()


def forget(request: http.Request) -> HttpResponse:
    """One fact comes in the query, and several as a posted selection. Either is previewed first."""
    chosen = request.POST.getlist("fact") if request.method == "POST" else [request.GET.urlencode()]
    if not 0 < len(chosen) <= MAX_CHOSEN:
        raise InvalidInput(_("Tick between 1 and %(limit)d facts to forget.") % {"limit": MAX_CHOSEN})
    refs = [links.ref_from(QueryDict(query)) for query in chosen]
    preview = forget_service.preview(request.actor, refs)
    person = preview.facts[0][0].owner.person
    form = SureForm(request.POST if "sure" in request.POST else None)
    if form.is_valid():
        with http.errors_into(form):
            outcomes.warn_of_embeddings(request, forget_service.forget(request.actor, refs))
            messages.success(request, _("Forgotten permanently."))
            return _leave(request, person)
    context = {"form": form, "preview": preview, "chosen": chosen, "back": links.home_of(refs[0].address, person)}
    return http.dialog(request, "facts/forget.html", context)


def forget_history(request: http.Request) -> HttpResponse:
    address = links.address_from(request.GET)
    form = SureForm(http.posted(request))
    if form.is_valid():
        person = forget_service.forget_history(request.actor, address)
        messages.success(request, _("The history of that memory is forgotten."))
        return _leave(request, person)
    return http.dialog(request, "facts/forget_history.html", {"form": form, "back": links.memory(address)})


def _leave(request: http.Request, person: str) -> HttpResponse:
    url = links.person(person) if person else links.url("memories")
    return http.leave(request, url, stay=(request.htmx.current_url_abs_path or "").startswith(url))
