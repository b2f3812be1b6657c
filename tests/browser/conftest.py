import os
import shutil
import subprocess
import sys

import pytest
from django.core.signals import got_request_exception
from django.test.testcases import LiveServerThread
from playwright.sync_api import expect, sync_playwright

from memoryadmin.models import Account
from tests.support.processes import CHECKOUT, environment

PASSWORD = "right horse battery"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def chromium():
    with sync_playwright() as playwright:
        path = os.environ.get("CHROMIUM") or shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="package")
def site():
    """The address of a server in this process. Each request connects anew, so it follows each test's database."""
    thread = LiveServerThread("127.0.0.1", static_handler=lambda application: application)
    thread.daemon = True
    thread.start()
    thread.is_ready.wait()
    assert not thread.error
    yield f"http://127.0.0.1:{thread.port}"
    thread.terminate()


@pytest.fixture
def worker(agent, tmp_path):
    with (tmp_path / "worker.log").open("w+") as log:
        line = [sys.executable, CHECKOUT / "manage.py", "worker"]
        with subprocess.Popen(line, env=environment(), stdout=log, stderr=log) as process:
            yield
            process.kill()
        log.seek(0)
        assert "Error" not in log.read()


@pytest.fixture
def complaints():
    """Any script error, CSP violation or exception in a view fails the test."""
    found = []

    def note(**signal):
        found.append(repr(sys.exception()))

    got_request_exception.connect(note)
    yield found
    got_request_exception.disconnect(note)
    assert found == []


@pytest.fixture
def browse_as(agent, chromium, site, complaints):
    contexts = []

    def browse_as(role):
        if not Account.objects.filter(username=role).exists():
            Account.objects.create_user(role, password=PASSWORD, roles=[role])
        contexts.append(chromium.new_context(base_url=site, viewport={"width": 1440, "height": 900}))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("console", lambda message: "Content Security" in message.text and complaints.append(message.text))
        page.goto("/")
        page.get_by_label("Account name").fill(role)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("navigation").wait_for()
        return page

    yield browse_as
    for context in contexts:
        context.close()
