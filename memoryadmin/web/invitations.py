"""The page on which an invited colleague chooses a password."""

from typing import cast

from allauth.account.utils import perform_login
from django.contrib.auth import logout
from django.contrib.auth.forms import SetPasswordForm
from django.http import HttpResponse
from django.shortcuts import render

from memoryadmin.services import invitations
from memoryadmin.web import http


def accept(request: http.Request, token: str) -> HttpResponse:
    """Only a POST uses the link up, because mail scanners open it."""
    account = invitations.invited(token)
    form = SetPasswordForm(account, http.posted(request))
    if form.is_valid():
        with http.errors_into(form):
            account = invitations.accept(token, form.cleaned_data["new_password1"])
            logout(request)
            return cast(HttpResponse, perform_login(request, account))
    return render(request, "account/invitation.html", {"form": form, "account": account})
