from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connections
from django.test import Client
from django.utils import timezone

from memoryadmin.errors import NotAllowed
from memoryadmin.models import AuditEntry, Protection, Request
from memoryadmin.models.tokens import IdempotencyKey
from memoryadmin.rules.config import PrivacySection
from memoryadmin.services import approval, receipts, requests, vault
from memoryadmin.services.access import COMMAND_LINE, Actor
from tests.support.queue import CARD
from tests.support.staff import ADMIN, LAYOUTS, configure, ref

BOB = Actor("bob", ("admin",))
TWO = LAYOUTS + "[privacy]\nsecond_approver = true"


def test_requests_are_opened_noted_and_paged_while_others_close(agent, api):
    configure()
    ticket = CARD.replace(" ", "")  # a long ticket number can pass for a card's
    new = {"people": ["u"], "kind": "access", "regime": "ccpa", "received_on": "2026-01-01", "reference": ticket}
    opened = api("POST /requests", new | {"note": "By phone"}, expect=201).json()
    assert (opened["due_on"], opened["opened_by"], opened["reference"]) == ("2026-02-15", "token 1 (crm)", ticket)
    api(f"POST /requests/{opened['id']}/notes", {"text": f"Paid with {CARD}"}, expect=204)
    notes = api(f"GET /requests/{opened['id']}").json()["notes"]
    assert [note["text"] for note in notes] == ["By phone", "Paid with ••••••"]
    api.refused(422, "POST /requests", new | {"assignee": "nobody"})
    api.refused(409, f"GET /requests/{opened['id']}/erasure")
    assert list(api.every("/requests", reference=ticket, person="u", kind="access")) == [opened]
    Request.objects.bulk_create(requests.draft(ADMIN, ["v"], requests.Details(), PrivacySection()) for _ in range(55))
    seen = []
    for one in api.every("/requests", state="open"):
        seen.append(one["id"])
        Request.objects.filter(pk=one["id"]).update(state="closed")
    assert sorted(seen) == list(range(1, 57))


def test_a_retry_gives_the_same_request(agent, api, program):
    configure()
    body, key, together = {"people": ["quokka"], "kind": "erasure"}, {"Idempotency-Key": "wombat-1"}, Barrier(4)

    def send(_number):
        together.wait()
        try:
            response = api("POST /requests", body, headers=key, expect=201)
            return response.json()["id"], response["Idempotent-Replayed"]
        finally:
            connections.close_all()

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(send, range(4))) == [(1, "false"), *[(1, "true")] * 3]
    assert (
        api.refused(422, "POST /requests", body | {"kind": "access"}, headers=key)["code"] == "idempotency_key_reused"
    )
    assert Request.objects.count() == AuditEntry.objects.filter(action="request.opened").count() == 1
    assert agent.dump_holds("quokka", "wombat", but_requests=True) == []
    assert program("support")("POST /requests", body, headers=key).json()["id"] == 2
    IdempotencyKey.objects.update(expires_at=timezone.now())
    api.refused(422, "POST /requests", body | {"people": [" "]}, headers=key)
    assert api("POST /requests", body, headers=key).json()["id"] == 3
    assert IdempotencyKey.objects.count() == 1


def test_an_erasure_takes_what_was_previewed_and_leaves_a_receipt(agent, api):
    agent.put("u-1.facts", "k", "A quokka")
    agent.put("u-2.facts", "friend", "Was invited by u-1")
    agent.talk("user-u-1-session", "About my quokka")
    configure()
    request = api.open("u-1")
    path = f"/requests/{request}/erasure"
    preview = api(f"GET {path}").json()
    [end] = preview["loose_ends"]["items"]
    assert (preview["counts"]["memories"], end["memory"]) == (1, api.memory("u-2.facts", "friend")["id"])
    agent.put("u-1.facts", "late", "Another quokka")
    assert api.refused(409, f"POST {path}", {"preview": preview["preview"]})["code"] == "changed"
    api.erase(request, 422, decisions={"unknown": {"decision": "erase"}})
    api.erase(request, 422, rest={"decision": "keep"})
    assert len(agent.addresses()) == 3
    assert api.erase(request)["outcome"] == "incomplete"
    done = api.erase(request, decisions={end["id"]: {"decision": "redact"}})
    assert (done["state"], done["outcome"]) == ("closed", "erased")
    assert api(f"POST {path}", {"preview": preview["preview"]}).json() == done
    assert agent.dump_holds("quokka", "u-1", but_requests=True) == []
    key = api("GET /receipts/key").json()["pem"]
    document, genuine = receipts.verify(api(f"GET /receipts/{done['receipt']}").text)
    assert genuine and key == receipts.public_key() and document["executed_by"] == "token 1 (crm)"
    assert [one["document"] for one in api.every("/receipts", person="u-1")] == [document]


def test_holds_unknown_people_and_chosen_facts(agent, api):
    agent.put("u.facts", "list", {"facts": ["Has a cat", "Has a dog"]})
    agent.put("v.facts", "k", "Held")
    configure()
    vault.protect(ADMIN, "v", Protection.Kind.HOLD, reason="A dispute")
    assert api.erase(api.open("v"), 409)["error"]["code"] == "protected"
    api.erase(api.open("nobody"), 409)
    limited = requests.open_request(ADMIN, ["u"], requests.Details(), facts=[ref("u.facts", "list", "facts", 0)])
    assert api(f"GET /requests/{limited.pk}/erasure").json()["facts"] == ["Has a cat"]
    api.erase(limited.pk, changed_are_gone=True)
    assert (agent.get("u.facts", "list"), agent.get("v.facts", "k")) == ({"facts": ["Has a dog"]}, {"text": "Held"})


def test_nobody_approves_their_own_erasure_through_a_token(agent, program):
    for person in ("u-1", "u-2"):
        agent.put(f"{person}.facts", "k", "Hi")
    configure(TWO)
    first, second, bobs, scripted = (program("compliance", by=by) for by in (ADMIN, ADMIN, BOB, COMMAND_LINE))
    by_token, by_hand = first.open("u-1"), first.open("u-2")
    assert first.erase(by_token)["state"] == "proposed"
    assert AuditEntry.objects.get(action="request.proposed").account == first.token.title
    with pytest.raises(NotAllowed):
        approval.approve(ADMIN, [Request.objects.get(pk=by_token)], decisions={})
    approval.approve(ADMIN, [Request.objects.get(pk=by_hand)], decisions={})
    for request in (by_token, by_hand):
        for caller in (first, second, scripted):
            caller.erase(request, 403)
    assert len(agent.addresses()) == 2
    done = bobs.erase(by_token)
    assert (done["outcome"], done["proposed_by"], done["approved_by"]) == ("erased", "ada", bobs.token.title)


def test_an_approver_sees_the_decisions_and_by_changing_one_becomes_the_proposer(agent, program):
    agent.put("u-1.facts", "k", "Hi")
    agent.put("u-2.facts", "friend", "Was invited by u-1")
    configure(TWO)
    adas, bobs = program("compliance"), program("compliance", by=BOB)
    request = adas.open("u-1")
    path = f"/requests/{request}/erasure"
    early = bobs(f"GET {path}").json()["preview"]
    adas.erase(request, rest={"decision": "erase"})
    bobs.refused(409, f"POST {path}", {"preview": early})
    [end] = bobs(f"GET {path}").json()["loose_ends"]["items"]
    assert end["decided"]["decision"] == "erase"
    assert bobs.erase(request, decisions={end["id"]: {"decision": "redact"}})["proposed_by"] == "bob"
    bobs.erase(request, 403)
    assert adas.erase(request)["outcome"] == "erased"
    assert agent.get("u-2.facts", "friend") == {"text": "Was invited by [erased]"}


def test_a_customer_link_works_until_it_is_revoked(agent, api):
    agent.put("u.facts", "k", "Likes tea")
    configure()
    api.refused(409, "POST /customer-links", {"person": "u"})
    configure(LAYOUTS + "[privacy]\ncustomer_page = true")
    url = api("POST /customer-links", {"person": "u"}, expect=201).json()["url"]
    assert "Likes tea" in Client().get(url).text
    assert api("DELETE /customer-links", person="u").json() == {"revoked": 1}
    assert Client().get(url).status_code == 404
