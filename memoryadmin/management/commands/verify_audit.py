import sys
from argparse import ArgumentParser
from typing import Any

from memoryadmin.management import base
from memoryadmin.services import audit
from memoryadmin.services.access import COMMAND_LINE


class Command(base.Command):
    help = "Check the audit log's hash chain."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--head", default="", help="a head printed earlier, which the log must still hold")

    def handle(self, *args: Any, **options: Any) -> None:
        result = audit.verify(COMMAND_LINE, earlier_head=options["head"])
        if result.problem:
            self.say(f"The audit log is broken. {result.problem}")
            sys.exit(1)
        self.say(f"The audit log is intact: {result.entries:,} entries.\nHead: {result.head}")
