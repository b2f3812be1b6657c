"""The review queue's pages."""

from dataclasses import replace
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from memoryadmin.services import paging, review, scan, sync, triage
from memoryadmin.web import http, links, review_buttons, review_words, words
from memoryadmin.web.forms import FilterForm, choice

FINDINGS_SHOWN = 15


class QueueFilters(FilterForm):
    tab = forms.ChoiceField(choices=[(tab, tab) for tab in review.TABS], widget=forms.HiddenInput)
    rule = choice(gettext_lazy("Rule"), review_words.RULES)
    assignee = forms.ChoiceField(label=gettext_lazy("Assigned to"))
    kind = choice(gettext_lazy("Kind"), words.KINDS)
    person = forms.CharField(label=gettext_lazy("Person's id"), strip=False)
    source = forms.CharField(label=gettext_lazy("Source"))
    namespace = forms.CharField(label=gettext_lazy("Namespace"), strip=False)

    def __init__(self, query: QueryDict) -> None:
        super().__init__(query)
        names = [(name, name) for name in triage.assignees()]
        self.fields["assignee"].choices = [("", _("Anybody")), (review.NOBODY, _("Nobody")), *names]  # type: ignore[attr-defined]

    @property
    def filters(self) -> review.Filters:
        return replace(review.Filters(**self.cleaned_data), tab=self.cleaned_data["tab"] or review.OPEN)

    @property
    def query(self) -> dict[str, str]:
        return {name: text for name, text in self.cleaned_data.items() if text}


def index(request: http.Request) -> HttpResponse:
    actor, form, now = request.actor, QueueFilters(request.GET), timezone.now()
    valid = form.is_valid()
    tab = form.cleaned_data.get("tab") or review.OPEN
    context: dict[str, Any] = {"form": form, "page": paging.Page([]), "up_to": review.newest_id()}
    if valid and tab == review.AGE and not form.filters.person:
        context["groups"] = review.ageing(actor, form.filters, cursor=http.cursor(request), now=now, estimating=True)
        context["total"] = context["groups"].facts
    elif valid:
        by_rule = review.by_rule(actor, replace(form.filters, rule=""), now=now, estimating=True)
        total = context["total"] = sum(count for rule, count in by_rule.items() if form.filters.rule in ("", rule))
        page = review.queue(actor, form.filters, cursor=http.cursor(request), size=FINDINGS_SHOWN, now=now, total=total)
        context["page"] = page.of([(entry, review_buttons.of(entry, actor, tab)) for entry in page.items])
        context["rules"] = [
            (rule, count, links.url("review", **form.query | {"rule": "" if rule == form.filters.rule else rule}))
            for rule, count in by_rule.items()
        ]
    context["bulk_acts"] = review_buttons.in_bulk(
        form.cleaned_data.get("rule") or ("stale" if tab == review.AGE else "")
    )
    in_tab = context["total"] if valid and form.filters == review.Filters(tab) else None
    return render(request, "review/index.html", context | frame(request, tab, in_tab))


@require_POST
def scan_now(request: http.Request) -> HttpResponse:
    done = scan.scan_soon(request.actor)
    messages.success(request, _("The scan is done.") if done else _("The scan has begun. Findings appear as it goes."))
    return http.leave(request, links.url("review"))


def frame(request: http.Request, tab: str, total: int | None = None) -> dict[str, Any]:
    """`total` is this tab's count as its page shows it, which under a limit might otherwise be another estimate."""
    counts = review.counts(request.actor, now=timezone.now()) | ({} if total is None else {tab: total})
    hrefs = {name: links.url("review", tab="" if name == review.OPEN else name) for name in review.TABS}
    hrefs |= {"quarantine": links.url("quarantine"), "alerts": links.url("review_alerts")}
    tabs = [(label, hrefs[name], counts[name], name == tab) for name, label in review_words.REVIEW_TABS.items()]
    return {"tab": tab, "tabs": tabs, "scan": scan.status(), "status": sync.status()}
