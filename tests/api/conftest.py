import pytest
from django.test import Client

from memoryadmin.services import tokens
from tests.support.staff import ADMIN


class Program:
    """Calls the API with a token of its own."""

    def __init__(self, roles, by, **limits):
        issued = tokens.issue(by, name="crm", roles=roles, **limits)
        self.token, self.secret = issued.token, issued.secret

    def __call__(self, line, body=None, *, headers=(), expect=None, **query):
        method, path = line.split()
        client = Client(enforce_csrf_checks=True, raise_request_exception=expect != 500)
        headers = {"Authorization": f"Bearer {self.secret}", **dict(headers)}
        data = client._encode_json(body, "application/json") if body is not None else ""
        kind = headers.pop("Content-Type", "application/json")
        response = client.generic(method, f"/api/v1{path}", data, kind, headers=headers, query_params=query)
        assert response.status_code == expect if expect else response.status_code < 300, response.content
        return response

    def refused(self, status, line, body=None, **options):
        response = self(line, body, expect=status, **options)
        assert response["Content-Type"] == "application/json"
        [(name, error)] = response.json().items()
        assert (name, set(error)) == ("error", {"code", "message", "fields"})
        return error

    def every(self, path, **query):
        page = self(f"GET {path}", **query).json()
        yield from page["items"]
        while page["next_cursor"]:
            page = self(f"GET {path}", **query, cursor=page["next_cursor"]).json()
            yield from page["items"]

    def memory(self, namespace, key):
        return self("GET /memory", namespace=namespace, key=key).json()

    def put(self, memory, value, **options):
        body = value if isinstance(value, str) else {"value": value, "reason": "Corrected"}
        return self(f"PUT /memories/{memory['id']}", body, headers={"If-Match": memory["etag"]}, **options)

    def open(self, person, kind="erasure"):
        return self("POST /requests", {"people": [person], "kind": kind}).json()["id"]

    def erase(self, request_id, expect=None, **body):
        path = f"/requests/{request_id}/erasure"
        return self(f"POST {path}", {"preview": self(f"GET {path}").json()["preview"], **body}, expect=expect).json()


@pytest.fixture
def program(agent):
    return lambda *roles, by=ADMIN, **limits: Program(roles, by, **limits)


@pytest.fixture
def api(program):
    return program("admin")
