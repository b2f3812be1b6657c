import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from memoryadmin.management import base
from memoryadmin.models import Outcome
from memoryadmin.services import ledger, replay
from memoryadmin.services.access import COMMAND_LINE


class Command(base.Command):
    help = "Save the list of erasures, or apply it again after a restore."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["export", "replay"])
        parser.add_argument("file", metavar="FILE")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["action"] == "export":
            self.say(f"The ledger holds {ledger.export(COMMAND_LINE, Path(options['file'])):,} entries.")
            return
        text = base.read_text(options["file"], limit=ledger.MAX_BYTES)
        result = replay.replay(COMMAND_LINE, text, lambda erased: self.progress(f"Erased {erased:,} people again"))
        again = (
            f"{len(result.erased):,} people, {result.conversations:,} unassigned conversations, {result.facts:,} facts"
        )
        self.say(f"Entries: {result.entries:,}. Erased again: {again}.")
        for person, names in result.flagged.items():
            for name in names:
                self.say(base.printable(f"Flagged: {person}: {name} is older than the erasure but was updated since."))
        for person in result.on_hold:
            self.say(base.printable(f"Not erased: {person} is under a legal hold."))
        for request in (request for request in result.erased if request.outcome == Outcome.INCOMPLETE):
            self.say(f"Incomplete: see /requests/{request.pk}/.")
        if not result.complete:
            sys.exit(1)
