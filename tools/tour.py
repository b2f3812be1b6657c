"""Checks every page and dialog of a running demo, wide and narrow, light and dark, in both languages.

    MEMORYADMIN_HOME=HOME python -m tools.tour URL FOLDER [NAME…]

It adds awkward data to the demo, so give that a home of its own. It prints what overflows and what axe finds, and
leaves screenshots and contact sheets in FOLDER. Names, as printed, limit the checks to those pages.
"""

import argparse
import os
import shutil
import sys
from pathlib import Path

import django
from playwright.sync_api import Browser, Page, sync_playwright

# For each width: pictures in a row, and pictures on a sheet.
SHEETS = {390: (7, 14), 1440: (3, 12)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url")
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    os.environ["DJANGO_SETTINGS_MODULE"] = "memoryadmin.settings"
    django.setup()
    from memoryadmin import environment

    starts = _prepare()
    options.folder.mkdir(parents=True, exist_ok=True)
    with sync_playwright() as playwright:
        path = os.environ.get("CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])
        page = browser.new_page(base_url=options.url)
        page.goto("/")
        page.get_by_label("Account name").fill("admin")
        page.get_by_label("Password").fill(environment.secret("demo-admin.password", length=9))
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("search").wait_for()
        faults = _check(page, starts, options)
        _make_sheets(browser, options.folder)
    return 1 if faults else 0


def _prepare() -> list[str]:
    from django.conf import settings

    from memoryadmin import environment, private_postgres
    from tests.support import awkward
    from tests.support.agent import Agent

    if not settings.PRIVATE_DATABASE:
        sys.exit(f"This writes sample data, so it runs only on a demo. Unset {environment.DATABASE_URL}.")
    with Agent(private_postgres.connection_url(environment.home())) as agent:
        return [*awkward.write(agent, under="customers."), "/", "/nowhere/"]


def _check(page: Page, starts: list[str], options: argparse.Namespace) -> int:
    from tests.support import tour

    faults = 0
    stops = []
    for stop in tour.walk(page, starts):
        stop.show(page)
        stops += [stop] if stop.name in (options.names or [stop.name]) else []
    for look in tour.LOOKS:
        look.put_on(page, options.url)
        page.goto("/accounts/me/")
        for stop in stops:
            stop.show(page)
            # Axe is slow, and the first two looks have both widths and both themes.
            for fault in tour.overflows(page) + (tour.violations(page) if look in tour.LOOKS[:2] else []):
                faults += 1
                print(f"{stop.name} {look}: {fault}", flush=True)
            page.screenshot(path=options.folder / f"{look}-{stop.name}.jpg")
    print(f"{len(stops)} pages and dialogs in {len(tour.LOOKS)} looks: {faults} faults")
    return faults


def _make_sheets(browser: Browser, folder: Path) -> None:
    from tests.support import tour

    page, sheet = browser.new_page(viewport={"width": 2000, "height": 600}), folder.resolve() / "sheet.html"
    for look in tour.LOOKS:
        columns, size = SHEETS[look.width]
        names = sorted(path.name for path in folder.glob(f"{look}-*.jpg"))
        for first in range(0, len(names), size):
            cells = "".join(f'<div>{name}<img src="{name}" width="100%"></div>' for name in names[first : first + size])
            sheet.write_text(f'<body style="display: grid; gap: 6px; grid: auto / repeat({columns}, 1fr)">{cells}')
            page.goto(sheet.as_uri())
            page.screenshot(path=folder / f"sheet-{look}-{first // size + 1}.png", full_page=True)
    sheet.unlink(missing_ok=True)


if __name__ == "__main__":
    sys.exit(main())
