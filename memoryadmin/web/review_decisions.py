"""Deciding about one finding, the ticked ones, or all that a filter matches; and settling a pair."""

from dataclasses import replace
from datetime import timedelta

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from memoryadmin.errors import InvalidInput
from memoryadmin.rules.review import Act
from memoryadmin.services import actions, paging, pairs, review, runs, triage
from memoryadmin.services.access import Permission
from memoryadmin.web import http, links, outcomes, review_words
from memoryadmin.web.forms import DayField, ReasonForm, TextField, end_of
from memoryadmin.web.review import QueueFilters
from memoryadmin.web.review_buttons import ACTIONS, ASSIGN, DISMISS, REOPEN, SNOOZE

WEEK = timedelta(days=7)
CARRIED = ("do", "finding", "all", "filters", "up_to", "done", "total")


class AssignForm(forms.Form):
    assignee = forms.ChoiceField(label=gettext_lazy("Assign to"), required=False)


class SnoozeForm(forms.Form):
    until = DayField(label=gettext_lazy("Back in the queue after"))


class BulkExpiryForm(ReasonForm):
    expires = DayField(label=gettext_lazy("Expires at the end of"))


class PairForm(ReasonForm):
    keep = forms.TypedChoiceField(choices=[(0, 0), (1, 1)], coerce=int)
    text = TextField(
        label=gettext_lazy("New wording"),
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text=gettext_lazy("Leave it empty to keep the words of the fact that stays."),
    )


def decide(request: http.Request) -> HttpResponse:
    """A selection is posted once to open its dialog, and again with `sure`. One finding comes in the query."""
    asked = request.POST if "do" in request.POST else request.GET
    chosen, name = _chosen(request, asked), str(asked.get("do", ""))
    if name not in (ASSIGN, SNOOZE, DISMISS, REOPEN, *review_words.ACTS):
        raise InvalidInput(_("Choose what to do with them."))
    at_once = name in (DISMISS, REOPEN) and bool(chosen.ids) and request.method == "POST"
    form = _form(request, name, request.POST if "sure" in request.POST or at_once else None)
    if form.is_valid():
        with http.errors_into(form):
            return _carry_out(request, name, chosen, form.cleaned_data)
    context = {
        "form": form,
        "title": ACTIONS[name][0],
        "count": review.matching(chosen, timezone.now()).count(),
        "carried": [(key, text) for key in CARRIED for text in asked.getlist(key)],
        "name": name,
        "previewed": name in review_words.ACTS,
        "back": links.url("review"),
    }
    return http.dialog(request, "review/decide.html", context)


def pair(request: http.Request, finding_id: int) -> HttpResponse:
    finding = actions.get_finding(finding_id)
    entry = review.entry(request.actor, finding)
    act = Act.MERGE if request.GET.get("do") == Act.MERGE else Act.SUPERSEDE
    if act not in entry.acts:
        raise InvalidInput(_("This finding is not about two such facts."))
    form = PairForm(http.posted(request), initial={"keep": request.GET.get("keep", "1"), "reason": entry.explanation})
    if form.is_valid():
        data = form.cleaned_data
        leaving, staying = entry.sides[1 - data["keep"]].ref, entry.sides[data["keep"]].ref
        order = actions.Order(act, leaving, finding, staying, text=data["text"] or None)
        with http.errors_into(form):
            result = actions.perform(request.actor, order, reason=data["reason"])
            return outcomes.saved(request, result, _("Merged.") if act is Act.MERGE else _("Superseded."))
    rewordable = act is Act.MERGE and all(
        side.fact and pairs.wording((side.examined, side.fact)) for side in entry.sides
    )
    context = {"form": form, "entry": entry, "merging": act is Act.MERGE, "rewordable": rewordable}
    return http.dialog(request, "review/pair.html", context | {"back": links.url("review")})


def _chosen(request: http.Request, asked: QueryDict) -> review.Filters:
    if "all" not in asked:
        if not (ids := [paging.offset(text) for text in asked.getlist("finding")]):
            raise InvalidInput(_("Tick some findings first."))
        return review.Filters(ids=ids)
    request.actor.require(Permission.SWEEP, honours_limit=True)
    form = QueueFilters(QueryDict(str(asked.get("filters", ""))))
    if not form.is_valid():
        raise InvalidInput(_("One of the filters is malformed. Correct it in the queue."))
    return replace(form.filters, up_to=paging.offset(str(asked.get("up_to", ""))))


def _form(request: http.Request, name: str, data: QueryDict | None) -> forms.Form:
    if name == ASSIGN:
        form = AssignForm(data, initial={"assignee": request.actor.name})
        form.fields["assignee"].choices = [("", _("Nobody")), *((one, one) for one in triage.assignees())]  # type: ignore[attr-defined]
        return form
    in_a_week = timezone.localdate() + WEEK
    shapes = {SNOOZE: SnoozeForm, DISMISS: forms.Form, REOPEN: forms.Form, Act.EXPIRE: BulkExpiryForm}
    return shapes.get(name, ReasonForm)(data, initial={"until": in_a_week, "expires": in_a_week})


def _carry_out(request: http.Request, name: str, chosen: review.Filters, data: dict[str, object]) -> HttpResponse:
    actor = request.actor
    day = end_of(data.get("until") or data.get("expires"))  # type: ignore[arg-type]
    if name in review_words.ACTS:
        run = runs.preview_bulk(actor, chosen, Act(name), reason=str(data["reason"]), expires_at=day)
        return http.leave(request, reverse("run", args=[run.pk]), stay=False)
    part, rest = triage.split(chosen) if request.htmx and not chosen.ids else (chosen, None)
    count = paging.offset(request.POST.get("done", ""))
    if name == ASSIGN:
        count += triage.assign(actor, part, to=str(data["assignee"]))
        said = ngettext("%(count)d finding is reassigned.", "%(count)d findings are reassigned.", count)
    elif name == SNOOZE and day:
        count += triage.snooze(actor, part, until=day)
        said = ngettext("%(count)d finding is snoozed.", "%(count)d findings are snoozed.", count)
    elif name == DISMISS:
        count += triage.dismiss(actor, part)
        said = ngettext("%(count)d finding is dismissed.", "%(count)d findings are dismissed.", count)
    else:
        count += triage.reopen(actor, part)
        said = ngettext("%(count)d finding is back in the queue.", "%(count)d findings are back in the queue.", count)
    if rest:
        return _going_on(request, name, rest, done=count)
    messages.success(request, said % {"count": count})
    return http.leave(request, links.url("review"))


def _going_on(request: http.Request, name: str, rest: review.Filters, *, done: int) -> HttpResponse:
    """A dialog that shows the progress, and posts the same again for the rest."""
    total = paging.offset(request.POST.get("total", "")) or done + review.matching(rest, timezone.now()).count()
    progress = {"up_to": str(rest.up_to), "done": str(done), "total": str(total)}
    carried = request.GET.dict() | request.POST.dict() | progress
    context = {"title": ACTIONS[name][0], "carried": carried, "back": links.url("review")}
    return http.dialog(request, "review/deciding.html", context)
