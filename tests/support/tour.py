"""A walk through one of each kind of page and dialog, found by following links, with checks of how each looks."""

from collections import deque
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

from axe_playwright_python.sync_playwright import Axe
from django.conf import settings
from django.urls import Resolver404, resolve

# Downloads, what leaves the site or its session, and the API's reference, which has its own test.
NOT_PAGES = {
    "audit_export",
    "receipt_key",
    "receipt_download",
    "sso_start",
    "sso_confirm",
    "account_login",
    "openapi-view",
}
# The parameters that make a route show something else.
VARYING = ("tab", "do", "note", "propose")
AXE = Axe().axe_script
LINKS = """() => [...document.querySelectorAll("a[href^='/'], a[href^='?']")].filter(a => a instanceof HTMLElement)
    .map(a => [a.pathname + a.search, a.getAttribute("hx-target") === "#dialog"])"""
VIOLATIONS = """async () => {
    const rules = axe.getRules().map(rule => rule.ruleId).filter(id => {
        const rule = axe._audit.getRule(id);
        return rule.enabled && !rule.tags.includes("experimental") && !["minor", "moderate"].includes(rule.impact);
    });
    const options = {runOnly: rules, resultTypes: ["violations"], preload: false};
    const {violations} = await axe.run(document.querySelector("dialog[open]") ?? document, options);
    return violations.map(({id, nodes}) => `${id} (${nodes.length}): ${nodes[0].html.slice(0, 120)}`);
}"""
OVERFLOWS = """() => {
    dispatchEvent(new Event("resize"));
    const dialog = document.querySelector("dialog[open]");
    const boxes = ".card, .scroll:not(:has(.graph))";
    return [dialog ?? document.documentElement, ...(dialog ?? document).querySelectorAll(boxes)]
        .filter(box => box.scrollWidth > box.clientWidth + 1)
        .map(box => `${box.localName}.${box.className} is ${box.scrollWidth - box.clientWidth} px too narrow`);
}"""


@dataclass(frozen=True)
class Look:
    width: int
    theme: str
    language: str

    def __str__(self):
        return f"{self.width}-{self.theme}-{self.language}"

    def put_on(self, page, base_url):
        page.set_viewport_size({"width": self.width, "height": 844})
        page.emulate_media(color_scheme=self.theme)
        page.context.add_cookies([{"name": settings.LANGUAGE_COOKIE_NAME, "value": self.language, "url": base_url}])


# Every pair of a width, a theme and a language is in one of these.
LOOKS = (Look(390, "dark", "ru"), Look(1440, "light", "ru"), Look(390, "light", "en"), Look(1440, "dark", "en"))


@dataclass(frozen=True)
class Stop:
    address: str
    is_dialog: bool = False

    @property
    def name(self):
        parts = urlsplit(self.address)
        try:
            route = resolve(parts.path).url_name
        except Resolver404:
            return "not_found"
        query = parse_qs(parts.query, keep_blank_values=True)
        return "-".join([route, *(query[name][0] or name for name in VARYING if name in query)])

    def show(self, page):
        if not self.is_dialog:
            status = page.goto(self.address).status
            assert status == (404 if self.name == "not_found" else 200), (self.address, status)
            return
        if not page.evaluate("!!window.htmx"):
            page.goto("/accounts/me/")
        page.evaluate("url => (dialog.close(), htmx.ajax('GET', url, '#dialog'))", self.address)
        assert page.locator("dialog").is_visible(), self.address


def walk(page, starts):
    """Yields each stop. The caller shows it, and its links are followed from there."""
    waiting, seen = deque(map(Stop, starts)), set(NOT_PAGES)
    while waiting:
        stop = waiting.popleft()
        if stop.name in seen:
            continue
        seen.add(stop.name)
        yield stop
        found = [Stop(*link) for link in page.evaluate(LINKS)]
        waiting.extend(one for one in found if not one.is_dialog)
        waiting.extendleft(one for one in reversed(found) if one.is_dialog)


def overflows(page):
    return page.evaluate(OVERFLOWS)


def violations(page):
    """Axe's serious and critical ones. It goes in by `evaluate`, since the pages allow no inline script."""
    if not page.evaluate("!!window.axe"):
        page.evaluate(AXE)
    return page.evaluate(VIOLATIONS)
