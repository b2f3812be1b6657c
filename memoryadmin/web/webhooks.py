"""The page for webhooks and deadline e-mail."""

import re
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext
from django.views.decorators.http import require_POST

from memoryadmin import environment
from memoryadmin.errors import InvalidInput, SetupError
from memoryadmin.models.notifications import Delivery, Webhook
from memoryadmin.models.requests import DUE_SOON_DAYS
from memoryadmin.rules import targets
from memoryadmin.services import deadline_mail, deliveries, webhooks
from memoryadmin.web import http
from memoryadmin.web.forms import TextField

PAGE = "settings_webhooks"


class WebhookForm(forms.Form):
    url = TextField(
        label=gettext_lazy("Address"),
        max_length=targets.MAX_URL_LENGTH,
        widget=forms.URLInput({"placeholder": "https://crm.example.com/hooks/memory", "autocomplete": "off"}),
        help_text=gettext_lazy("It is sent people's ids, so use https outside your own network."),
    )
    events = forms.MultipleChoiceField(
        label=gettext_lazy("Events"),
        choices=[(event.value, event.label) for event in webhooks.EVENTS],
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": gettext_lazy("Choose at least one of the listed events.")},
    )


class RecipientsForm(forms.Form):
    recipients = TextField(
        label=gettext_lazy("Told of every request"),
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text=gettext_lazy("One address on each line"),
    )

    def __init__(self, data: Any, current: deadline_mail.Setup) -> None:
        super().__init__(data, initial={"recipients": "\n".join(current.state.recipients)})
        for name, address in current.assignees.items():
            self.fields[f"of_{name}"] = TextField(label=name, required=False, initial=address, widget=forms.EmailInput)

    @property
    def addresses(self) -> tuple[list[str], dict[str, str]]:
        """An account that was added while the form was open keeps its address."""
        typed = self.cleaned_data
        own = {name.removeprefix("of_"): typed[name] for name in typed if name != "recipients" and name in self.data}
        return re.findall(r"[^\s,;]+", typed["recipients"]), own


def index(request: http.Request) -> HttpResponse:
    actor, webhook_id, state = request.actor, http.number(request, "webhook"), request.GET.get("state", "")
    context = {
        "listed": webhooks.listed(actor),
        "page": webhooks.recent(actor, webhook_id=webhook_id, state=state, cursor=http.cursor(request)),
        "filtered": bool(webhook_id or state),
        "kept_days": deliveries.KEPT_DAYS,
        "setup": deadline_mail.setup(actor),
        "due_soon_days": DUE_SOON_DAYS,
        "variables": (environment.SMTP_URL, environment.MAIL_FROM, environment.DASHBOARD_URL),
    }
    return render(request, "webhooks/index.html", context)


def add(request: http.Request) -> HttpResponse:
    form = WebhookForm(http.posted(request))
    if form.is_valid():
        with http.errors_into(form):
            return _show_secret(request, *webhooks.add(request.actor, **form.cleaned_data))
    return _dialog(request, "webhooks/change.html", form=form, title=_("Add a webhook"))


def change(request: http.Request, webhook_id: int) -> HttpResponse:
    webhook = webhooks.get(request.actor, webhook_id)
    form = WebhookForm(http.posted(request), initial={"url": webhook.url, "events": webhook.events})
    if form.is_valid():
        with http.errors_into(form):
            webhooks.change(request.actor, webhook_id, **form.cleaned_data)
            return http.leave(request, reverse(PAGE))
    return _dialog(request, "webhooks/change.html", form=form, title=_("Change the webhook"))


def replace_secret(request: http.Request, webhook_id: int) -> HttpResponse:
    webhook = webhooks.get(request.actor, webhook_id)
    if request.method == "POST":
        return _show_secret(request, webhook, webhooks.replace_secret(request.actor, webhook_id))
    explanation = _(
        "The old secret stops being used at once. What %(url)s refuses until it has the new one is retried."
    )
    return _dialog(
        request, "parts/ask.html", title=_("Replace the secret"), explanation=explanation % {"url": webhook.url}
    )


def remove(request: http.Request, webhook_id: int) -> HttpResponse:
    explanation = _("Nothing more is sent to %(url)s, not even what is waiting. Its list of deliveries is deleted.")
    return http.ask(
        request,
        forms.Form(http.posted(request)),
        lambda form: webhooks.remove(request.actor, webhook_id),
        title=_("Remove the webhook"),
        explanation=explanation % {"url": webhooks.get(request.actor, webhook_id).url},
        back=reverse(PAGE),
    )


@require_POST
def act(request: http.Request, webhook_id: int) -> HttpResponse:
    actor, step = request.actor, request.GET.get("do", "")
    if step == "test":
        _report(request, webhooks.send_test(actor, webhook_id))
    elif step == "retry":
        count = webhooks.retry(actor, webhook_id, delivery_id=http.number(request, "delivery"))
        said = ngettext("%(count)d delivery will be tried again.", "%(count)d deliveries will be tried again.", count)
        messages.success(request, said % {"count": count})
    elif step in ("pause", "resume"):
        webhooks.switch(actor, webhook_id, paused=step == "pause")
        messages.success(request, _("It is paused. Its events wait.") if step == "pause" else _("It is on again."))
    else:
        raise InvalidInput(_("Choose what to do with it."))
    return redirect(PAGE)


def recipients(request: http.Request) -> HttpResponse:
    form = RecipientsForm(http.posted(request), deadline_mail.setup(request.actor))
    if form.is_valid():
        with http.errors_into(form):
            deadline_mail.set_recipients(request.actor, *form.addresses)
            return http.leave(request, reverse(PAGE))
    return _dialog(request, "webhooks/recipients.html", form=form)


@require_POST
def test_mail(request: http.Request) -> HttpResponse:
    try:
        count = deadline_mail.send_test(request.actor)
    except (SetupError, InvalidInput) as error:
        messages.error(request, str(error))
    else:
        said = ngettext("A test was sent to %(count)d address.", "A test was sent to %(count)d addresses.", count)
        messages.success(request, said % {"count": count})
    return redirect(PAGE)


def _report(request: http.Request, test: Delivery) -> None:
    answer = test.get_problem_display() or _("It answered %(status)d") % {"status": test.status}
    if test.state == Delivery.State.DONE:
        messages.success(request, _("The test was delivered. %(answer)s.") % {"answer": answer})
    else:
        messages.error(request, _("The test failed. %(answer)s.") % {"answer": answer})


def _show_secret(request: http.Request, webhook: Webhook, secret: str) -> HttpResponse:
    return _dialog(request, "webhooks/secret.html", webhook=webhook, secret=secret)


def _dialog(request: http.Request, template: str, **context: Any) -> HttpResponse:
    return http.dialog(request, template, {"back": reverse(PAGE), **context})
