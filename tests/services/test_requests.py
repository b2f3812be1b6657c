from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import pytest
from django.db import connection
from django.utils import timezone

from memoryadmin.errors import InvalidInput, NotAllowed
from memoryadmin.models import AuditEntry, CatalogEntry, Protection, Receipt, Request
from memoryadmin.services import (
    approval,
    consent,
    customer,
    edit,
    erase,
    erase_facts,
    erasure_plan,
    request_handling,
    request_inbox,
    requests,
    vault,
)
from memoryadmin.services.access import COMMAND_LINE, Actor
from memoryadmin.services.requests import Details
from tests.support.staff import ADMIN, LAYOUTS, configure, erase_now, ref

SUPPORT, OFFICER = Actor("sam", ("support",)), Actor("olga", ("compliance",))


@pytest.fixture(autouse=True)
def ursula(agent):
    agent.put("ursula.profile", "p", {"email": "quokka@example.com"})
    agent.put("ursula.facts", "zebrakey", {"facts": ["narwhal", "Nut allergy"]})
    configure()


def opened(*ids, actor=SUPPORT, facts=(), note="", **details):
    return requests.open_request(actor, ids or ["ursula"], Details(**details), facts=facts, note=note)


def test_support_opens_by_e_mail_but_cannot_execute():
    item = opened("QUOKKA@example.com")
    assert item.people == ["ursula"]
    for attempt in (
        lambda: approval.approve(SUPPORT, [item]),
        lambda: request_handling.refuse(SUPPORT, item.pk, reason="r"),
    ):
        with pytest.raises(NotAllowed):
            attempt()


def test_deadlines_extension_and_the_inbox():
    item = opened(received_on=date(2024, 1, 31))
    assert (item.due_on, item.urgency(), request_inbox.counts(ADMIN)["overdue"]) == (date(2024, 2, 29), "overdue", 1)
    request_handling.extend(ADMIN, item.pk, reason="Many systems")
    assert Request.objects.get().due_on == date(2024, 4, 30)
    with pytest.raises(InvalidInput, match="only once"):
        request_handling.extend(ADMIN, item.pk, reason="Again")
    with pytest.raises(InvalidInput, match="reason"):
        request_handling.refuse(ADMIN, item.pk, reason=" ")


def test_a_deadline_is_configurable_without_rebuilding_the_catalog():
    before = set(CatalogEntry.objects.values_list("id", flat=True))
    configure(LAYOUTS + '[privacy.deadlines]\ngdpr = {period = "3 days"}')
    assert opened().due_on == timezone.localdate() + timedelta(days=3)
    assert set(CatalogEntry.objects.values_list("id", flat=True)) == before


def test_one_that_matches_nobody_closes_only_by_saying_so():
    nobody, somebody = opened("typo", kind="access"), opened(kind="access")
    for item, said in ((nobody, False), (somebody, True)):
        with pytest.raises(InvalidInput):
            request_handling.complete(ADMIN, item.pk, nothing_found=said)
        request_handling.complete(ADMIN, item.pk, nothing_found=not said)
    assert list(Request.objects.order_by("id").values_list("outcome", flat=True)) == ["nothing_found", "fulfilled"]


def test_a_second_approver_is_another_account_and_never_a_command(agent):
    configure(LAYOUTS + "[privacy]\nsecond_approver = true")
    [item] = approval.approve(OFFICER, [opened()])
    with pytest.raises(NotAllowed):
        approval.approve(OFFICER, [item])
    erase.execute(COMMAND_LINE, [one.pk for one in approval.approve(COMMAND_LINE, [item])])
    changed = {"token": {"decision": "erase", "reason": ""}}
    [item] = approval.approve(ADMIN, [item], decisions=changed)
    erase.execute(ADMIN, [item.pk])
    assert (item.proposed_by, len(agent.addresses())) == ("ada", 2)
    erase.execute(OFFICER, [one.pk for one in approval.approve(OFFICER, [item], decisions=changed)])
    receipt = Receipt.objects.get().document
    assert (receipt["proposed_by"], receipt["executed_by"], agent.addresses()) == ("ada", "olga", set())


def test_a_request_for_certain_facts_takes_only_those(agent):
    item = opened(facts=[ref("ursula.facts", "zebrakey", "facts", 0)])
    erase.execute(ADMIN, [one.pk for one in approval.approve(ADMIN, [item])])
    receipt = Receipt.objects.get().document
    assert (receipt["scope"], receipt["outcome"], receipt["deleted"]) == ("facts", "erased", {"chosen_facts": 1})
    assert agent.get("ursula.facts", "zebrakey") == {"facts": ["Nut allergy"]}
    assert agent.dump_holds("narwhal") == []


def test_a_chosen_fact_that_was_reworded_is_reported(agent):
    item = opened(facts=[ref("ursula.facts", "zebrakey", "facts", 0)])
    agent.put("ursula.facts", "zebrakey", {"facts": ["narwhal, again"]})
    erase.execute(ADMIN, [one.pk for one in approval.approve(ADMIN, [item])])
    assert Receipt.objects.get().document["remaining"] == {"chosen_facts": 1}


def test_two_people_executing_at_once_do_it_once(agent):
    def execute(actor):
        items = approval.approve(actor, drafts[actor])
        erase.execute(actor, [item.pk for item in items])
        connection.close()

    agent.talk("t", user_id="ursula")
    drafts = {actor: approval.drafts(actor, ["ursula"], Details()) for actor in (ADMIN, OFFICER)}
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(execute, drafts))
    deleted = Receipt.objects.get().document["deleted"]
    assert (deleted["memories"], deleted["conversations"], Request.objects.count()) == (2, 1, 1)
    assert AuditEntry.objects.filter(action__in=["erasure.executed", "erasure.recounted"]).count() == 2


def test_afterwards_only_the_request_holds_the_id_and_it_expires(agent, settings):
    configure(LAYOUTS + "[privacy]\ncustomer_page = true")
    customer.issue(ADMIN, "ursula")
    consent.record(ADMIN, "ursula", basis="consent", given_on=date(2024, 1, 1), note="axolotl")
    opened(kind="correction", note="She says narwhal", facts=[ref("ursula.facts", "zebrakey", "facts", 0)])
    request_handling.complete(ADMIN, Request.objects.get().pk)
    opened(reference="Letter from quokka@example.com", note="narwhal")
    assert erase_now("ursula")["outcome"] == "erased"
    assert (
        agent.dump_holds("ursula", but_requests=True)
        == agent.dump_holds("quokka", "narwhal", "zebrakey", "axolotl")
        == []
    )
    ours = [path for path in settings.TEST_HOME.rglob("*") if path.is_file() and "postgres" not in path.parts]
    assert sorted(path.name for path in ours) == ["audit.key", "person.key", "receipt.key", "session.key"]
    logs = [path.read_bytes() for path in settings.TEST_HOME.rglob("*.log")]
    assert logs and not any(b"ursula" in log for log in logs)
    Request.objects.update(closed_at=timezone.now() - timedelta(days=1097), watch_until=None)
    requests.expire()
    assert (agent.dump_holds("ursula"), Receipt.objects.count()) == ([], 1)


def test_a_withdrawal_opens_a_request_due_from_that_day():
    configure(LAYOUTS + '[privacy]\nregime = "152-fz"')
    consent.record(SUPPORT, "ursula", basis="consent", given_on=date(2024, 1, 1))
    item = consent.withdraw(SUPPORT, "ursula", withdrawn_on=date(2024, 3, 1))
    assert (item.kind, item.ground, item.due_on) == ("erasure", "consent", date(2024, 3, 31))


def test_the_difference_between_two_previews(agent):
    def snapshot():
        return erasure_plan.preview(ADMIN, [item])[0].snapshot

    item = opened()
    before = snapshot()
    agent.put("ursula.profile", "p", {"email": "new@example.com"})
    agent.put("v.facts", "k", "Friend of ursula")
    assert erasure_plan.differences(before, snapshot()) == [
        *(erasure_plan.Difference("memories", 0, 1, 0), erasure_plan.Difference("mentions", 1, 0, 0))
    ]


def executed(item, **options):
    erase.execute(ADMIN, [one.pk for one in approval.approve(ADMIN, [item], **options)])
    return Receipt.objects.get(request=item).document["outcome"]


def test_a_chosen_fact_that_was_deleted_meanwhile_leaves_the_history_too(agent):
    item = opened(facts=[seen := ref("ursula.facts", "zebrakey", "facts", 0)])
    edit.delete(ADMIN, seen, reason="r")
    assert (executed(item), agent.dump_holds("narwhal")) == ("incomplete", [])
    assert executed(item, decisions=erase_facts.CHANGED_ARE_GONE) == "erased"


def test_a_chosen_fact_under_a_restriction_is_not_signed_as_erased():
    item = opened(facts=[ref("ursula.facts", "zebrakey", "facts", 0)])
    vault.protect(ADMIN, "ursula", Protection.Kind.RESTRICTION, reason="r")
    assert executed(item, decisions=erase_facts.CHANGED_ARE_GONE) == "incomplete"
    assert opened("quokka@example.com").people == ["ursula"]


def test_a_contact_that_several_people_have_names_nobody(agent):
    agent.put("husband.profile", "p", {"email": "quokka@example.com"})
    configure()
    with pytest.raises(InvalidInput, match="husband, ursula"):
        opened("quokka@example.com")


def test_an_unassigned_conversation_is_a_match(agent):
    agent.talk("web", "I am zed@example.com")
    with pytest.raises(InvalidInput, match="is stored"):
        request_handling.complete(ADMIN, opened("zed@example.com").pk, nothing_found=True)


def test_their_other_requests_are_scrubbed(agent):
    request_handling.refuse(
        ADMIN, opened(kind="access", reference="From quokka@example.com").pk, reason="Not quokka@example.com"
    )
    opened("old-id", "ursula", kind="access", note="narwhal")
    erase_now("ursula")
    assert agent.dump_holds("quokka", "narwhal") == []


def test_decisions_are_not_approved_unseen():
    configure(LAYOUTS + "[privacy]\nsecond_approver = true")
    proposed = approval.approve(OFFICER, [opened()], decisions={"token": {"decision": "erase", "reason": ""}})
    assert approval.approve(ADMIN, proposed)[0].state == "proposed"
