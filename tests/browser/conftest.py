import os
import shutil
from functools import cache

import pytest
from django.contrib.auth.hashers import make_password
from playwright.sync_api import expect, sync_playwright

from memoryadmin.models import Account
from tests.support.processes import serving

PASSWORD = "right horse battery"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]

expect.set_options(timeout=20_000)


@cache
def hashed_password():
    return make_password(PASSWORD, hasher="pbkdf2_sha256")


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        path = os.environ.get("CHROMIUM") or shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def browse_as(agent, chromium):
    """Signs in to a real `serve`. Any script error or CSP violation fails the test."""
    complaints, contexts = [], []

    def browse_as(role):
        if not Account.objects.filter(username=role).exists():
            account = Account(username=role, roles=[role])
            account.password = hashed_password()
            account.save()
        contexts.append(chromium.new_context(base_url=server.url, viewport={"width": 1440, "height": 900}))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("console", lambda message: "Content Security" in message.text and complaints.append(message.text))
        page.goto("/")
        page.get_by_label("Account name").fill(role)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("navigation").wait_for()
        return page

    with serving("serve") as server:
        yield browse_as
        for context in contexts:
            context.close()
        assert "Error" not in server.output
    assert complaints == []
