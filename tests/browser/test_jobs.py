"""The five jobs, done in Chromium."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.staff import LAYOUTS, configure


@pytest.fixture
def shop(agent):
    agent.put("u-1.profile", "p", {"name": "Пётр Иванов", "email": "petr@example.com", "city": "Тверь"})
    agent.put(
        "u-1.facts",
        "all",
        {"facts": [{"text": "Любит зелёный чай", "source": "chat-2026-10-04"}, {"text": "Nut allergy"}]},
    )
    agent.put("u-1.notes", "old", "Away this week")
    agent.put("u-10.facts", "k", "Rides a bicycle")
    agent.talk("t", user_id="u-1")
    agent.expire("old")
    configure()


def act(page, fact, action):
    row = page.locator(".fact", has_text=fact)
    if action != "Edit":
        row.get_by_label("More actions").click()
    row.get_by_text(action, exact=True).click()


def finish(page, button, **fields):
    for label, text in fields.items():
        page.locator("dialog").get_by_label(label).fill(text)
    with page.expect_navigation():
        page.locator("dialog").get_by_role("button", name=button, exact=True).click()


def test_support_finds_a_customer_and_corrects_their_memory(shop, agent, browse_as):
    page = browse_as("support")
    page.get_by_role("searchbox").fill("petr@example")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Пётр Иванов").first.click()

    act(page, "Любит зелёный чай", "Edit")
    page.locator("dialog").get_by_label("Text").fill("Любит кофе")
    page.locator("dialog").get_by_role("button", name="Save").click()
    expect(page.locator("dialog .error")).to_contain_text("Say why")
    finish(page, "Save", Why="He phoned")
    assert agent.get("u-1.facts", "all")["facts"][0]["text"] == "Любит кофе"
    page.locator(".toast").get_by_role("button", name="Undo").click()
    expect(page.locator(".fact", has_text="Любит зелёный чай")).to_be_visible()

    page.get_by_role("link", name="Edit profile").click()
    finish(page, "Save", City="Тула", Why="Moved")
    page.get_by_role("link", name="Add an expiring note").click()
    finish(page, "Add", What="Call back on Monday", Why="Promised")
    expect(page.locator(".fact", has_text="Call back on Monday")).to_contain_text("Expires in")
    act(page, "Nut allergy", "Confirm: still true")
    expect(page.locator(".fact", has_text="Nut allergy")).to_contain_text("Confirmed just now")

    page.get_by_label("Choose: Nut allergy").check()
    page.get_by_label("Choose: Тула").check()
    page.locator("#chosen").get_by_role("button", name="Forget").click()
    finish(page, "Forget permanently")
    assert agent.dump_holds("Nut allergy", "Тула", "Тверь", "Call back") == ["Call back"]


def test_an_operator_browses_and_sweeps(shop, agent, browse_as, worker):
    page = browse_as("operator")
    page.get_by_role("link", name="Namespaces").click()
    page.wait_for_load_state()
    loads = []
    page.on("request", lambda request: request.is_navigation_request() and loads.append(request))
    page.get_by_text("u-1", exact=True).click()
    page.locator(".tree .tree > li", has_text="facts").get_by_role("link", name="1 memory").click()
    page.get_by_label("Namespace", exact=True).fill("")
    page.get_by_label("Words").fill("bicycles")
    expect(page.locator("#results tbody tr")).to_contain_text(["Rides a bicycle"])
    expect(page.locator("#results tbody tr")).to_have_count(1)
    assert (len(loads), "q=bicycles" in page.url) == (1, True)

    page.get_by_role("link", name="Sources").click()
    page.get_by_role("link", name="chat-2026-10-04").click()
    expect(page.locator("#results")).to_contain_text("Любит зелёный чай")

    page.get_by_role("link", name="Sweeps").click()
    expect(page.locator("#results")).to_contain_text("Away this week")
    with agent.transaction() as other:
        other.execute("LOCK store IN EXCLUSIVE MODE")  # keeps the sweep running until its progress is seen
        page.get_by_role("button", name="Sweep now").click()
        expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.locator("#results")).to_contain_text("Nothing has expired")
    assert agent.get("u-1.notes", "old") is None


def test_compliance_exports_and_erases_and_an_auditor_checks(shop, agent, browse_as):
    page = browse_as("compliance")
    page.goto("/people/u-1/")
    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("button", name="JSON").click()
    assert len(json.loads(download.value.path().read_text())["memories"]) == 3
    page.get_by_role("link", name="Erase…").click()
    for typed, said in (("u-10", "not this person's id"), ("u-1", "found nothing of this person left")):
        page.get_by_label("type the id").fill(typed)
        page.get_by_role("button", name="Erase permanently").click()
        expect(page.locator("main")).to_contain_text(said)
    assert (agent.addresses(), agent.threads()) == ({("u-10.facts", "k")}, set())

    page = browse_as("auditor")
    page.get_by_label("Person's id").fill("u-1")
    expect(page.locator("#results")).not_to_contain_text("Signed in")
    expect(page.locator("#results")).to_contain_text("Erased a person's data")
    page.get_by_role("button", name="Verify the chain").click()
    expect(page.locator("dialog")).to_contain_text("intact")


def test_an_admin_attaches_an_unknown_store(agent, browse_as, worker):
    for person in ("101", "102", "103"):
        agent.put(f"memories.{person}", "k", {"content": "Tea"})
    agent.put("scratch.zz", "k", "x")
    page = browse_as("admin")
    expect(page.locator("#preview")).to_contain_text("3 people")
    page.get_by_role("button", name="Add a layout").click()
    page.keyboard.type("scratch.{person}")
    expect(page.locator("#preview")).to_contain_text("4 people")
    page.get_by_label("Remove this layout").last.click()
    expect(page.locator("#preview")).to_contain_text("3 people")
    page.get_by_role("button", name="Confirm the layouts").click()
    expect(page.locator(".tile", has_text="People")).to_contain_text("3")


def test_a_request_from_the_customers_phone_to_its_receipt(shop, agent, browse_as, worker):
    agent.put("u-10.facts", "friend", "Shares parcels with petr@example.com")
    configure(LAYOUTS + "[privacy]\ncustomer_page = true\nsecond_approver = true")
    page = browse_as("support")
    page.goto("/people/u-1/")
    page.get_by_text("Actions", exact=True).click()
    page.get_by_role("button", name="Make a link for the customer").click()
    link = page.locator("dialog pre").inner_text()
    page.context.clear_cookies()
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(link)
    page.get_by_text("Nut allergy").click()
    page.get_by_role("button", name="Forget permanently").click()
    expect(page.locator("main")).not_to_contain_text("Nut allergy")
    page.get_by_text("Erase everything").click()
    page.get_by_role("button", name="Ask for erasure").click()
    expect(page.locator("main")).to_contain_text("We have your request")

    for role, button in (("compliance", "Ask for a second approval"), ("admin", "Erase permanently")):
        page = browse_as(role)
        page.goto("/requests/")
        page.get_by_role("link", name="Erasure #1").click()
        page.get_by_role("link", name="Preview and erase…").click()
        page.get_by_label("Decision").select_option("Redact")
        page.get_by_label("type the id").fill("u-1")
        with page.expect_navigation():
            page.get_by_role("button", name=button).click()
    expect(page.locator("main")).to_contain_text("found nothing of this person left")
    assert agent.get("u-10.facts", "friend") == {"text": "Shares parcels with [erased]"}

    page.goto("/erase/list/")
    page.get_by_label("Paste ids").fill("u-10\nnobody")
    page.get_by_role("button", name="Preview").click()
    page.get_by_label("type the number").fill("1")
    page.get_by_role("button", name="Erase permanently").click()
    expect(page.locator("main")).to_contain_text("somebody other than the proposer")
    other = browse_as("compliance")
    other.goto(page.url)
    other.get_by_role("button", name="Approve and erase permanently").click()
    expect(other.locator("main")).to_contain_text("Finished. Closed: 1")
    assert agent.addresses() == set()
