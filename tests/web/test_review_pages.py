from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from procrastinate.contrib.django import app

from memoryadmin.models import Finding, Quarantined, Run
from memoryadmin.services import scan
from memoryadmin.services.attachment import attach
from memoryadmin.web.review import FINDINGS_SHOWN
from tests.support import pages
from tests.support.queue import DISCOUNT, backdate, do, found
from tests.support.staff import ADMIN, configure, ref


def button(response, label):
    """Where the first control with this label leads. A key may follow the label."""
    controls = pages.soup(response).select("main a, main button")
    control = next(one for one in controls if one.find(string=True, recursive=False) == label)
    return control.get("href") or control["formaction"]


def test_the_queue_shows_reasons_spans_and_pairs_and_stays_text(agent, sign_in):
    agent.put("u.facts", "a", "Lives in Samara")
    agent.put("u.facts", "b", "Has moved to Kazan")
    agent.put("u.facts", "c", "<b>Hi</b>. Has a headache today")
    configure()
    scan.scan_now(ADMIN)
    page = pages.soup(sign_in("support").get("/review/"))
    contradiction, transient = page.select(".finding")
    assert [side.select_one("mark").get_text() for side in contradiction.select(".sides > div")] == ["Samara", "Kazan"]
    assert "headache" in transient.select_one("mark").get_text()
    assert "<b>Hi</b>" in transient.get_text()


def test_every_dialog_of_every_finding_opens_and_saves(agent, sign_in):
    client = sign_in("operator")
    configure()
    expected = {
        "Quarantine": None,
        "Delete": None,
        "Redact": "[redacted]",
        "Set an expiry": "",
        "Ask the customer again": "",
    }
    for number, (label, left) in enumerate(expected.items()):
        agent.put(f"u{number}.facts", "k", {"facts": ["Tea", DISCOUNT]})
        scan.scan_now(ADMIN)
        dialog = client.get(button(client.get(f"/review/?person=u{number}"), label))
        assert pages.submit(client, dialog).status_code == 302, label
        facts = agent.get(f"u{number}.facts", "k")["facts"]
        assert facts == ["Tea"] if left is None else left in facts[1], label
    assert "Ask the customer again" in pages.text(sign_in("support").get("/people/u4/"), "#to-ask")


def test_either_side_of_a_pair_can_stay(agent, sign_in):
    agent.put("u.facts", "a", "Lives in Samara")
    agent.put("u.facts", "b", "Has moved to Kazan")
    configure()
    scan.scan_now(ADMIN)
    client = sign_in("support")
    dialog = client.get(button(client.get("/review/"), "Supersede"))
    assert "Kazan" in pages.text(dialog, ".choice:has([checked])")
    pages.submit(client, dialog, keep="0")
    assert agent.addresses() == {("u.facts", "a")}


def test_flagging_assigning_and_dismissing(agent, sign_in):
    agent.put("u.profile", "p", {"name": "Ann", "city": "Tver"})
    configure()
    support, operator = sign_in("support"), sign_in("operator")
    dialog = support.get(pages.link(support.get("/people/u/"), "Flag for review", within="Tver"))
    pages.submit(support, dialog, {"What is wrong with it?": "She has moved"})
    assert found() == [("stale", "p", "city")]
    queue = operator.get("/review/")
    assert "support: She has moved" in pages.text(queue)
    pages.submit(operator, operator.get(button(queue, "Assign")), {"Assign to": "support"})
    assert [
        len(pages.soup(support.get(f"/review/?assignee={name}")).select(".finding")) for name in ("support", "-")
    ] == [1, 0]
    support.get(button(queue, "Dismiss"))
    assert found() != []
    support.post(button(queue, "Dismiss"))
    assert found() == []
    support.post(button(support.get("/review/?tab=dismissed"), "Put back in the queue"))
    assert found() != []


def test_a_whole_filter_is_what_was_seen_and_only_for_operators(agent, sign_in):
    for number in range(55):
        agent.put(f"u{number}.facts", "k", DISCOUNT)
    agent.put("u0.facts", "head", "Has a headache today")
    configure()
    scan.scan_now(ADMIN)
    client = sign_in("operator")
    queue = client.get("/review/?rule=instruction")
    following = client.get("/review/" + pages.soup(queue).select_one("a[rel=next]")["href"])
    assert len(pages.soup(following).select(".finding")) == FINDINGS_SHOWN
    data = {one["name"]: one["value"] for one in pages.soup(queue).select("#ticked input")} | {
        "all": "on",
        "do": "dismiss",
    }
    agent.put("late.facts", "late", DISCOUNT)
    scan.scan_now(ADMIN)
    assert sign_in("support").post("/review/decide/", data).status_code == 403
    dialog = client.post("/review/decide/", data)
    assert "55 findings" in pages.text(dialog)
    pages.submit(client, dialog)
    assert found() == [("instruction", "late"), ("transient", "head")]


def test_old_facts_are_grouped_and_sensitive_ones_only_labelled(agent, sign_in):
    for key, text in (("a", "Has diabetes"), ("b", "Rides a bike")):
        agent.put("u.facts", key, text)
    backdate(agent, 400)
    configure()
    scan.scan_now(ADMIN)
    client = sign_in("support")
    assert pages.soup(client.get("/review/")).select(".finding") == []
    groups = client.get("/review/?tab=age")
    assert pages.text(groups, "tbody") == "u 2 Review them"
    assert len(pages.soup(client.get("/review/" + pages.link(groups, "Review them"))).select(".finding")) == 2
    assert pages.text(client.get("/people/u/"), ".sensitive") == "Sensitive: health"
    assert "bike" not in pages.text(client.get("/memories/?label=sensitive"))
    assert "diabetes" in pages.text(client.get("/memories/?label=sensitive"))


def test_retraction_from_the_sources_page(agent, sign_in):
    agent.put("u.facts", "k", {"text": "Likes tea", "source": "import-7"})
    configure()
    client = sign_in("operator")
    dialog = client.get(pages.link(client.get("/sources/"), "Retract"))
    url = pages.submit(client, dialog, {"Why": "Bad import"})["Location"]
    assert "Likes tea" in pages.text(client.get(url))
    assert agent.addresses()
    client.post(url, {"do": "approve"})
    assert not agent.addresses()
    assert "Likes tea" in pages.text(client.get("/review/quarantine/"))
    assert "Undo all of it" in pages.text(client.get(url))
    client.post(url, {"do": "undo"})
    assert agent.addresses()
    assert "Retraction" in pages.text(client.get("/sweeps/"), "#runs")


def test_a_restore_over_the_agents_version_asks_first(agent, sign_in):
    agent.put("u.facts", "k", "Ours")
    configure()
    do("quarantine", ref("u.facts", "k"))
    agent.put("u.facts", "k", "Theirs")
    client = sign_in("support")
    dialog = client.post(button(client.get("/review/quarantine/"), "Restore"))
    assert ("Theirs" in pages.text(dialog), agent.get("u.facts", "k")) == (True, {"text": "Theirs"})
    pages.submit(client, dialog)
    assert (agent.get("u.facts", "k"), Quarantined.objects.count()) == ({"text": "Ours"}, 0)


def test_every_kind_of_policy_is_made_previewed_and_switched_on(agent, sign_in):
    agent.put("u.facts", "k", "Likes tea")
    configure()
    client = sign_in("operator")
    for link in pages.soup(client.get("/policies/")).select(".heading .menu a"):
        saved = pages.submit(client, client.get(link["href"]), name=link.get_text(), days="30", keep="5")
        preview = client.get(saved["Location"])
        assert not attach().config.policies[-1].enabled
        client.post(button(preview, "Switch the policy on"))
    assert [policy.enabled for policy in attach().config.policies] == [True] * 8
    assert "two are named" in pages.text(pages.submit(client, client.get(link["href"]), name=link.get_text(), days="3"))
    pages.submit(client, client.get("/policies/schedule/"), percent="2.5")
    assert "over 2.50% of the store" in pages.text(client.get("/policies/"))
    assert set(Run.objects.values_list("state", flat=True)) == {"preview"}


def test_a_banner_shows_when_the_worker_is_gone_or_takes_nothing(agent, sign_in):
    client = sign_in("support")
    assert "worker" in pages.text(client.get("/people/"), ".banner")
    agent.sql("INSERT INTO memoryadmin.procrastinate_workers (last_heartbeat) VALUES (now())")
    app.configure_task("tidy").defer(timestamp=0)
    assert pages.text(client.get("/people/"), ".banner") == ""
    agent.sql("UPDATE memoryadmin.procrastinate_events SET at = %s", timezone.now() - timedelta(minutes=6))
    assert "worker" in pages.text(client.get("/people/"), ".banner")


def test_the_queue_takes_as_many_queries_for_more_findings(agent, sign_in):
    def queries(people):
        for number in people:
            for key, text in (("a", DISCOUNT), ("b", "Likes tea"), ("c", "Likes tea"), ("d", "Quokka")):
                agent.put(f"u{number}.facts", key, text)
            do("quarantine", ref(f"u{number}.facts", "d"))
        scan.scan_now(ADMIN)
        with CaptureQueriesContext(connection) as captured:
            assert {client.get(url).status_code for url in ("/review/", "/review/quarantine/", "/")} == {200}
        return len(captured), Finding.objects.count()

    configure()
    client = sign_in("operator")
    few, many = queries(range(2)), queries(range(2, 8))
    assert (few[0], few[1] * 4) == many
