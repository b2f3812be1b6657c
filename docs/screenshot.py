"""Remakes the README's pictures from a fresh demo."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from memoryadmin.demo import SHOWCASE
from tests.support.processes import serving

IMAGES = Path(__file__).parent / "images"


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        serving("demo", home=home, database_url=None) as server,
        sync_playwright() as playwright,
    ):
        path = os.environ.get("CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking", "--disable-lcd-text"]
        )
        page = browser.new_page(base_url=server.url, viewport={"width": 1280, "height": 800})
        page.goto(f"/people/{SHOWCASE[0]}/")
        page.get_by_label("Account name").fill("admin")
        page.get_by_label("Password").fill(re.findall(r"^  admin +(\S+)", server.output, re.MULTILINE)[0])
        page.get_by_role("button", name="Sign in").click()
        _make_some_history(page)
        _take_all(page)


def _take_all(page: Page) -> None:
    _take(page, f"/people/{SHOWCASE[0]}/", "person")
    _take(page, "/review/", "review")
    _take(page, f"/erase/?person={SHOWCASE[0]}", "erasure")
    page.emulate_media(color_scheme="dark")
    page.context.add_cookies([{"name": "django_language", "value": "ru", "url": page.url.partition("/erase/")[0]}])
    _take(page, f"/people/{SHOWCASE[1]}/", "person-ru-dark")


def _take(page: Page, address: str, name: str) -> None:
    page.goto(address)
    page.mouse.move(0, 0)
    page.screenshot(path=IMAGES / f"{name}.png")


def _make_some_history(page: Page) -> None:
    fact = page.locator(".fact", has_text="Drinks coffee black")
    fact.get_by_label("More actions").click()
    fact.get_by_text("Delete", exact=True).click()
    page.get_by_label("Why").fill("She takes oat milk now")
    with page.expect_navigation():
        page.locator("dialog").get_by_role("button", name="Delete").click()


if __name__ == "__main__":
    main()
