"""Passwords, authenticator apps, the passing of time in a session, and a local OpenID Connect provider."""

import base64
import time
from contextlib import contextmanager

import requests
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.test import Client
from oidc_provider_mock import run_server_in_thread

from memoryadmin.models import Account, AuditEntry
from tests.support import pages

PASSWORD = "right horse battery"


def with_password(name, *roles):
    """A client that has given the account's password. The account is made if need be."""
    if not Account.objects.filter(username=name).exists():
        Account.objects.create_user(name, password=PASSWORD, roles=list(roles))
    client = Client()
    client.post("/accounts/login/", {"login": name, "password": PASSWORD})
    return client


def is_in(client):
    return client.get("/accounts/me/").status_code == 200


def code(secret):
    return TOTP(base64.b32decode(secret), 6, SHA1(), 30).generate(time.time()).decode()


def pass_minutes(session, minutes):
    for key in ("begun_at", "used_at", "proved_at"):
        session[key] = session.get(key, 0) - minutes * 60
    session.save()


def logged(action):
    return list(AuditEntry.objects.filter(action=action).order_by("id").values_list("account", flat=True))


class Provider:
    def __init__(self, url):
        self.url = url
        self.variables = {
            "oidc_issuer": url,
            "oidc_client_id": "dashboard",
            "oidc_client_secret": "hush",
            "oidc_roles": "admin=CN=Admins,DC=example; support=help desk\ncompliance=privacy",
        }

    def knows(self, subject, name, *groups, **claims):
        claims |= {"preferred_username": name, "groups": groups}
        requests.put(f"{self.url}/users/{subject}", json=claims).raise_for_status()

    def answer(self, client, start, **form):
        """Where the provider sends the browser back to."""
        response = requests.post(client.get(start).url, form, allow_redirects=False)
        assert response.is_redirect, response.text[-600:]
        return response.headers["Location"]

    def visit(self, subject, client=None, start="/accounts/sso/"):
        client = client or Client()
        return client, client.get(self.answer(client, start, sub=subject))


@contextmanager
def provider():
    with run_server_in_thread(require_nonce=True) as server:
        yield Provider(f"http://localhost:{server.server_port}")


def set_up_factor(client, *, at="/people/"):
    """Returns the secret and the recovery codes. Any page leads to the form if a second factor is required."""
    page = client.get(at, follow=True)
    assert pages.soup(page).select(".qr svg path")
    assert "Incorrect code" in pages.text(pages.submit(client, page, code="x"))
    secret = pages.text(page, "#secret")
    return secret, pages.text(client.get(pages.submit(client, page, code=code(secret)).url), "pre").split()


def gets_in(name, typed):
    client = with_password(name)
    assert not is_in(client)
    client.post("/accounts/login/code/", {"code": typed} if typed else {})
    return is_in(client)
