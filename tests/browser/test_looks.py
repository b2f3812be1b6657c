"""Every page and dialog once, under axe and the check for overflow. `tools/tour.py` tries all the combinations."""

from itertools import cycle

from tests.support import awkward, tour
from tests.support.sign_in import PASSWORD, code
from tests.support.staff import LAYOUTS, configure


def test_every_page_and_dialog_fits_and_passes_axe(agent, browse_as, site):
    configure(LAYOUTS + "[privacy]\ncustomer_page = true")
    starts = [*awkward.write(agent), "/", "/nowhere/"]
    page = browse_as("admin")
    faults = {}
    for stop, look in zip(tour.walk(page, starts), cycle(tour.LOOKS)):
        look.put_on(page, site)
        stop.show(page)
        faults[stop.name] = [f"{look}: {fault}" for fault in tour.overflows(page) + tour.violations(page)]
    assert {name: found for name, found in faults.items() if found} == {}
    assert {"receipt", "customer", "review_pair-supersede", "memory_edit", "mfa_activate_totp", "conversation"} <= set(
        faults
    )

    page.goto("/accounts/me/")
    page.evaluate("""document.querySelector("main").innerHTML = '<input size=900><svg width=9000></svg>'""")
    assert tour.overflows(page)
    assert tour.violations(page)


def test_the_pages_on_the_way_in_fit_and_pass_axe(browse_as):
    page, faults = browse_as("admin"), {}

    def check(name):
        for width, theme in ((390, "dark"), (1440, "light")):
            page.set_viewport_size({"width": width, "height": 844})
            page.emulate_media(color_scheme=theme)
            faults[name, width] = tour.overflows(page) + tour.violations(page)

    page.goto("/settings/accounts/invite/")
    page.get_by_label("Account name").fill("sam")
    page.get_by_role("checkbox").first.check()
    page.get_by_role("button", name="Make the invitation").click()
    link = page.locator("pre").inner_text()
    check("link")
    page.goto("/accounts/second-factor/")
    page.get_by_label("Code", exact=True).fill(code(page.locator("#secret").inner_text()))
    page.get_by_role("button", name="Switch it on").click()
    page.locator("pre").wait_for()
    check("codes")
    for name, address in (("new codes", "/accounts/codes/new/"), ("remove", "/accounts/second-factor/remove/")):
        page.goto(address)
        check(name)
    page.context.clear_cookies()
    page.goto(link)
    check("invitation")
    page.goto("/")
    check("sign-in")
    page.get_by_label("Account name").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_label("Code", exact=True).wait_for()
    check("second factor")
    assert {name: found for name, found in faults.items() if found} == {}


def test_the_api_reference_passes_axe(browse_as):
    page = browse_as("admin")
    page.goto("/api/v1/docs")
    page.get_by_text("Find people").wait_for()
    assert tour.violations(page) == []
    page.get_by_text("Find people").click()
    page.get_by_role("button", name="Try it out").wait_for()
    assert tour.violations(page) == []
