"""The store-wide lists."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memoryadmin.services import browse, paging, people, sync
from memoryadmin.services import sources as sources_service
from memoryadmin.web import http, words
from memoryadmin.web.forms import DayField, FilterForm, choice

QUICK_RESULTS = 8


class MemoryFilters(FilterForm):
    q = forms.CharField(
        label=_("Words"), max_length=500, widget=forms.SearchInput({"placeholder": _("Russian or English")})
    )
    namespace = forms.CharField(
        label=_("Namespace"), strip=False, widget=forms.TextInput({"placeholder": _("Labels joined by dots")})
    )
    kind = choice(_("Kind"), words.KINDS)
    source = forms.CharField(label=_("Source"))
    expiry = choice(_("Expiry"), words.EXPIRIES)
    person = forms.CharField(label=_("Person's id"), strip=False)
    owner = choice(_("Whose"), words.OWNERS)
    channel = forms.CharField(label=_("Channel"))
    missing = choice(_("Missing"), words.MISSING, empty="—")
    label = choice(_("Label"), words.LABELS, empty="—")
    age = choice(_("Age"), words.AGES)
    dated_by = choice(_("Date"), words.DATES, empty=None)
    since = DayField(label=_("From"))
    until = DayField(label=_("To"))

    ALWAYS_SHOWN = 5

    @property
    def groups(self) -> tuple[list[Any], list[Any]]:
        fields = list(self)
        return fields[: self.ALWAYS_SHOWN], fields[self.ALWAYS_SHOWN :]

    @property
    def more_in_use(self) -> bool:
        return any(field.data for field in self.groups[1] if field.name != "dated_by")


def search(request: http.Request) -> HttpResponse:
    query, now = request.GET.get("q", "").strip()[:500], timezone.now()
    found = people.find(request.actor, query, estimating=True)
    texts = browse.memories(request.actor, browse.Filters(q=query), now=now, estimating=True, first=QUICK_RESULTS)
    return _list(request, "search.html", query=query, people=found.of(found.items[:QUICK_RESULTS]), memories=texts)


def namespaces(request: http.Request) -> HttpResponse:
    parent = request.GET.get("under", "")
    context = {"parent": parent, "page": browse.tree_level(request.actor, parent, cursor=http.cursor(request))}
    if request.htmx:
        return render(request, "namespaces/level.html", context)
    return _list(request, "namespaces/index.html", **context)


def memories(request: http.Request) -> HttpResponse:
    form = MemoryFilters(request.GET)
    page: paging.Page[browse.Listed] = paging.Page([])
    if form.is_valid():
        filters = browse.Filters(**form.cleaned_data)
        page = browse.memories(request.actor, filters, cursor=http.cursor(request), now=timezone.now(), estimating=True)
    return _list(request, "memories/index.html", form=form, page=page)


def sources(request: http.Request) -> HttpResponse:
    query = request.GET.get("q", "").strip()
    summary = sources_service.summary(request.actor, now=timezone.now())
    page = sources_service.largest(request.actor, query=query, cursor=http.cursor(request))
    return _list(request, "sources.html", summary=summary, page=page, query=query, ages=words.AGES)


def _list(request: http.Request, template: str, **context: Any) -> HttpResponse:
    return render(request, template, {"status": sync.status(), **context})
