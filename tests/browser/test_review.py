"""The review queue, worked in Chromium."""

from playwright.sync_api import expect

from memoryadmin.models import Finding
from memoryadmin.services import background, scan, triage
from tests.support.processes import eventually
from tests.support.queue import CARD, DISCOUNT
from tests.support.staff import ADMIN, LAYOUTS, configure


def test_an_operator_empties_the_queue_by_keyboard(agent, browse_as):
    texts = [f"Карта {CARD}", DISCOUNT, "Живёт в Самаре", "Переехала в Казань", "Сегодня болит голова"]
    for key, text in zip("abcde", texts, strict=True):
        agent.put("u.facts", key, text)
    configure()
    scan.scan_now(ADMIN)
    page = browse_as("operator")
    page.goto("/review/")
    page.keyboard.press("j")
    for key, left in (("r", 3), ("q", 2), ("u", 1)):
        expect(page.locator(".finding:focus")).to_have_count(1)
        page.keyboard.press(key)
        expect(page.locator("dialog form")).to_be_visible()
        with page.expect_navigation():
            page.keyboard.press("Enter")
        expect(page.locator(".finding")).to_have_count(left)
    expect(page.locator(".finding:focus")).to_have_count(1)
    page.keyboard.press("d")
    expect(page.get_by_text("Nothing here")).to_be_visible()
    assert sorted(item.value["text"] for item in agent.store.search(("u",))) == ["Карта [redacted]", *texts[3:]]


def test_a_decision_about_many_goes_on_by_itself_and_shows_its_progress(agent, browse_as, monkeypatch):
    monkeypatch.setattr(triage, "PART", 25)
    for number in range(60):
        agent.put(f"u{number}.facts", "k", DISCOUNT)
    configure()
    scan.scan_now(ADMIN)
    page = browse_as("operator")
    page.goto("/review/")
    page.get_by_label("All 60 that match").check()
    page.locator("#ticked").get_by_role("button", name="Assign").click()
    held = []
    page.route(
        "**/decide/", lambda route: held.append(route) if "done=50" in route.request.post_data else route.fallback()
    )
    page.locator("dialog").get_by_role("button", name="Assign").click()
    expect(page.locator("dialog")).to_contain_text("Done: 50 of 60")
    assert Finding.objects.filter(assignee="").count() == 10
    eventually(lambda: page.evaluate("1") and held)
    held[0].fallback()
    expect(page.get_by_text("60 findings are reassigned.")).to_be_visible()
    assert not Finding.objects.filter(assignee="").exists()


def test_the_worker_scans_applies_a_policy_and_finishes_a_large_bulk_action(agent, browse_as, worker):
    configure(
        LAYOUTS + '[[policies]]\nname = "P"\napplies_to = "finding"\nrule = "secret"\naction = "redact"\nenabled = true'
    )
    agent.put("u.facts", "card", f"Card {CARD}")
    for number in range(110):
        agent.put(f"u{number}.facts", "k", DISCOUNT)
    background.request(background.SYNC)
    eventually(lambda: agent.get("u.facts", "card") == {"text": "Card [redacted]"} and Finding.objects.count() == 110)
    page = browse_as("operator")
    page.goto("/review/")
    page.get_by_label("All 110 that match").check()
    page.get_by_text("Act on the facts").click()
    page.locator("#ticked").get_by_role("button", name="Quarantine").click()
    page.locator("dialog").get_by_label("Why").fill("Spam")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Go ahead").click()
    expect(page.get_by_text("Done: 110 of 110")).to_be_visible()
    assert agent.addresses() == {("u.facts", "card")}
