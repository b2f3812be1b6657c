"""Erasing a list of people."""

import base64
import binascii
import json
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from memoryadmin.errors import InvalidField, InvalidInput
from memoryadmin.models import Request
from memoryadmin.rules import id_lists
from memoryadmin.services import approval, background, bulk, people
from memoryadmin.services.attachment import attach
from memoryadmin.web import http
from memoryadmin.web.forms import TextField
from memoryadmin.web.request_forms import GroundsForm

LINES_SHOWN = 500


class ListForm(GroundsForm):
    pasted = TextField(
        label=gettext_lazy("Paste ids, e-mails or phones"), required=False, widget=forms.Textarea({"rows": 6})
    )
    file = forms.FileField(label=gettext_lazy("Or upload CSV, XLSX or plain text"), required=False)
    column = forms.CharField(required=False)
    # The upload, carried along while we ask which column to use.
    kept = forms.CharField(required=False)
    # The people of the preview, once it is confirmed.
    confirmed = forms.JSONField(required=False)
    typed = TextField(required=False)


def new(request: http.Request) -> HttpResponse:
    initial = {"regime": attach().config.privacy.regime}
    form = ListForm(http.posted(request), request.FILES or None, initial=initial)
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        with http.errors_into(form):
            if (confirmed := form.cleaned_data["confirmed"]) is None:
                context |= _preview(request, form)
            else:
                context |= _shown(lines := bulk.preview(request.actor, _texts(confirmed), form.details))
                wanted = [line.request for line in lines if line.status == "would_erase"]
                if not wanted or "".join(filter(str.isdigit, form.cleaned_data["typed"])) != str(len(wanted)):
                    raise InvalidField("typed", _("That is not the number of people, so nothing was erased."))
                return redirect("erase_batch", approval.approve_in_background(request.actor, wanted))
    return render(request, "erasure/list_preview.html" if "tally" in context else "erasure/list.html", context)


def batch(request: http.Request, number: int) -> HttpResponse:
    if request.method == "POST":
        if proposed := bulk.in_batch(number, Request.State.PROPOSED):
            approval.approve_in_background(request.actor, proposed)
        return redirect("erase_batch", number)
    found = bulk.batch(request.actor, number, cursor=http.cursor(request))
    return render(request, "erasure/batch.html", {"batch": found, "waiting": not background.worker_is_alive()})


def _preview(request: http.Request, form: ListForm) -> dict[str, Any]:
    data = form.cleaned_data
    try:
        content = data["file"].read(id_lists.MAX_BYTES + 1) if data["file"] else base64.b64decode(data["kept"])
    except (binascii.Error, ValueError):
        content = b""
    if bool(content) == bool(data["pasted"]):
        raise InvalidInput(_("Either paste a list or choose a file."))
    column = data["column"]
    try:
        listed = (
            id_lists.read(content, column=column) if content else id_lists.read_pasted(data["pasted"], column=column)
        )
    except id_lists.ColumnNeeded as question:
        return {"question": question, "kept": base64.b64encode(content).decode()}
    return {"listed": listed} | _shown(bulk.preview(request.actor, listed.ids, form.details, resolving=listed.ids))


def _shown(lines: list[bulk.Line]) -> dict[str, Any]:
    first = sorted(lines, key=lambda line: line.status == "would_erase")[:LINES_SHOWN]
    named = people.named(line.plan.person for line in first)
    return {
        "tally": bulk.tally(lines),
        "lines": [(line, named.get(line.plan.person)) for line in first],
        "more": len(lines) - len(first),
        "confirmed": json.dumps([line.plan.person for line in lines if line.status == "would_erase"]),
    }


def _texts(confirmed: object) -> list[str]:
    if not isinstance(confirmed, list) or len(confirmed) > id_lists.MAX_IDS:
        raise InvalidInput(_("The list is damaged. Start again."))
    return list(map(str, confirmed))
