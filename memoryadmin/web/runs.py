"""Previewing, approving and undoing one action on many facts; and asking for a retraction."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from memoryadmin.errors import InvalidInput
from memoryadmin.models import Run
from memoryadmin.rules.review import Policy
from memoryadmin.services import policies, runs
from memoryadmin.services.run_targets import Retraction
from memoryadmin.web import http, links
from memoryadmin.web.forms import DayField, ReasonForm, TextField

HOMES = {Run.Origin.QUEUE: "review", Run.Origin.RETRACTION: "sources", Run.Origin.POLICY: "policies"}


class RetractionForm(ReasonForm):
    source = TextField(label=gettext_lazy("Source"), required=False, max_length=200)
    channel = TextField(label=gettext_lazy("Channel"), required=False, max_length=200)
    since = DayField(label=gettext_lazy("From"), required=False)
    until = DayField(label=gettext_lazy("To"), required=False)


def detail(request: http.Request, run_id: int) -> HttpResponse:
    report = runs.report(request.actor, run_id, outcome=request.GET.get("outcome", ""), cursor=http.cursor(request))
    run = report.run
    home = links.url(HOMES[Run.Origin(run.origin)])
    policy = Policy.model_validate(run.policy) if run.policy else None
    if request.method != "POST":
        stored = policies.current(request.actor).policies if policy else ()
        can_switch_on = policy and run.state == Run.State.PREVIEW and not policy.enabled and policy in stored
        context = {"report": report, "run": run, "policy": policy, "can_switch_on": can_switch_on, "home": home}
        return render(request, "runs/detail.html", context)
    steps = {"approve": runs.approve, "undo": runs.undo, "cancel": runs.cancel}
    if (name := request.POST.get("do", "")) not in steps:
        raise InvalidInput(_("Choose what to do with it."))
    steps[name](request.actor, run_id)
    return redirect(home if name == "cancel" and run.state != Run.State.ACTIVE else reverse("run", args=[run_id]))


def retract(request: http.Request) -> HttpResponse:
    form: forms.Form = RetractionForm(http.posted(request), initial=request.GET.dict())
    if form.is_valid():
        data = form.cleaned_data
        with http.errors_into(form):
            wanted = Retraction(data["source"], data["channel"], data["since"], data["until"])
            run = runs.preview_retraction(request.actor, wanted, reason=data["reason"])
            return http.leave(request, reverse("run", args=[run.pk]), stay=False)
    return http.dialog(request, "runs/retract.html", {"form": form, "back": links.url("sources")})
