"""The settings tab on which admins manage accounts and the sign-in policy."""

from collections.abc import Callable

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from memoryadmin.models import Account, Role, SignInPolicy
from memoryadmin.rules.sign_on import MAX_NAME_LENGTH
from memoryadmin.services import accounts, invitations, second_factors, sign_in_policy, single_sign_on, smtp
from memoryadmin.web import http
from memoryadmin.web.limit_field import NamespacesField

ROLE_HINTS = {
    Role.SUPPORT: gettext_lazy("Reads and edits memory, opens requests, issues customer links."),
    Role.OPERATOR: gettext_lazy("The same, and sweeps, scans and acts in bulk."),
    Role.COMPLIANCE: gettext_lazy("The same as support, and erases, exports and reveals secrets."),
    Role.AUDITOR: gettext_lazy("Reads the audit log and receipts, but no memory."),
    Role.ADMIN: gettext_lazy("All of these, and settings and accounts."),
}


class AccountForm(forms.Form):
    email = forms.EmailField(
        label=gettext_lazy("E-mail (optional)"), required=False, max_length=accounts.MAX_ADDRESS_LENGTH
    )
    roles = forms.MultipleChoiceField(
        label=gettext_lazy("Roles"),
        choices=Role.choices,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": gettext_lazy("Choose at least one role.")},
    )
    namespaces = NamespacesField()

    @property
    def role_options(self) -> list[tuple[object, object]]:
        return [(option, ROLE_HINTS[option.data["value"]]) for option in self["roles"]]


class InvitationForm(AccountForm):
    name = forms.CharField(
        label=gettext_lazy("Account name"),
        max_length=MAX_NAME_LENGTH,
        validators=[UnicodeUsernameValidator()],
        widget=forms.TextInput({"autocomplete": "off"}),
        help_text=gettext_lazy("It stays in the audit log for good."),
    )


class PolicyForm(forms.Form):
    second_factor = forms.ChoiceField(label=gettext_lazy("Second factor"), choices=SignInPolicy.SecondFactor.choices)
    idle_minutes = forms.IntegerField(label=gettext_lazy("Sign out after this many idle minutes"))
    session_hours = forms.IntegerField(label=gettext_lazy("Sign out after this many hours in any case"))


def index(request: http.Request) -> HttpResponse:
    grants = settings.SINGLE_SIGN_ON.grants if settings.SINGLE_SIGN_ON else ()
    context = {
        "grants": [(Role(role).label, group) for role, group in grants],
        "accounts": accounts.every(request.actor),
        "with_second_factor": second_factors.holders(request.actor),
        "policy": sign_in_policy.current(),
    }
    return render(request, "account/index.html", context)


def invite(request: http.Request) -> HttpResponse:
    form = InvitationForm(http.posted(request))
    if form.is_valid():
        with http.errors_into(form):
            return _deliver(request, invitations.invite(request.actor, **form.cleaned_data))
    return _dialog(request, "account/form.html", form=form)


def change(request: http.Request, account_id: int) -> HttpResponse:
    account = accounts.get(request.actor, account_id)
    form = AccountForm(
        http.posted(request), initial={"email": account.email, "roles": account.roles, "namespaces": account.namespaces}
    )
    if account.issuer:
        form.fields["roles"].disabled, form.fields["roles"].required = True, False
    if form.is_valid():
        with http.errors_into(form):
            accounts.change(request.actor, account_id, **form.cleaned_data)
            return _saved(request)
    return _dialog(request, "account/form.html", form=form, account=account)


def policy(request: http.Request) -> HttpResponse:
    form = PolicyForm(http.posted(request), initial=vars(sign_in_policy.current()))
    if form.is_valid():
        with http.errors_into(form):
            sign_in_policy.save(request.actor, **form.cleaned_data)
            return _saved(request)
    return _dialog(request, "account/policy.html", form=form)


def new_link(request: http.Request, account_id: int) -> HttpResponse:
    name, form = accounts.get(request.actor, account_id).username, forms.Form(http.posted(request))
    if form.is_valid():
        with http.errors_into(form):
            return _deliver(request, invitations.renew(request.actor, account_id))
    text = _("Whoever opens the link can choose a new password for %(name)s. Any earlier link stops working.")
    return _dialog(
        request, "parts/ask.html", form=form, title=_("Make a password link"), explanation=text % {"name": name}
    )


def disable(request: http.Request, account_id: int) -> HttpResponse:
    text = _("%(name)s is signed out everywhere and cannot sign in. The API tokens that they made are revoked.")
    return _ask(request, account_id, _("Disable"), text, lambda one: accounts.disable(request.actor, one.username))


def enable(request: http.Request, account_id: int) -> HttpResponse:
    text = _("%(name)s can sign in again. Revoked API tokens stay revoked.")
    return _ask(request, account_id, _("Enable"), text, lambda one: accounts.enable(request.actor, one.username))


def reset_second_factor(request: http.Request, account_id: int) -> HttpResponse:
    title = _("Reset the second factor")
    text = _(
        "%(name)s is signed out everywhere, and their app and recovery codes stop working. "
        "Make sure first that it is really they who ask."
    )
    return _ask(request, account_id, title, text, lambda one: second_factors.reset(request.actor, one.pk))


def hand_over(request: http.Request, account_id: int) -> HttpResponse:
    title = _("Move to single sign-on")
    text = _(
        "The next user called %(name)s at the provider to sign in gets this account, with the roles of their groups. "
        "Its password and sessions end now. This cannot be undone."
    )
    return _ask(request, account_id, title, text, lambda one: single_sign_on.hand_over(request.actor, one.pk))


def _ask(
    request: http.Request, account_id: int, title: str, text: str, act: Callable[[Account], object]
) -> HttpResponse:
    account, form = accounts.get(request.actor, account_id), forms.Form(http.posted(request))
    if form.is_valid():
        with http.errors_into(form):
            act(account)
            return _saved(request)
    return _dialog(request, "parts/ask.html", form=form, title=title, explanation=text % {"name": account.username})


def _deliver(request: http.Request, invitation: invitations.Invitation) -> HttpResponse:
    """The link is shown whether or not the mail went, so that a failure loses nothing."""
    mail, path = settings.MAIL, reverse("invitation", args=[invitation.token])
    scheme = "https" if request.is_secure() else settings.ACCOUNT_DEFAULT_HTTP_PROTOCOL
    url = (mail.dashboard_url if mail else f"{scheme}://{request.get_host()}") + path
    mailed, problem = False, ""
    if mail and invitation.account.email:
        try:
            invitations.send(mail, invitation, url)
            mailed = True
        except smtp.NotSent as error:
            problem = str(error)
    return _dialog(request, "account/link.html", invitation=invitation, url=url, mailed=mailed, problem=problem)


def _dialog(request: http.Request, template: str, **context: object) -> HttpResponse:
    return http.dialog(request, template, {"back": reverse("settings_accounts"), **context})


def _saved(request: http.Request) -> HttpResponse:
    messages.success(request, _("Saved."))
    return http.leave(request, reverse("settings_accounts"))
