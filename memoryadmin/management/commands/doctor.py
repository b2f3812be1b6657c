import json
import sys
from argparse import ArgumentParser
from typing import Any

from memoryadmin.management import base
from memoryadmin.services import doctor
from memoryadmin.services.access import COMMAND_LINE
from memoryadmin.services.doctor import Level

EXIT_CODES = {Level.WARNING: 1, Level.PROBLEM: 2}


class Command(base.Command):
    help = "Say what is wrong with this installation, and what to do."
    needs_our_schema = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="a line of JSON for each check")

    def handle(self, *args: Any, **options: Any) -> None:
        code = 0
        for name, result in doctor.examine(COMMAND_LINE):
            code = max(code, EXIT_CODES.get(result.level, 0))
            if options["json"]:
                self.say(json.dumps({"check": name, "level": result.level, "message": result.message}))
            else:
                label = f"{result.level:<9}{name:<15}"
                self.say(label + f"\n{' ' * len(label)}".join(map(base.printable, result.message.splitlines())))
        if code:
            sys.exit(code)
