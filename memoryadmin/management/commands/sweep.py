import json
import sys
from argparse import ArgumentParser
from typing import Any

from memoryadmin.management import base
from memoryadmin.models import Sweep
from memoryadmin.services import sweep, upkeep
from memoryadmin.services.access import COMMAND_LINE


class Command(base.Command):
    help = "Delete expired memories, and do the chores that a worker would."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--dry-run", action="store_true", help="count them and delete nothing")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        preview = sweep.preview(COMMAND_LINE)
        if not preview.supported:
            self.progress("This store's tables predate expiry, so nothing in it expires.")
        if options["dry_run"]:
            result = {"dry_run": True, "expired": preview.expired, "deleted": 0, "left": preview.expired}
            self.say(json.dumps(result) if options["json"] else f"Would delete {preview.expired:,} expired memories.")
            return
        upkeep.privacy_chores()
        run = sweep.run(sweep.start(COMMAND_LINE).pk, self._show)
        result = {"dry_run": False, "expired": run.expected, "deleted": run.deleted, "left": run.left}
        self.say(json.dumps(result) if options["json"] else f"Deleted {run.deleted:,} expired memories.")
        if run.state != Sweep.State.DONE:
            self.progress(run.error or f"{run.left:,} were in use by an agent. Run the sweep again.")
            sys.exit(1)

    def _show(self, run: Sweep) -> None:
        if run.deleted:
            self.progress(f"Deleted {run.deleted:,} of {run.expected:,}")
