"""Two tenants, `acme` and `acme2`. Each one's data holds a word of its own, so that a leak shows."""

import json

from django.test import Client

from memoryadmin.services import (
    accounts,
    tokens,
)
from memoryadmin.services.access import Actor
from memoryadmin.services.limits import Limit
from tests.support.sign_in import PASSWORD
from tests.support.staff import ADMIN, configure

LAYOUTS = """
[store]
index_fields = ["text"]
[privacy]
customer_page = true
[[layouts]]
namespace = "*.{person}.profile"
kind = "profile"
[[layouts]]
namespace = "*.{person}.**"
"""
OURS, THEIRS = "quokka", "zebra"
ROLES = ["support", "operator", "compliance", "auditor"]
OFFICER = Actor("olga", tuple(ROLES), limit=Limit(("acme",)))


def limited_staff():
    """A signed-in client and an API token, both limited to `acme`."""
    configure(LAYOUTS)
    account = accounts.add(ADMIN, name="olga", roles=ROLES, password=PASSWORD, namespaces=["acme"])
    client = Client()
    client.force_login(account)
    return client, tokens.issue(ADMIN, name="crm", roles=ROLES, per_minute=9999, namespaces=["acme"]).secret


def call(secret, line, one=None, query=(), body=None):
    method, path = line.split()
    path = path.format(memory_id=one.memory_id, sweep_id=1, **one.ids) if one else path
    headers = {"Authorization": f"Bearer {secret}", "If-Match": one.etag if one else "0"}
    data = json.dumps(body) if body else ""
    return Client().generic(
        method, f"/api/v1{path}", data, "application/json", headers=headers, query_params=dict(query)
    )


def clean(response, *about):
    whole = (response.getvalue().decode() + str(response.headers)).lower()
    assert response.status_code < 500, about
    assert THEIRS not in whole, (about, whole[max(whole.find(THEIRS) - 200, 0) :][:400])
    return response
