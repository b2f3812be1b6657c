"""Search by meaning, the health of the embeddings, and the recall preview."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy
from django.views.decorators.http import require_POST

from memoryadmin.errors import InvalidInput, SetupError
from memoryadmin.rules.recall import MAX_LIMIT, Strategy, Why
from memoryadmin.services import embeddings, meaning, recall, subjects
from memoryadmin.web import http
from memoryadmin.web.forms import FilterForm, TextField, choice

STRATEGIES = {Strategy.NEWEST.value: _("The newest"), Strategy.MEANING.value: _("By meaning")}
WHY = {
    Why.ALWAYS: _("Always included"),
    Why.BEYOND_LIMIT: _("Beyond the limit"),
    Why.OVER_BUDGET: _("Over the budget"),
    Why.LOW_SCORE: _("Below the least score"),
    Why.NO_EMBEDDING: _("Has no embedding"),
    Why.NEVER: _("This kind is not recalled"),
}
PROBLEMS = {
    "missing": (
        pgettext_lazy("embeddings", "Missing"),
        _("The agent's search by meaning cannot find these. It may have stored some so on purpose."),
    ),
    "outdated": (_("Older than the text"), _("The agent may find these by what they used to say.")),
    "orphaned": (_("Orphaned"), _("Embeddings of text that is no longer there.")),
}


class SearchForm(FilterForm):
    q = TextField(
        label=_("What are you looking for?"),
        max_length=meaning.MAX_QUERY_LENGTH,
        widget=forms.SearchInput({"placeholder": _("In your own words")}),
    )
    person = TextField(label=_("Person's id"), strip=False)
    cutoff = forms.FloatField(label=_("Cut-off"), min_value=-1, max_value=1, widget=forms.NumberInput({"step": "any"}))


class RecallForm(FilterForm):
    message = TextField(label=_("The customer's message"), max_length=meaning.MAX_QUERY_LENGTH)
    strategy = choice(_("Recall"), STRATEGIES, empty=None)
    limit = forms.IntegerField(label=_("How many"), min_value=0, max_value=MAX_LIMIT)


def search(request: http.Request) -> HttpResponse:
    form, obstacle = SearchForm(request.GET), meaning.obstacle()
    form.fields["cutoff"].widget.attrs["placeholder"] = recall.configured(request.actor).cutoff
    context: dict[str, Any] = {"form": form, "obstacle": obstacle}
    if form.is_valid() and (data := form.cleaned_data)["q"] and not obstacle:
        with http.errors_into(form):
            context["results"] = meaning.search(request.actor, data["q"], person=data["person"], cutoff=data["cutoff"])
    return render(request, "meaning/search.html", context)


@require_POST
def check_embeddings(request: http.Request) -> HttpResponse:
    repair = tuple(name for name in embeddings.PROBLEMS if name in request.POST.getlist("problem"))
    try:
        if "repair" in request.POST and not repair:
            raise InvalidInput(str(_("Tick what to repair.")))
        embeddings.start(request.actor, repair=repair if "repair" in request.POST else ())
    except (InvalidInput, SetupError) as refusal:
        messages.error(request, str(refusal))
    return redirect("memories_embeddings")


def health(request: http.Request) -> HttpResponse:
    check, examples = embeddings.latest(request.actor)
    problems = (
        [(name, *PROBLEMS[name], check.counts.get(name, 0), examples[name]) for name in PROBLEMS] if check else []
    )
    context = {"check": check, "problems": problems, "obstacle": meaning.obstacle()}
    return render(request, "meaning/health.html", context | {"repairable": any(row[3] for row in problems)})


def preview(request: http.Request) -> HttpResponse:
    subject, configured = (
        subjects.viewed(request.actor, request.GET.get("person", "")),
        recall.configured(request.actor),
    )
    form = RecallForm({"strategy": configured.strategy, "limit": configured.limit, **request.GET.dict()})
    context: dict[str, Any] = {"subject": subject, "form": form, "configured": configured}
    if form.is_valid():
        data = form.cleaned_data
        tried = {"strategy": Strategy(data["strategy"] or configured.strategy), "limit": data["limit"]}
        settings = configured.model_copy(update={name: held for name, held in tried.items() if held is not None})
        by_meaning = settings.strategy is Strategy.MEANING
        context |= {
            "differs": settings != configured,
            "by_meaning": by_meaning,
            "obstacle": by_meaning and meaning.obstacle(),
        }
        if not by_meaning or (data["message"] and not context["obstacle"]):
            with http.errors_into(form):
                found = recall.simulate(
                    request.actor, subject.id, data["message"], settings, cursor=http.cursor(request)
                )
                rows = [
                    [(*row, WHY.get(row[0].why, "")) for row in part] for part in (found.given, found.left_out.items)
                ]
                context |= {"simulation": found, "given": rows[0], "left_out": rows[1]}
    return render(request, "meaning/recall.html", context)
