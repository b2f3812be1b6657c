"""A person's timeline, their memory as of a moment, and the alerts."""

from datetime import datetime
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.functional import lazy
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from memoryadmin.services import alerts, capture, captured, subjects, timeline
from memoryadmin.web import http, links, outcomes, review
from memoryadmin.web.forms import LAST_DAY, ReasonForm, end_of


class MomentField(forms.DateTimeField):
    """A date alone means the end of that day."""

    def to_python(self, value: Any) -> datetime | None:
        moment = super().to_python(value)
        if moment and not 1900 < moment.year < LAST_DAY.year:
            raise forms.ValidationError(self.error_messages["invalid"])
        return end_of(moment.date()) if moment and ":" not in str(value) else moment


def _as_of() -> str:
    return _("As of (%(zone)s)") % {"zone": timezone.get_current_timezone_name()}


class MomentForm(forms.Form):
    at = MomentField(label=lazy(_as_of, str)(), widget=forms.DateTimeInput({"type": "datetime-local", "step": "1"}))


def events(request: http.Request) -> HttpResponse:
    by = request.GET.get("by", "")
    subject, page = timeline.events(request.actor, request.GET.get("person", ""), by=by, cursor=http.cursor(request))
    context = {"subject": subject, "page": page, "by": by, "capture": capture.status(), "moment": MomentForm()}
    return render(request, "timeline/events.html", context)


def as_of(request: http.Request) -> HttpResponse:
    actor, person = request.actor, request.GET.get("person", "")
    moment, form = MomentForm(request.GET), ReasonForm(http.posted(request))
    if not moment.is_valid():
        return render(request, "timeline/as_of.html", {"subject": subjects.viewed(actor, person), "moment": moment})
    at = moment.cleaned_data["at"]
    if form.is_valid():
        with http.errors_into(form):
            tokens, reason = request.POST.getlist("memory"), form.cleaned_data["reason"]
            return outcomes.saved(
                request, timeline.roll_back(actor, person, at, tokens=tokens, reason=reason), _("Rolled back.")
            )
    past = timeline.as_of(actor, person, at, cursors=request.GET.dict())
    shown = MomentForm({"at": f"{timezone.localtime(at):%Y-%m-%dT%H:%M:%S}"})
    context = {
        "subject": past.subject,
        "past": past,
        "at": at,
        "moment": shown,
        "form": form,
        "capture": capture.status(),
    }
    return render(request, "timeline/as_of.html", context)


def open_alerts(request: http.Request) -> HttpResponse:
    captured.catch_up()
    page = alerts.page(request.actor, cursor=http.cursor(request))
    return render(
        request, "timeline/alerts.html", {"page": page, "capture": capture.status(), **review.frame(request, "alerts")}
    )


@require_POST
def accept(request: http.Request, revision_id: int) -> HttpResponse:
    alerts.accept(request.actor, revision_id)
    messages.success(request, _("The agent's version stays."))
    return http.leave(request, links.url("review_alerts"))
