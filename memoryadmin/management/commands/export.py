import sys
from argparse import ArgumentParser
from typing import Any

from django.utils import timezone

from memoryadmin.management import base
from memoryadmin.services import export
from memoryadmin.services.access import COMMAND_LINE
from memoryadmin.web import exports


class Command(base.Command):
    help = "Print everything that is held about a person."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("person", metavar="PERSON", nargs="+", help="one person's id, or several ids of theirs")
        parser.add_argument("--format", choices=list(exports.CONTENT_TYPES), default="json")

    def handle(self, *args: Any, **options: Any) -> None:
        copy = export.export(COMMAND_LINE, options["person"], now=timezone.now())
        self.say(exports.spelled(copy, options["format"]))
        if copy.withheld:
            self.progress(f"Left out, because they may be somebody else's: {copy.withheld} memories or conversations.")
        elif not copy.found:
            self.progress("Nothing was found under this id.")
            sys.exit(1)
