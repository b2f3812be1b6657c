import json
from itertools import chain

from django import forms
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from memoryadmin.errors import InvalidInput
from memoryadmin.models import Action
from memoryadmin.rules import masking
from memoryadmin.services import audit, audit_log
from memoryadmin.web import http, spreadsheets
from memoryadmin.web.forms import DayField, FilterForm, choice

COLUMNS = ("position", "at", "account", "action", "person", "person_hash", "counts", "chain_hash")
DETAIL_COLUMNS = ("namespace", "key", "reason")


class Filters(FilterForm):
    person = forms.CharField(label=gettext_lazy("Person's id"))
    action = choice(gettext_lazy("Action"), {name: label for name, label in Action.choices if "agent." not in name})
    account = forms.CharField(label=gettext_lazy("Account"), widget=forms.TextInput({"list": "accounts"}))
    since = DayField(label=gettext_lazy("From"))
    until = DayField(label=gettext_lazy("To"))


def index(request: http.Request) -> HttpResponse:
    form, page = Filters(request.GET), None
    if form.is_valid():
        page = audit_log.page(request.actor, audit_log.Filters(**form.cleaned_data), cursor=http.cursor(request))
    return render(
        request, "audit/index.html", {"form": form, "page": page, "accounts": audit_log.account_names(request.actor)}
    )


def download(request: http.Request) -> StreamingHttpResponse:
    form = Filters(request.GET)
    if not form.is_valid():
        raise InvalidInput(_("One of the filters is malformed. Correct it on the audit page."))
    lines = audit_log.export(request.actor, audit_log.Filters(**form.cleaned_data))
    return spreadsheets.download("audit-log.csv", chain([COLUMNS + DETAIL_COLUMNS], map(_row, lines)))


@require_POST
def verify(request: http.Request) -> HttpResponse:
    return http.dialog(request, "audit/verification.html", {"result": audit.verify(request.actor), "back": "../"})


def _row(line: audit_log.Line) -> list[object]:
    entry, revision = line.entry, line.revision
    chained = [entry.position, entry.at.isoformat(), entry.account, entry.action, line.person, entry.person_hash]
    detail = (
        [revision.prefix, masking.masked(revision.key), revision.reason] if revision else [""] * len(DETAIL_COLUMNS)
    )
    return [*chained, json.dumps(entry.counts) if entry.counts else "", entry.chain_hash, *detail]
