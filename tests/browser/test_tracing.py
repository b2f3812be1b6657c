"""From a complaint to a fix, in Chromium."""

from playwright.sync_api import expect

from tests.support import graphs
from tests.support.staff import configure


def test_support_traces_a_bad_answer_to_its_message_and_fixes_it(agent, browse_as):
    agent.put("u-1.profile", "p", {"name": "Анна Петрова", "email": "anna@example.com"})
    call = {"name": "save_memory", "args": {"text": "Не ест орехи"}, "id": "1"}
    said = [("user", "Моя сестра не ест орехи"), {"role": "ai", "content": "", "tool_calls": [call]}]
    agent.graph.invoke({"messages": said}, {"configurable": graphs.thread()["configurable"] | {"user_id": "u-1"}})
    agent.put("u-1.facts", "k", "Не ест орехи")
    configure()
    page = browse_as("support")
    page.get_by_role("searchbox").fill("anna@example.com")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Анна Петрова").first.click()
    page.get_by_role("link", name="What the agent is given").click()
    page.locator("#given tr", has_text="Не ест орехи").get_by_text("Where from?").click()
    expect(page.locator("dialog")).to_contain_text("Моя сестра не ест орехи")
    page.get_by_role("link", name="Correct the fact").click()
    page.locator("dialog").get_by_label("Text").fill("Её сестра не ест орехи")
    page.locator("dialog").get_by_label("Why").fill("The agent got it wrong")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#given")).to_contain_text("Её сестра")
    page.locator(".toast").get_by_text("Show").click()
    page.locator("dialog .notice a").click()
    page.get_by_role("link", name="Delete…").click()
    page.locator("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No conversations")).to_be_visible()
    assert (agent.get("u-1.facts", "k"), agent.threads()) == ({"text": "Её сестра не ест орехи"}, set())
