"""Dismissing a whole tab of the review queue, while somebody else makes changes."""

from concurrent.futures import ThreadPoolExecutor, wait

from benchmarks.scale import measuring
from benchmarks.scale.measuring import Bench, apart, duration, say
from memoryadmin.services import review, triage
from memoryadmin.services.access import COMMAND_LINE
from memoryadmin.services.attachment import write_lock

PAUSE_SECONDS = 0.2


def dismiss_all(bench: Bench) -> None:
    waits = []
    with ThreadPoolExecutor(1) as pool:
        dismissing = pool.submit(apart, triage.dismiss, COMMAND_LINE, review.Filters(review.AGE))
        while wait([dismissing], PAUSE_SECONDS).not_done:
            waits.append(measuring.timed(_take_a_turn))
    ran = dismissing.result()
    assert ran.result, "There are no old facts. Run `full_scan` first, in a new --home."
    say(f"Dismissing {ran.result:,} old facts", duration(ran.seconds))
    say("The longest wait of another change meanwhile", duration(max(waits)))
    measuring.memory("dismissing them", ran.megabytes)


def _take_a_turn() -> None:
    with write_lock():
        pass
