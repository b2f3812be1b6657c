import sys
from argparse import ArgumentParser
from typing import Any

from memoryadmin.management import base
from memoryadmin.services import capture
from memoryadmin.services.access import COMMAND_LINE


class Command(base.Command):
    help = "Install or remove the trigger that records the agents' own writes."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["on", "off", "status"], type=str.lower)

    def handle(self, *args: Any, **options: Any) -> None:
        if options["action"] == "on":
            capture.switch_on(COMMAND_LINE)
        elif options["action"] == "off" and (held := capture.switch_off(COMMAND_LINE)):
            self.progress(f"A legal hold keeps {held:,} captured writes until it is released.")
        status = capture.status()
        if status.on and not status.working:
            self.say("Capture is broken: its trigger or its inbox is missing, disabled or outdated. Run `capture on`.")
        else:
            self.say("Capture is on." if status.on else "Capture is off.")
        if status.missed_at:
            self.say(
                f"There is a gap: {status.missed:,} writes were not recorded, the last by {status.missed_at:%F %T %Z}."
            )
        if status.on and not status.working:
            sys.exit(1)
