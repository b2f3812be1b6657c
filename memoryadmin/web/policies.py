from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from memoryadmin.errors import InvalidInput
from memoryadmin.rules.review import MAX_DAYS, ON_CONVERSATIONS, POLICY_ACTS, Act, Rule, Subject
from memoryadmin.services import policies, runs
from memoryadmin.web import http, links, review_words, words
from memoryadmin.web.forms import TextField, choice


class PolicyForm(forms.Form):
    """With only the fields that its kind of policy has a use for."""

    name = TextField(label=gettext_lazy("Name"), max_length=100)
    rule = choice(gettext_lazy("Rule"), {k: v for k, v in review_words.RULES.items() if k != Rule.OVERSIZE}, empty=None)
    action = forms.ChoiceField(label=gettext_lazy("Action"))
    days = forms.IntegerField(label=gettext_lazy("Days"), min_value=1, max_value=MAX_DAYS)
    keep = forms.IntegerField(label=gettext_lazy("Facts to keep for each person"), min_value=1, max_value=1_000_000)
    kind = choice(gettext_lazy("Only this kind"), words.KINDS)
    layout = forms.ChoiceField(label=gettext_lazy("Only this layout"))

    def __init__(self, data: Any, subject: Subject, layouts: list[str], initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)
        fields: dict[str, Any] = self.fields
        fields["action"].choices = [(act.value, review_words.ACTS.get(act, act)) for act in POLICY_ACTS[subject]]
        fields["layout"].choices = [("", _("Any")), *((layout, layout) for layout in layouts)]
        fields["kind"].required = fields["layout"].required = False
        if subject is Subject.FINDING:
            fields["days"].required, fields["days"].help_text = False, _("Only for “Set an expiry”")
        unused = {
            "rule": subject is not Subject.FINDING,
            "action": len(POLICY_ACTS[subject]) == 1,
            "days": subject is Subject.BEYOND_NEWEST,
            "keep": subject is not Subject.BEYOND_NEWEST,
            **dict.fromkeys(("kind", "layout"), POLICY_ACTS[subject][0] in ON_CONVERSATIONS),
        }
        self.fields = {name: field for name, field in fields.items() if not unused.get(name)}
        self.subject = subject

    @property
    def policy(self) -> dict[str, Any]:
        given = {name: held for name, held in self.cleaned_data.items() if held}
        if self.subject is Subject.FINDING and given["action"] != Act.EXPIRE:
            given.pop("days", None)
        return given | {"applies_to": self.subject}


class ScheduleForm(forms.Form):
    every_hours = forms.IntegerField(label=gettext_lazy("Hours between runs"), min_value=1, max_value=24 * 366)
    percent = forms.FloatField(
        label=gettext_lazy("Stop for approval above this % of the store"), min_value=0, max_value=100
    )
    sweep_expired = forms.BooleanField(
        label=gettext_lazy("Also sweep expired memories on this schedule"), required=False
    )


def index(request: http.Request) -> HttpResponse:
    actor = request.actor
    if request.method != "POST":
        retention = policies.current(actor).retention
        context = {"listed": policies.listed(actor), "retention": retention, "subjects": review_words.SUBJECTS}
        context["waiting"] = runs.waiting(actor)
        return render(request, "policies/index.html", context | {"percent": retention.approval_share * 100})
    name, step = request.GET.get("name", ""), request.GET.get("do", "")
    if step == "preview":
        return redirect("run", runs.preview_policy(actor, policies.get(actor, name)).pk)
    if step in ("on", "off"):
        policies.switch(actor, name, on=step == "on")
        messages.success(
            request, _("It is on, and takes its first turn within minutes.") if step == "on" else _("It is off.")
        )
    elif step == "remove":
        policies.remove(actor, name)
        messages.success(request, _("The policy is removed. What it did stays."))
    else:
        raise InvalidInput(_("Choose what to do with it."))
    return redirect("policies")


def change(request: http.Request) -> HttpResponse:
    actor, name = request.actor, request.GET.get("name", "")
    old = policies.get(actor, name) if name else None
    subject = old.applies_to if old else request.GET.get("for", "")
    if subject not in review_words.SUBJECTS:
        raise InvalidInput(_("There is no such kind of policy."))
    layouts = list(dict.fromkeys(layout.namespace for layout in policies.current(actor).layouts))
    form = PolicyForm(http.posted(request), Subject(subject), layouts, old.model_dump(mode="json") if old else {})
    if form.is_valid():
        with http.errors_into(form):
            run = runs.preview_policy(actor, policies.save(actor, form.policy, replacing=name))
            return http.leave(request, reverse("run", args=[run.pk]), stay=False)
    context = {"form": form, "title": review_words.SUBJECTS[subject], "back": links.url("policies")}
    return http.dialog(request, "policies/change.html", context)


def schedule(request: http.Request) -> HttpResponse:
    retention = policies.current(request.actor).retention
    form = ScheduleForm(
        http.posted(request), initial=retention.model_dump() | {"percent": f"{retention.approval_share * 100:g}"}
    )

    def save(form: ScheduleForm) -> None:
        data = dict(form.cleaned_data)
        policies.set_schedule(request.actor, {"approval_share": round(data.pop("percent") / 100, 6), **data})

    return http.ask(request, form, save, title=_("Change the schedule"), back=links.url("policies"))
