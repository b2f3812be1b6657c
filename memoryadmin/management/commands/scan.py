import sys
from argparse import ArgumentParser
from typing import Any

from django.utils import timezone

from memoryadmin.management import base
from memoryadmin.services import review, scan
from memoryadmin.services.access import COMMAND_LINE


class Command(base.Command):
    help = "Run the detectors over what has changed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--all", action="store_true", help="also over what has not")
        base.add_processes_argument(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        scanned = scan.scan_now(COMMAND_LINE, self._show, everything=options["all"], processes=options["processes"])
        counts = review.counts(COMMAND_LINE, now=timezone.now())
        self.say(
            f"Scanned {scanned.memories:,} memories. Open findings: {counts[review.OPEN]:,}, "
            f"and {counts[review.AGE]:,} facts that are merely old."
        )
        if scanned.judge_failed:
            self.progress("The judge did not answer, so only the built-in rules ran. Check MEMORYADMIN_JUDGE.")
            sys.exit(1)

    def _show(self, scanned: scan.Scanned) -> None:
        self.progress(f"Compared the facts of {scanned.people:,} people, and read {scanned.memories:,} memories")
