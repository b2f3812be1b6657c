"""Which events are recorded, and how they are delivered."""

import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from standardwebhooks.webhooks import Webhook as Verifier
from standardwebhooks.webhooks import WebhookVerificationError

from memoryadmin.errors import InvalidField, NotAllowed
from memoryadmin.jobs import tasks
from memoryadmin.models import Receipt, Request, Run
from memoryadmin.models.notifications import Delivery, Event
from memoryadmin.rules import targets
from memoryadmin.services import (
    approval,
    capture,
    captured,
    customer,
    deliveries,
    erase,
    outbox,
    policies,
    posting,
    request_handling,
    requests,
    sync,
    upkeep,
    webhooks,
)
from memoryadmin.services.access import Actor
from memoryadmin.services.requests import Details
from tests.support.processes import eventually
from tests.support.queue import do
from tests.support.receivers import Receiver, certificate
from tests.support.staff import ADMIN, LAYOUTS, configure, erase_now, ref, retype


@pytest.fixture
def crm(agent):
    agent.put("ursula.facts", "zebrakey", "Keeps a narwhal")
    configure()
    with Receiver() as receiver:
        receiver.webhook, receiver.secret = webhooks.add(ADMIN, url=receiver.url, events=webhooks.EVENTS)
        yield receiver


def opened(note="", facts=(), **details):
    return requests.open_request(ADMIN, ["ursula"], Details(**details), note=note, facts=facts)


def sent(crm):
    deliveries.send_all()
    events, crm.received = crm.events, []
    return events


def test_a_requests_events_are_signed_and_hold_no_free_text(crm):
    first = opened(kind="access", reference="HD-7", note="quokka", received_on=date(2024, 1, 31))
    request_handling.extend(ADMIN, first.pk, reason="quokka")
    request_handling.refuse(ADMIN, first.pk, reason="quokka")
    request_handling.complete(ADMIN, opened(kind="access").pk)
    deliveries.send_all()
    for body, headers in crm.received:
        Verifier(crm.secret).verify(body, headers)
        assert b"quokka" not in body
    assert [(name, data["outcome"]) for name, data in crm.events] == [
        *(("request.opened", None), ("request.extended", None), ("request.refused", "refused")),
        *(("request.opened", None), ("request.closed", "fulfilled")),
    ]
    assert crm.events[0][1] == {
        **{"request_id": first.pk, "kind": "access", "scope": "person", "regime": "gdpr", "outcome": None},
        **{"received_on": "2024-01-31", "due_on": "2024-02-29", "people": ["ursula"], "reference": "HD-7"},
    }
    assert crm.events[1][1]["due_on"] == "2024-04-30"


def test_an_erasure_reaches_the_crm_and_leaves_the_id_only_in_the_request(agent, crm):
    erase_now("ursula")
    erase.execute(ADMIN, [Request.objects.get().pk])
    secrets = ("ursula", "narwhal", "zebrakey", crm.secret.removeprefix("whsec_"))
    assert agent.dump_holds(*secrets, but_requests=True) == []
    crm.answer = lambda handler: handler.reply(200, b"erased ursula")
    [(job,)] = agent.sql("SELECT args FROM memoryadmin.procrastinate_jobs WHERE task_name = 'webhook'")
    tasks.send_to_webhook(**job)
    assert [name for name, _data in crm.events] == ["request.opened", "erasure.completed", "request.closed"]
    data = crm.events[1][1]
    assert (data["people"], data["outcome"], data["receipt_id"]) == (["ursula"], "erased", Receipt.objects.get().pk)
    assert "narwhal" not in str(crm.events)
    assert agent.dump_holds(*secrets, but_requests=True) == []


def test_a_partial_or_unfinished_erasure_is_not_told_as_a_whole_one(agent, crm):
    [item] = approval.approve(ADMIN, [opened(facts=[ref("ursula.facts", "zebrakey")])])
    erase.execute(ADMIN, [item.pk])
    assert dict(sent(crm))["erasure.completed"]["scope"] == "facts"
    agent.put("ursula.facts", "k", "x")
    agent.put("handbook", "k", "Ask ursula")
    erase_now("ursula")
    assert [name for name, _data in sent(crm)] == ["request.opened", "erasure.incomplete"]
    erase_now("ursula", decide="redact")
    assert [name for name, _data in sent(crm)] == ["erasure.completed", "request.closed"]


def test_the_customers_page_and_lists_raise_events_and_a_rollback_does_not(crm):
    configure(LAYOUTS + "[privacy]\ncustomer_page = true")
    with transaction.atomic():
        opened()
        transaction.set_rollback(True)
    customer.ask_for_erasure(customer.issue(ADMIN, "ursula").token)
    approval.approve_in_background(ADMIN, approval.drafts(ADMIN, ["ursula", "v", "w"], Details()))
    assert [data["people"] for _name, data in sent(crm)] == [["ursula"], ["v"], ["w"]]
    webhooks.change(ADMIN, crm.webhook.pk, url=crm.url, events=[Event.ERASED])
    with CaptureQueriesContext(connection) as queries:
        outbox.about_requests(Event.OPENED, [Request()] * 10_000)
    assert len(queries) == 1


def test_alerts_about_the_agent_name_the_person_only_until_they_are_erased(agent, crm):
    capture.switch_on(ADMIN)
    agent.put("ursula.facts", "b", "Gets free delivery for life")
    retype(ref("ursula.facts", "zebrakey"), "Keeps a walrus")
    do("quarantine", ref("ursula.facts", "b"))
    agent.put("ursula.facts", "zebrakey", "Keeps a narwhal")
    agent.put("ursula.facts", "c", "Gets free delivery for life")
    captured.drain()
    assert [(name, sorted(data), data["people"]) for name, data in sent(crm)] == [
        (name, ["change_id", "people"], ["ursula"]) for name in (Event.OVERWROTE, Event.QUARANTINED_AGAIN)
    ]
    Delivery.objects.update(state="pending")
    erase_now("ursula")
    assert dict(sent(crm))[Event.OVERWROTE]["people"] == []
    assert agent.dump_holds("ursula", but_requests=True) == []


def test_overdue_requests_returns_and_waiting_runs_are_told_once(agent, crm):
    def alerts():
        sync.sync()
        upkeep.notification_chores()
        upkeep.notification_chores()
        return [(name, data.get("people") or data["items"]) for name, data in sent(crm) if name.startswith("alert.")]

    late = opened(kind="access", received_on=date(2024, 1, 31))
    assert alerts() == [(Event.OVERDUE, ["ursula"])]
    request_handling.extend(ADMIN, late.pk, reason="r")
    assert alerts() == [(Event.OVERDUE, ["ursula"])]
    for _ in range(2):
        erase_now("ursula")
        Request.objects.update(watch_until=None)
        agent.put("ursula.facts", "k", "x")
        assert alerts() == [(Event.CAME_BACK, ["ursula"])]
    policy = '[[policies]]\nname = "p"\napplies_to = "beyond_newest"\nkeep = 1\nenabled = true'
    agent.put("ursula.facts", "k2", "y")
    configure(f"{LAYOUTS}[retention]\napproval_floor = 0\n{policy}")
    for _ in range(2):
        policies.apply_now(ADMIN, dry_run=False)
    assert (Run.objects.get().state, alerts()) == ("waiting", [(Event.RUN_WAITING, 1)])


def test_failures_back_off_for_a_day_under_one_id_and_can_be_retried(crm):
    crm.answer = lambda handler: handler.reply(307)
    opened()
    waited = timedelta()
    while Delivery.objects.get().state == "pending":
        deliveries.take_turn(crm.webhook.pk)
        deliveries.take_turn(crm.webhook.pk)
        delivery = Delivery.objects.get()
        assert len(crm.received) == delivery.attempts
        waited += delivery.next_at - delivery.tried_at
        Delivery.objects.update(next_at=timezone.now())
    assert (delivery.attempts, delivery.status, waited.days) == (10, 307, 1)
    crm.answer = lambda handler: handler.reply(200)
    secret = webhooks.replace_secret(ADMIN, crm.webhook.pk)
    assert webhooks.retry(ADMIN, crm.webhook.pk) == 1
    deliveries.send_all()
    assert len({headers["webhook-id"] for _body, headers in crm.received}) == 1
    assert (Delivery.objects.get().state, Verifier(secret).verify(*crm.received[-1])["format"]) == ("done", 1)
    with pytest.raises(WebhookVerificationError):
        Verifier(crm.secret).verify(*crm.received[-1])


def test_a_slow_receiver_holds_up_no_other_and_its_delivery_is_sent_by_one_process(agent, crm):
    release = threading.Event()
    crm.answer = lambda handler: (release.wait(), handler.reply(200))
    with Receiver() as quick, ThreadPoolExecutor() as pool:
        webhooks.add(ADMIN, url=quick.url, events=[Event.OPENED])
        opened()
        sending = pool.submit(deliveries.send_all)
        try:
            eventually(lambda: crm.received and quick.received)
            assert webhooks.retry(ADMIN, crm.webhook.pk) == 0
            deliveries.take_turn(crm.webhook.pk)
        finally:
            release.set()
        sending.result()
    assert (len(crm.received), len(quick.received)) == (1, 1)
    assert len(agent.sql("SELECT DISTINCT lock FROM memoryadmin.procrastinate_jobs WHERE task_name = 'webhook'")) == 2


def test_pausing_dead_workers_expired_requests_and_purging(crm):
    long_ago = timezone.now() - timedelta(days=31)
    webhooks.switch(ADMIN, crm.webhook.pk, paused=True)
    opened()
    opened().delete()
    Delivery.objects.update(at=long_ago, claimed_until=long_ago)
    deliveries.purge()
    deliveries.take_turn(crm.webhook.pk)
    assert sent(crm) == []
    webhooks.switch(ADMIN, crm.webhook.pk, paused=False)
    assert len(sent(crm)) == 1
    deliveries.purge()
    assert sorted(Delivery.objects.values_list("state", "problem")) == [("done", ""), ("failed", "expired")]
    Delivery.objects.update(tried_at=long_ago)
    Delivery.objects.create(webhook_id=999, event=Event.OPENED)
    deliveries.purge()
    assert not Delivery.objects.exists()


def test_only_admins_set_targets_and_the_guard_is_asked_at_save_and_at_send(crm, monkeypatch):
    with pytest.raises(NotAllowed):
        webhooks.add(Actor("olga", ("compliance", "operator")), url=crm.url, events=[Event.OPENED])
    monkeypatch.setattr(targets, "is_allowed", lambda address: False)
    with pytest.raises(InvalidField):
        webhooks.add(ADMIN, url=crm.url, events=[Event.OPENED])
    with pytest.raises(InvalidField):
        posting.addresses(targets.Target(False, "127.0.0.1", crm.server_port, "/"))
    assert (webhooks.send_test(ADMIN, crm.webhook.pk).problem, crm.received) == ("forbidden", [])


def test_a_dripping_answer_a_wrong_one_and_none(monkeypatch):
    def drip(handler):
        while not threading.Event().wait(0.02):
            handler.wfile.write(b"H")

    with Receiver() as receiver, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert posting.post(f"http://127.0.0.1:{deaf.getsockname()[1]}", "{}", {}).problem == "no_connection"
        receiver.answer = lambda handler: handler.wfile.write(b"Hello\r\n")
        assert posting.post(receiver.url, "{}", {}).problem == "not_http"
        receiver.answer = drip
        monkeypatch.setattr(posting, "TOTAL_SECONDS", 0.2)
        assert posting.post(receiver.url, "{}", {}).problem == "timeout"


def test_https_needs_a_trusted_certificate(tmp_path, monkeypatch):
    context, trusted = certificate(tmp_path)
    with Receiver(context) as receiver:
        assert posting.post(receiver.url, "{}", {}).problem == "tls"
        monkeypatch.setattr(posting, "_tls", lambda: ssl.create_default_context(cafile=trusted))
        assert posting.post(receiver.url, "{}", {}).status == 204
