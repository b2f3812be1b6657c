"""Every page and dialog once, under axe and the check for overflow. `tools/tour.py` tries all the combinations."""

from itertools import cycle

from tests.support import awkward, tour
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
