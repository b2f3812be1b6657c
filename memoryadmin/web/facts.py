"""The dialogs that change one fact or one memory."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any

from django import forms
from django.http import HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from memoryadmin.errors import NotFound
from memoryadmin.models import Finding
from memoryadmin.rules.detectors import reasons
from memoryadmin.services import actions, edit, forget
from memoryadmin.services.revise import Conflict, Ref, Saved
from memoryadmin.web import http, links, outcomes
from memoryadmin.web.forms import DayField, ReasonForm, TextField, end_of
from memoryadmin.web.value_forms import ValueForm


class JsonForm(ReasonForm):
    value = TextField(
        label=gettext_lazy("Value"), widget=forms.Textarea({"rows": 14, "class": "code", "spellcheck": "false"})
    )


class ExpiryForm(ReasonForm):
    expires = DayField(
        label=gettext_lazy("Expires at the end of"),
        required=False,
        help_text=gettext_lazy(
            "A fixed date, in your time zone: the agent's reads do not renew it. Leave it empty for never."
        ),
    )


def change(request: http.Request) -> HttpResponse:
    def build(opened: edit.Opened) -> ValueForm:
        parts = edit.inputs_of(opened.fact, opened.examined) if opened.fact else []
        return ValueForm(http.posted(request), parts, roomy=True)

    def save(ref: Ref, form: ValueForm) -> Saved:
        return edit.change_fact(request.actor, ref, typed=form.typed, reason=form.cleaned_data["reason"])

    return handle(request, "facts/edit.html", build, save, _("Saved."))


def change_json(request: http.Request) -> HttpResponse:
    def build(opened: edit.Opened) -> JsonForm:
        text = opened.examined.masker.json(opened.examined.memory.value) if opened.examined else ""
        return JsonForm(http.posted(request), initial={"value": text})

    def save(ref: Ref, form: JsonForm) -> Saved:
        return edit.change_json(request.actor, ref, text=form.cleaned_data["value"], reason=form.cleaned_data["reason"])

    return handle(request, "facts/json.html", build, save, _("Saved."), whole=True)


def expiry(request: http.Request) -> HttpResponse:
    def build(opened: edit.Opened) -> ExpiryForm:
        return ExpiryForm(
            http.posted(request), initial={"expires": opened.examined and opened.examined.memory.expires_at}
        )

    def save(ref: Ref, form: ExpiryForm) -> Saved:
        data = form.cleaned_data
        return edit.set_expiry(request.actor, ref, expires_at=end_of(data["expires"]), reason=data["reason"])

    return handle(request, "facts/expiry.html", build, save, _("The expiry is changed."), whole=True)


def delete(request: http.Request) -> HttpResponse:
    def save(ref: Ref, form: ReasonForm) -> Saved:
        return edit.delete(request.actor, ref, reason=form.cleaned_data["reason"])

    form = ReasonForm(http.posted(request), initial=prefilled(request))
    return handle(request, "facts/delete.html", lambda opened: form, save, _("Deleted."))


@require_POST
def confirm(request: http.Request) -> HttpResponse:
    return outcomes.saved(request, edit.confirm(request.actor, links.ref_from(request.GET)), _("Confirmed."))


def finding_of(request: http.Request) -> Finding | None:
    """The finding that a link from the queue answers, unless it is gone."""
    with suppress(NotFound):
        return actions.get_finding(http.number(request, "finding")) if "finding" in request.GET else None
    return None


def prefilled(request: http.Request) -> dict[str, str]:
    finding = finding_of(request)
    return (
        {"reason": finding.note.partition("\n")[0] or reasons.explain(finding.rule, finding.reason)} if finding else {}
    )


def handle(
    request: http.Request,
    template: str,
    build: Callable[[edit.Opened], Any],
    save: Callable[[Ref, Any], Saved],
    message: str,
    *,
    whole: bool = False,
    extra: Mapping[str, Any] | None = None,
) -> HttpResponse:
    """When the agent got there first, the form comes back with both versions, now aimed at the agent's."""
    ref = links.ref_from(request.GET)
    opened = edit.open_ref(request.actor, ref, whole_memory=whole, viewing=request.method == "GET")
    form = build(opened)
    if form.is_valid() and not opened.changed:
        with suppress(Conflict), http.errors_into(form):
            return outcomes.saved(request, save(ref, form), message, ref.address)
        if not form.errors:
            opened = edit.open_ref(request.actor, ref, whole_memory=whole, viewing=False)
            form = build(opened)
    person = opened.examined.owner.person if opened.examined else request.POST.get("person", "")
    context = {"form": form, "opened": opened, "person": person, "back": links.home_of(ref.address, person)}
    if opened.examined and opened.fact:
        # Looked for only by a template that shows them.
        context["conversations"] = cache(
            partial(forget.conversations_holding, request.actor, [(opened.examined, opened.fact)])
        )
    finding = f"&finding={http.number(request, 'finding')}" if "finding" in request.GET else ""
    action = f"{request.path}?{links.ref_query(opened.ref or ref)}{finding}"
    return http.dialog(request, template, {**context, **(extra or {}), "action": action})
