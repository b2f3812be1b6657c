"""Generated calls, valid and invalid, against the real description and data that LangGraph wrote.

For a longer run with other calls, set API_EXAMPLES and API_SEED.
"""

import os

import hypothesis
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from hypothesis import strategies
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from memoryadmin.services import scan, tokens
from tests.support.queue import CARD, DISCOUNT
from tests.support.staff import ADMIN, LAYOUTS, configure, erase_now

EXAMPLES = int(os.environ.get("API_EXAMPLES", "5"))
SEED = int(os.environ.get("API_SEED", "1"))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
PEOPLE = ["u-1", "u-2", "a/b"]


def fill(agent, api):
    for person in [*PEOPLE, "gone"]:
        agent.put(f"{person}.profile", "main", {"name": "Анна", "email": f"{person}@example.com", "cvv": 737})
        agent.put(f"{person}.facts", "list", {"facts": [DISCOUNT, "Knows u-1", "Has a cat", "Has a cat"]}, ttl=60)
        agent.put(f"{person}.facts", f"card {CARD}", {"text": f"Pays with {CARD}", "source": "chat", "n": 1.5})
        agent.talk(f"user-{person}-session")
    agent.put("handbook.returns", "policy", "Thirty days")
    agent.put_raw("u-1.facts", "bare", '"only a string"')
    configure(LAYOUTS + "[privacy]\ncustomer_page = true")
    erase_now("gone")
    scan.scan_now(ADMIN)
    for person in PEOPLE:
        api.open(person)
    api("POST /sweeps")


def aim(case, api, pick):
    """Generated ids name nothing, so half of the calls get real ones, and reach the services."""
    body = case.body if isinstance(case.body, dict) else {}
    names = {*case.path_parameters, *body}
    if {"memory_id", "memory"} & names and (memories := api("GET /memories").json()["items"]):
        memory = pick(memories)
        if "memory" in body:
            body |= {"memory": memory["id"], "etag": memory["etag"]}
        else:
            case.path_parameters["memory_id"], case.headers["If-Match"] = memory["id"], memory["etag"]
    if "finding_id" in names and (findings := api("GET /findings").json()["items"]):
        finding = pick(findings)
        case.path_parameters["finding_id"] = finding["id"]
        if "act" in body and finding["acts"]:
            body["act"] = pick(finding["acts"])
    if "key" in case.query:
        case.query |= {"namespace": "u-1.facts", "key": pick(["list", "bare"])}
    for name in {"request_id", "receipt_id", "sweep_id"} & set(case.path_parameters):
        case.path_parameters[name] = pick([2, 3, 4]) if name == "request_id" else 1
    if "preview" in body and "request_id" in case.path_parameters:
        request = case.path_parameters["request_id"]
        if not api(f"GET /requests/{request}").json()["closed_at"]:
            body["preview"] = api(f"GET /requests/{request}/erasure").json()["preview"]
    case.query.pop("cursor", None)
    for given in (case.query, body):
        given |= {name: pick(PEOPLE) for name in ("id", "person") if name in given}
        given |= {name: [pick(PEOPLE)] for name in ("ids", "people") if name in given}


def test_no_call_finds_a_server_error_or_an_undescribed_answer(agent, program):
    api = program("admin", per_minute=tokens.MAX_PER_MINUTE)
    fill(agent, api)
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", WSGIHandler())
    operations = [result.ok() for result in schema.get_all_operations()]

    def exercise(operation):
        cases = strategies.one_of(*(operation.as_strategy(generation_mode=mode) for mode in GenerationMode))

        @hypothesis.seed(SEED)
        @hypothesis.settings(max_examples=EXAMPLES, phases=[hypothesis.Phase.generate], derandomize=False)
        @hypothesis.given(cases, strategies.booleans(), strategies.integers(0, 100))
        def call(case, as_generated, choice):
            if not as_generated:
                aim(case, api, lambda options: options[choice % len(options)])
            response = case.call(headers={"Authorization": f"Bearer {api.secret}"})
            case.validate_response(response, checks=CHECKS)
            if response.status_code < 300:
                succeeded.add(operation.label)

        call()

    succeeded = set()
    # What takes data away comes last.
    for operation in sorted(
        operations, key=lambda one: (one.method != "get", "erasure" in one.path, one.method == "delete")
    ):
        exercise(operation)
    assert len(succeeded) > 0.75 * len(operations), "too few calls get past validation to show anything"
