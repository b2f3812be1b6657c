"""Pinning, questioning, expiring, quarantining, redacting, revealing and flagging one fact."""

from datetime import timedelta
from functools import partial

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from memoryadmin.rules.patterns import Address
from memoryadmin.rules.review import Act, Rule
from memoryadmin.services import actions, marks, redact, review, triage
from memoryadmin.services.actions import Order
from memoryadmin.services.revise import Ref, Saved
from memoryadmin.web import facts, http, links, outcomes
from memoryadmin.web.forms import DayField, ReasonForm, TextField, end_of

WEEK = timedelta(days=7)


class AskForm(forms.Form):
    reason = TextField(label=gettext_lazy("What should support ask?"), required=False, max_length=500)


class ExpireForm(ReasonForm):
    expires = DayField(
        label=gettext_lazy("Expires at the end of"),
        help_text=gettext_lazy("A fixed date, in your time zone: the agent's reads do not renew it."),
    )


class FlagForm(forms.Form):
    note = TextField(
        label=gettext_lazy("What is wrong with it?"),
        max_length=triage.MAX_NOTE_LENGTH,
        widget=forms.Textarea({"rows": 3}),
    )


@require_POST
def pin(request: http.Request) -> HttpResponse:
    ref = links.ref_from(request.GET)
    result = actions.perform(request.actor, Order(Act.PIN, ref))
    if actions.still_expires(ref):
        messages.warning(request, _("It has an expiry, which a pin does not lift. Change the expiry to keep it."))
    return outcomes.saved(request, result, _("Pinned: it will not go stale, and no policy will remove it."))


def ask(request: http.Request) -> HttpResponse:
    form = AskForm(http.posted(request))
    return _act(request, Act.ASK, "facts/ask.html", form, _("Support will see it on the person's page."))


def expire(request: http.Request) -> HttpResponse:
    form = ExpireForm(
        http.posted(request), initial={"expires": timezone.localdate() + WEEK, **facts.prefilled(request)}
    )
    return _act(request, Act.EXPIRE, "facts/expire.html", form, _("The expiry is set."))


def quarantine(request: http.Request) -> HttpResponse:
    form = ReasonForm(http.posted(request), initial=facts.prefilled(request))
    return _act(request, Act.QUARANTINE, "facts/quarantine.html", form, _("Quarantined. The agent no longer sees it."))


def redact_words(request: http.Request) -> HttpResponse:
    form = ReasonForm(http.posted(request), initial=facts.prefilled(request))
    # Without its finding, it is not known which words were meant.
    finding = actions.get_finding(http.number(request, "finding")) if "finding" in request.GET else None
    words = review.entry(request.actor, finding).sides[0] if finding and finding.rule != Rule.SECRET else None
    echoes = partial(redact.conversations_holding, request.actor, links.ref_from(request.GET))
    return _act(request, Act.REDACT, "facts/redact.html", form, _("Redacted."), side=words, echoes=echoes)


def reveal(request: http.Request) -> HttpResponse:
    """Shown only in answer to a POST, so that following a link reveals nothing."""
    ref = links.ref_from(request.GET)
    secrets = redact.reveal(request.actor, ref) if request.method == "POST" else []
    return http.dialog(request, "facts/reveal.html", {"secrets": secrets, "back": links.memory(ref.address)})


def flag(request: http.Request) -> HttpResponse:
    ref = links.ref_from(request.GET)

    def save(form: FlagForm) -> None:
        triage.flag(request.actor, ref, note=form.cleaned_data["note"])
        messages.success(request, _("Flagged. It is in the review queue now."))

    explanation = _("It goes to the review queue with your note. The agent keeps seeing it until somebody acts.")
    form = FlagForm(http.posted(request))
    return http.ask(request, form, save, title=_("Flag"), explanation=explanation, back=links.memory(ref.address))


@require_POST
def unmark(request: http.Request, mark_id: int) -> HttpResponse:
    mark = marks.remove(request.actor, mark_id)
    messages.success(request, _("Removed."))
    return http.leave(request, links.home_of(Address(mark.prefix, mark.key), mark.person))


def _act(
    request: http.Request, act: Act, template: str, form: forms.Form, message: str, **extra: object
) -> HttpResponse:
    def save(ref: Ref, form: forms.Form) -> Saved:
        data = form.cleaned_data
        order = Order(act, ref, facts.finding_of(request), expires_at=end_of(data.get("expires")))
        return actions.perform(request.actor, order, reason=data["reason"])

    return facts.handle(request, template, lambda opened: form, save, message, extra=extra)
