"""Remakes the README's picture from a fresh demo."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from memoryadmin.demo import SHOWCASE
from tests.support.processes import serving

PICTURE = Path(__file__).parent / "images" / "person.png"


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        serving("demo", home=home, database_url=None) as server,
        sync_playwright() as playwright,
    ):
        path = os.environ.get("CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])
        page = browser.new_page(base_url=server.url, viewport={"width": 1440, "height": 860})
        page.goto(f"/people/{SHOWCASE[0]}/")
        page.get_by_label("Account name").fill("admin")
        page.get_by_label("Password").fill(re.findall(r"^  admin +(\S+)", server.output, re.MULTILINE)[0])
        page.get_by_role("button", name="Sign in").click()
        _make_some_history(page)
        page.reload()
        page.mouse.move(0, 0)
        page.evaluate("scrollTo(0, 0)")
        page.screenshot(path=PICTURE)


def _make_some_history(page: Page) -> None:
    fact = page.locator(".fact", has_text="Drinks coffee black")
    fact.get_by_label("More actions").click()
    fact.get_by_text("Delete", exact=True).click()
    page.get_by_label("Why").fill("She takes oat milk now")
    with page.expect_navigation():
        page.locator("dialog").get_by_role("button", name="Delete").click()


if __name__ == "__main__":
    main()
