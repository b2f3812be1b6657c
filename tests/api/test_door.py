"""Roles, rates, limits and the form of errors."""

import logging
import re
import runpy
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections
from django.test import Client
from django.utils import timezone

from memoryadmin import environment
from memoryadmin.api import v1, wire
from memoryadmin.logs import DiscreetFormatter
from memoryadmin.models import Role
from memoryadmin.models.tokens import RateWindow
from memoryadmin.services import people, tokens
from memoryadmin.web import urls
from tests.support.processes import CHECKOUT
from tests.support.queue import DISCOUNT, finding
from tests.support.staff import LAYOUTS, configure, erase_now

STAFF = {"support", "operator", "compliance", "admin"}
OFFICERS = {"compliance", "admin"}
# Written out apart from the product's own rules, so that the two check each other.
ALLOWED = {
    **dict.fromkeys(["GET /people", "GET /person", "GET /memories", "GET /memory", "GET /memories/{id}"], STAFF),
    **dict.fromkeys(["POST /memories", "PUT /memories/{id}", "PUT /memories/{id}/expiry"], STAFF),
    **dict.fromkeys(["DELETE /memories/{id}", "GET /findings", "POST /findings"], STAFF),
    **dict.fromkeys(["POST /findings/{id}/dismiss", "POST /findings/{id}/act"], STAFF),
    **dict.fromkeys(["POST /requests", "GET /requests", "GET /requests/{id}", "POST /requests/{id}/notes"], STAFF),
    **dict.fromkeys(["POST /customer-links", "DELETE /customer-links"], STAFF),
    **dict.fromkeys(["POST /person/export", "GET /requests/{id}/erasure", "POST /requests/{id}/erasure"], OFFICERS),
    **dict.fromkeys(["GET /receipts", "GET /receipts/key", "GET /receipts/{id}"], OFFICERS | {"auditor"}),
    **dict.fromkeys(["POST /sweeps", "GET /sweeps", "GET /sweeps/{id}"], {"operator", "admin"}),
    "GET /audit": {"auditor", "admin"},
}


def operations():
    paths = v1.api.get_openapi_schema(path_prefix="/")["paths"]
    return {f"{method.upper()} {re.sub('{.*}', '{id}', path)}" for path in paths for method in paths[path]}


def test_every_operation_is_tried_and_documented():
    assert operations() == set(ALLOWED)
    manual = (CHECKOUT / "docs/api.md").read_text()
    assert [line for line in ALLOWED if f"`{line}`" not in manual] == []


@pytest.mark.parametrize("role", Role.values)
def test_every_operation_with_every_role(agent, api, program, role):
    for person in "uvw":
        agent.put(f"{person}.facts", "quokkakey", "A quokka")
    agent.put("u.facts", "doomed", "Another quokka")
    agent.put("u.facts", "bad", DISCOUNT)
    configure(LAYOUTS + "[privacy]\ncustomer_page = true")
    erase_now("w")
    kept, doomed, request = api.memory("u.facts", "quokkakey"), api.memory("u.facts", "doomed"), api.open("v")
    api.put(kept, {"text": "A small quokka"})
    kept, why = api.memory("u.facts", "quokkakey"), {"reason": "Asked"}
    ids = {"memories": kept["id"], "findings": finding("instruction").pk, "requests": request}
    seen = {"headers": {"If-Match": kept["etag"]}}
    inputs = {
        "GET /person": {"id": "u"},
        "GET /memory": {"namespace": "u.facts", "key": "quokkakey"},
        "POST /memories": {"body": {"namespace": ["u", "facts"], "key": "new", "value": {"text": "Hi"}, **why}},
        "PUT /memories/{id}": {"body": {"value": kept["value"], **why}, **seen},
        "PUT /memories/{id}/expiry": {"body": {"expires_at": None, **why}, **seen},
        "DELETE /memories/{id}": {"headers": {"If-Match": doomed["etag"]}, **why},
        "POST /findings": {"body": {"memory": kept["id"], "etag": kept["etag"], "note": "Wrong"}},
        "POST /findings/{id}/act": {"body": {"act": "quarantine", **why}},
        "POST /requests": {"body": {"people": ["u"], "kind": "access"}},
        "POST /requests/{id}/notes": {"body": {"text": "Called back"}},
        "POST /customer-links": {"body": {"person": "u"}},
        "DELETE /customer-links": {"person": "u"},
        "POST /person/export": {"body": {"ids": ["u"]}},
    }
    caller, before = program(role), agent.tables()
    for line, allowed in ALLOWED.items():
        if line == "POST /requests/{id}/erasure":
            inputs[line] = {"body": {"preview": api(f"GET /requests/{request}/erasure").json()["preview"]}}
        chosen = doomed["id"] if line == "DELETE /memories/{id}" else ids.get(line.split("/")[1], 1)
        response = caller(line.format(id=chosen), expect=None if role in allowed else 403, **inputs.get(line, {}))
        assert role in STAFF or b"quokka" not in response.content, line
    assert role in STAFF or agent.tables() == before


def test_a_session_opens_nothing_and_failures_are_limited(agent, api, sign_in, monkeypatch):
    monkeypatch.setattr(tokens, "FAILURES_PER_MINUTE", len(ALLOWED))
    browser = sign_in("admin")
    for method, path in map(str.split, ALLOWED):
        response = browser.generic(method, f"/api/v1{path.format(id=1)}")
        assert (response.status_code, response["WWW-Authenticate"]) == (401, "Bearer")
    response = api("GET /people", headers={"Authorization": "Bearer guess"}, expect=429)
    assert 0 < int(response["Retry-After"]) <= 60
    assert Client().get("/api/v1/people", REMOTE_ADDR="127.0.0.2").status_code == 401
    api("GET /people")
    assert agent.dump_holds("127.0.0.2") == []
    assert Client().get("/people/", headers={"Authorization": f"Bearer {api.secret}"}).status_code == 302


def test_the_rate_is_exact_across_connections_and_starts_again(program):
    caller, other = program("auditor", per_minute=7), program("auditor", per_minute=7)

    def call(_number):
        try:
            return Client().get("/api/v1/receipts", headers={"Authorization": f"Bearer {caller.secret}"}).status_code
        finally:
            connections.close_all()

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(call, range(12))) == [200] * 7 + [429] * 5
    assert caller.refused(429, "GET /receipts")["code"] == "rate_limited"
    other("GET /receipts")
    RateWindow.objects.update(ends_at=timezone.now())
    caller("GET /receipts")
    assert RateWindow.objects.count() == 1


def test_bad_input_is_refused_in_one_form(api):
    good = '{"people": ["u"], "kind": "access"}'
    assert api.refused(404, "GET /nothing")["code"] == api.refused(404, "GET /requests/x")["code"] == "not_found"
    api.refused(404, f"GET /sweeps/{10**30}")
    api.refused(404, "GET /memories/not-an-id")
    api.refused(405, "POST /openapi.json")
    assert api("PATCH /requests", expect=405)["Allow"] in ("GET, POST", "POST, GET")
    api.refused(400, "GET /people", headers={"Host": "elsewhere.invalid"})
    api.refused(411, "POST /requests", headers={"Transfer-Encoding": "chunked"})
    api.refused(413, "POST /requests", " " * wire.MAX_BYTES + good)
    api.refused(415, "POST /requests", good, headers={"Content-Type": "text/plain"})
    api.refused(415, "POST /requests", good, headers={"Content-Encoding": "gzip"})
    for body in ("{", "[]", b"\xff", "[" * 500_000, '{"a": NaN}', '{"a": 1e9999}', good.replace("u", "\\u0000"), ""):
        api.refused(422, "POST /requests", body)
    api.refused(422, "POST /sweeps", {"dry_run": True})
    error = api.refused(422, "POST /requests", {"people": [], "kind": "x", "received_on": 0, "extra": 1})
    assert [field["name"] for field in error["fields"]] == ["people", "kind", "received_on", "extra"]
    for query in ({"persn": "u"}, {"person": ""}, {"person": ["u", "v"]}, {"cursor": "!"}, {"since": "0001-01-01"}):
        assert [field["name"] for field in api.refused(422, "GET /memories", **query)["fields"]] == [*query]
    api.refused(422, "GET /memories", cursor="AAAA")
    api.refused(422, "GET /people", q="\x00")
    assert api.refused(409, "POST /person/export", {"ids": ["u"]})["code"] == "not_set_up"


def test_a_fault_of_ours_is_logged_without_content(api, monkeypatch, caplog):
    def broken(actor, query, cursor):
        raise ValueError(query)

    monkeypatch.setattr(people, "find", broken)
    with caplog.at_level(logging.DEBUG):
        error = api.refused(500, "GET /people", q="quokka")
    logged = "\n".join(map(DiscreetFormatter().format, caplog.records))
    assert "find_people answered 500" in logged
    assert "quokka" not in logged + str(error) and api.secret not in logged


def test_database_trouble_is_told_without_names(agent, api, server):
    connections.close_all()
    server.execute("ALTER DATABASE test ALLOW_CONNECTIONS false")
    assert "test" not in api.refused(503, "GET /people")["message"]
    assert api("GET /people", expect=503)["Retry-After"]


def test_the_description_is_open_and_local():
    found = Client().get("/api/v1/").json()
    assert Client().get(found["openapi"]).json()["components"]["securitySchemes"]["Token"]["scheme"] == "bearer"
    page = Client().get(found["docs"])
    assert "unsafe" not in page["Content-Security-Policy"]
    files = re.findall(r'(?:src|href)="([^"]+)"', page.text)
    assert files and all(name.startswith("/") and Client().get(name).status_code == 200 for name in files)


def test_the_customers_server_has_no_api(monkeypatch):
    monkeypatch.setenv(environment.CUSTOMERS_ONLY, "1")
    routes = runpy.run_path(urls.__file__)["urlpatterns"]
    assert {str(route.pattern).partition("/")[0] for route in routes} == {"healthz", "me", "metrics"}
