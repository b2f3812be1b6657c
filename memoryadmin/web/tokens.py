"""The page for API tokens."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from memoryadmin.models import Role
from memoryadmin.services import tokens
from memoryadmin.web import http
from memoryadmin.web.limit_field import NamespacesField

ROLE_HINTS = {
    Role.SUPPORT: gettext_lazy("Reads and edits memory, opens requests, issues customer links."),
    Role.OPERATOR: gettext_lazy("The same, and starts sweeps."),
    Role.COMPLIANCE: gettext_lazy("The same as support, and erases, exports and reads receipts."),
    Role.AUDITOR: gettext_lazy("Reads the audit log and receipts, but no memory."),
    Role.ADMIN: gettext_lazy("All of these."),
}


class TokenForm(forms.Form):
    name = forms.CharField(
        label=gettext_lazy("Name"),
        max_length=tokens.MAX_NAME_LENGTH,
        widget=forms.TextInput({"autocomplete": "off"}),
        help_text=gettext_lazy("The program that will use it, such as helpdesk. It stays in the audit log for good."),
    )
    roles = forms.MultipleChoiceField(
        label=gettext_lazy("Roles"),
        choices=Role.choices,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": gettext_lazy("Choose at least one role.")},
    )
    namespaces = NamespacesField()
    days = forms.IntegerField(label=gettext_lazy("Days until it expires"), initial=tokens.DAYS)
    per_minute = forms.IntegerField(label=gettext_lazy("Calls a minute"), initial=tokens.PER_MINUTE)

    @property
    def role_options(self) -> list[tuple[object, object]]:
        return [(option, ROLE_HINTS[option.data["value"]]) for option in self["roles"]]


def index(request: http.Request) -> HttpResponse:
    page = tokens.page(request.actor, cursor=http.cursor(request))
    rows = [(token, [Role(role).label for role in token.roles]) for token in page.items]
    return render(request, "tokens/index.html", {"page": page.of(rows)})


def new(request: http.Request) -> HttpResponse:
    form, back = TokenForm(http.posted(request)), reverse("settings_tokens")
    if form.is_valid():
        with http.errors_into(form):
            issued = tokens.issue(request.actor, **form.cleaned_data)
            return http.dialog(request, "tokens/issued.html", {"issued": issued, "back": back})
    return http.dialog(request, "tokens/new.html", {"form": form, "back": back})


def revoke(request: http.Request, token_id: int) -> HttpResponse:
    def save(form: forms.Form) -> None:
        tokens.revoke(request.actor, token_id)
        messages.success(request, _("The token is revoked."))

    name = tokens.get(request.actor, token_id).name
    explanation = _("Whatever uses the token %(name)s stops working at once. This cannot be undone.") % {"name": name}
    form, back = forms.Form(http.posted(request)), reverse("settings_tokens")
    return http.ask(request, form, save, title=_("Revoke the token"), explanation=explanation, back=back)
