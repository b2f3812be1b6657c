"""Whatever goes wrong with a request, the typing stays and a message says what to do."""

from unittest import mock

from django.contrib.sessions.models import Session
from django.db import connection
from playwright.sync_api import expect

from memoryadmin.services import edit
from tests.support.sign_in import PASSWORD
from tests.support.staff import configure


def time_out(*arguments, **options):
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(5)")


def test_typing_outlasts_every_failure(agent, browse_as, complaints):
    agent.put("u.facts", "k", "Tea")
    configure()
    page = browse_as("support")
    page.goto("/people/u/")
    page.get_by_role("link", name="Edit", exact=True).click()
    dialog = page.locator("dialog")
    save = dialog.get_by_role("button", name="Save")
    dialog.get_by_label("Text").fill("Typed with care")
    dialog.get_by_label("Why").fill("He phoned")

    def fails(saying, focused=save):
        save.click()
        expect(dialog.get_by_role("alert").last).to_contain_text(saying)
        expect(dialog.get_by_label("Text")).to_have_value("Typed with care")
        expect(focused).to_be_focused()

    with mock.patch.object(edit, "change_fact", side_effect=ZeroDivisionError):
        fails("a fault of ours")
    assert complaints.pop() == "ZeroDivisionError()"
    page.route("**/memory/edit/*", lambda route: route.abort())
    fails("did not answer")
    page.unroute_all()
    with mock.patch.object(edit, "change_fact", time_out):
        fails("took too long", focused=dialog.get_by_label("Text"))
    page.route("**/memory/edit/*", lambda route: route.fulfill(status=503, content_type="text/html", body="<h1>Proxy"))
    fails("did not answer")
    page.unroute_all()

    held = []
    page.route("**/memory/edit/*", lambda route: held.append(route))
    page.evaluate("addEventListener('htmx:configRequest', ({detail}) => detail.timeout /= 1000, {once: true})")
    fails("may still finish")
    for route in held:
        route.abort()
    page.unroute_all()

    page.context.clear_cookies(name="csrftoken")
    fails("had expired")
    Session.objects.all().delete()
    fails("signed out")
    with page.context.expect_page() as opened:
        dialog.get_by_role("link", name="Sign in again").click()
    opened.value.get_by_label("Account name").fill("support")
    opened.value.get_by_label("Password").fill(PASSWORD)
    opened.value.get_by_role("button", name="Sign in").click()
    opened.value.get_by_role("search").wait_for()
    with page.expect_navigation():
        save.click()
    assert agent.get("u.facts", "k") == {"text": "Typed with care"}


def test_the_keyboard_keeps_its_place_through_menus_dialogs_and_reloads(agent, browse_as):
    agent.put("u.facts", "k", "Tea")
    configure()
    page = browse_as("support")
    page.goto("/people/u/")
    menu = page.get_by_label("More actions")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    menu.focus()
    press("Enter", "ArrowDown", "Escape")
    expect(page.locator(".menu[open]")).to_have_count(0)
    expect(menu).to_be_focused()
    press("Enter", "ArrowUp", "Enter")
    expect(page.locator("dialog :focus")).to_have_count(1)
    press("Escape")
    expect(menu).to_be_focused()
    with page.expect_navigation():
        press("Enter", "ArrowDown", "Enter")
    expect(page.locator(".fact")).to_contain_text("Confirmed just now")
    expect(menu).to_be_focused()
