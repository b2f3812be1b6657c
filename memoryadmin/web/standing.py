"""The dialogs on a person's page for holds, restrictions, consent and customer links."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext
from django.views.decorators.http import require_POST

from memoryadmin.models import Consent, Protection
from memoryadmin.services import aftercare, consent, customer, vault
from memoryadmin.web import http, links, words
from memoryadmin.web.forms import DayField, TextField

HOLD, RESTRICTION = Protection.Kind.HOLD, Protection.Kind.RESTRICTION


class ProtectionForm(forms.Form):
    reason = TextField(label=gettext_lazy("Reason"), max_length=500)


class BasisForm(forms.Form):
    basis = forms.ChoiceField(label=gettext_lazy("Legal basis"), choices=Consent.Basis.choices)
    given_on = DayField(label=gettext_lazy("Since"), initial=timezone.localdate)
    note = TextField(label=gettext_lazy("Where it is on record"), required=False, max_length=500)


class WithdrawalForm(forms.Form):
    withdrawn_on = DayField(label=gettext_lazy("Withdrawn on"), initial=timezone.localdate)


def protect(request: http.Request) -> HttpResponse:
    person, kind = _subject(request)
    title, explanation = (
        (_("Place a legal hold"), words.HOLDING) if kind is HOLD else (_("Restrict"), words.RESTRICTING)
    )

    def save(form: ProtectionForm) -> None:
        vault.protect(request.actor, person, kind, reason=form.cleaned_data["reason"])

    form = ProtectionForm(http.posted(request))
    return http.ask(request, form, save, title=title, explanation=str(explanation), back=links.person(person))


def release(request: http.Request) -> HttpResponse:
    person, kind = _subject(request)
    title, explanation = (
        (_("Release the hold"), words.RELEASING) if kind is HOLD else (_("Lift the restriction"), words.LIFTING)
    )

    def save(form: forms.Form) -> None:
        if count := vault.release(request.actor, person, kind):
            note = ngettext(
                "%(count)d item had a newer version, which stays. The older one is in the history, or beside it.",
                "%(count)d items had newer versions, which stay. The older ones are in the history, or beside them.",
                count,
            )
            messages.warning(request, note % {"count": count})

    form = forms.Form(http.posted(request))
    return http.ask(request, form, save, title=title, explanation=str(explanation), back=links.person(person))


def record_basis(request: http.Request) -> HttpResponse:
    person = request.GET.get("person", "")

    def save(form: BasisForm) -> None:
        consent.record(request.actor, person, **form.cleaned_data)

    return http.ask(
        request, BasisForm(http.posted(request)), save, title=_("Record the basis"), back=links.person(person)
    )


def withdraw(request: http.Request) -> HttpResponse:
    person = request.GET.get("person", "")

    def save(form: WithdrawalForm) -> None:
        opened = consent.withdraw(request.actor, person, **form.cleaned_data)
        messages.success(request, _("Erasure request %(id)d is open.") % {"id": opened.pk})

    form, explanation = WithdrawalForm(http.posted(request)), _("This opens an erasure request, due from that day.")
    return http.ask(
        request, form, save, title=_("Record the withdrawal"), explanation=explanation, back=links.person(person)
    )


@require_POST
def issue_link(request: http.Request) -> HttpResponse:
    person = request.GET.get("person", "")
    issued = customer.issue(request.actor, person)
    context = {
        "url": request.build_absolute_uri(links.customer_page(issued)),
        "issued": issued,
        "back": links.person(person),
    }
    return http.dialog(request, "people/link.html", context)


@require_POST
def revoke_links(request: http.Request) -> HttpResponse:
    person = request.GET.get("person", "")
    customer.revoke(request.actor, person)
    messages.success(request, _("Their links no longer work."))
    return http.leave(request, links.person(person))


@require_POST
def accept_return(request: http.Request) -> HttpResponse:
    aftercare.accept_return(request.actor, request.GET.get("person", ""))
    return http.leave(request, links.url("requests"))


def _subject(request: http.Request) -> tuple[str, Protection.Kind]:
    return request.GET.get("person", ""), HOLD if request.GET.get("kind") == HOLD else RESTRICTION
