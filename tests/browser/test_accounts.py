import time

from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.utils import timezone
from playwright.sync_api import expect

from memoryadmin.models import Account, Sweep
from tests.support import sign_in
from tests.support.processes import serving


def test_single_sign_on_an_invitation_and_a_second_factor(agent, chromium):
    def let_the_proof_lapse():
        for key in Session.objects.values_list("pk", flat=True):
            if "proved_at" in (session := SessionStore(key)):
                sign_in.pass_minutes(session, 11)

    def at_the_provider(page):
        provider.knows("1", "ann", "CN=Admins,DC=example", auth_time=int(time.time()))
        page.locator("input[name=sub]").fill("1")
        page.locator("input[name=sub]").press("Enter")

    complaints = []
    with (
        sign_in.provider() as provider,
        serving("serve", **provider.variables) as server,
        chromium.new_context(base_url=server.url, timezone_id="Asia/Tokyo") as context,
    ):
        # The provider's page names a stylesheet on the internet.
        context.route(lambda url: not url.startswith((server.url, provider.url)), lambda route: route.abort())
        context.on("weberror", lambda error: complaints.append(str(error.error)))
        context.on("console", lambda message: "Content Security" in message.text and complaints.append(message.text))
        page = context.new_page()
        page.goto("/settings/accounts/")
        page.get_by_role("link", name="Continue with single sign-on").click()
        at_the_provider(page)
        page.get_by_role("link", name="Invite").click()
        page.get_by_label("Account name").fill("sam")
        for role in ("Operator", "Admin"):
            page.get_by_role("checkbox", name=role).check()
        let_the_proof_lapse()
        page.get_by_role("button", name="Make the invitation").click()
        with context.expect_page() as opened:
            page.get_by_role("link", name="Sign in again").click()
        at_the_provider(opened.value)
        expect(opened.value.get_by_role("heading")).to_have_text("It is you")
        page.get_by_role("button", name="Continue").click()
        link = page.locator("dialog pre").inner_text()
        expect(page.locator("dialog")).to_contain_text("JST")
        expect(page.locator("#accounts")).to_contain_text("Link not used yet")
        assert Account.objects.get(username="sam").roles == ["operator", "admin"]

        page.goto(link)
        for field in page.locator("[type=password]").all():
            field.fill(sign_in.PASSWORD)
        page.get_by_role("button", name="Save and sign in").click()
        page.get_by_role("navigation").wait_for()
        page.goto("/settings/accounts/")
        page.get_by_role("link", name="Change the policy").click()
        page.get_by_label("Second factor").select_option("with_password")
        let_the_proof_lapse()
        page.get_by_role("button", name="Save").click()
        page.get_by_label("Password").fill(sign_in.PASSWORD)
        page.get_by_role("button", name="Continue").click()
        expect(page.get_by_role("img", name="QR code")).to_be_visible()
        page.get_by_role("textbox", name="Code").fill(sign_in.code(page.locator("#secret").inner_text()))
        page.get_by_role("button", name="Switch it on").click()
        expect(page.get_by_role("heading", name="Recovery codes")).to_be_visible()

        Sweep.objects.create(started_by="sam", started_at=timezone.now(), expected=1)
        with page.expect_request(lambda request: "hx-request" in request.headers) as poll:
            page.goto("/sweeps/")
        assert poll.value.headers["x-polling"] == "true"
        assert page.goto("/search/?q=" + "x" * 9000).status == 414
        expect(page.get_by_role("heading")).to_have_text(["The address is too long", "Слишком длинный адрес"])
        assert "Error" not in server.output
    assert complaints == []
