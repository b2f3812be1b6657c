"""Previewing one person's erasure, deciding about its loose ends, and executing it."""

import json
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidField
from memoryadmin.models import Request
from memoryadmin.services import approval, erase, erase_facts, erasure_plan, people, receipts, request_file, requests
from memoryadmin.services.attachment import attach
from memoryadmin.services.erasure_plan import Plan
from memoryadmin.web import http
from memoryadmin.web.forms import TextField

LOOSE_ENDS_SHOWN = 500


class ConfirmForm(forms.Form):
    typed = TextField(required=False, widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false"}))
    previewed = forms.JSONField(required=False)

    def clean_previewed(self) -> erasure_plan.Snapshot:
        snapshot = self.cleaned_data["previewed"] or {}
        return (
            snapshot if isinstance(snapshot, dict) and all(isinstance(part, dict) for part in snapshot.values()) else {}
        )


def of_person(request: http.Request) -> HttpResponse:
    [item] = approval.drafts(request.actor, [request.GET.get("person", "")], requests.Details())
    return _page(request, item)


def of_request(request: http.Request, request_id: int) -> HttpResponse:
    item = requests.get(request.actor, request_id)
    approval.as_a_fresh_erasure(item)
    return redirect("request", item.pk) if item.closed_at or item.kind != item.Kind.ERASURE else _page(request, item)


def _page(request: http.Request, item: Request) -> HttpResponse:
    [plan] = erasure_plan.preview(request.actor, [item], with_loose_ends=not item.only_facts)
    can_run = approval.can_run(item, plan)
    snapshot = {} if item.only_facts else plan.snapshot
    form = ConfirmForm(http.posted(request))
    seen = form.cleaned_data["previewed"] if form.is_valid() else item.previewed or snapshot
    differences = erasure_plan.differences(seen, snapshot)
    choices = _choices(request, item, plan)
    if form.is_valid() and can_run and not differences:
        with http.errors_into(form):
            if form.cleaned_data["typed"].split() != item.person.split():
                raise InvalidField("typed", _("That is not this person's id, so nothing was erased."))
            gone = item.only_facts and "changed_are_gone" in request.POST
            return _execute(
                request, item, erase_facts.CHANGED_ARE_GONE if gone else approval.checked(plan, choices), snapshot
            )
    context = {
        "form": form,
        "item": item,
        "plan": plan,
        "can_run": can_run,
        "facts": request_file.chosen_facts(item) if item.only_facts else [],
        "snapshot": json.dumps(snapshot),
        "differences": differences,
        "loose_ends": [
            (end, choices[end.token], end.token not in seen.get(end.category, {}))
            for end in plan.loose_ends[:LOOSE_ENDS_SHOWN]
        ],
        "listed": people.named([item.person]).get(item.person),
        "needs_two": attach().config.privacy.second_approver,
        "not_reached": erasure_plan.not_reached(request.actor),
    }
    return render(request, "erasure/preview.html", context)


def _choices(request: http.Request, item: Request, plan: Plan) -> dict[str, approval.Choice]:
    """What was posted, else what was decided before. The choice "for all the rest" fills the gaps."""
    posted: Any = request.POST
    choices = {}
    for end in plan.loose_ends:
        earlier = item.decisions.get(end.token, {})
        decision = posted.get(f"decision_{end.token}", earlier.get("decision", ""))
        reason = posted.get(f"reason_{end.token}", earlier.get("reason", ""))
        if not decision and (posted.get("decision_rest") != "redact" or end.redactable):
            decision, reason = posted.get("decision_rest", ""), reason or posted.get("reason_rest", "")
        choices[end.token] = approval.Choice(decision, reason.replace("\x00", "").strip()[:500])
    return choices


def _execute(
    request: http.Request, item: Request, decisions: dict[str, dict[str, str]], snapshot: erasure_plan.Snapshot
) -> HttpResponse:
    [item] = approval.approve(request.actor, [item], decisions=decisions, previewed={item.person: snapshot})
    erase.execute(request.actor, [item.pk])
    [(item, receipt)] = receipts.of_requests([item.pk])
    if item.state == Request.State.PROPOSED:
        messages.success(request, _("Nothing is erased yet: a second approver has to execute it."))
    elif receipt:
        return redirect("receipt", receipt.pk)
    return redirect("request", item.pk)
