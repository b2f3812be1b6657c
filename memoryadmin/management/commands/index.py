from argparse import ArgumentParser
from typing import Any

from memoryadmin.management import base
from memoryadmin.services import indexes
from memoryadmin.services.access import COMMAND_LINE


class Command(base.Command):
    help = "Build or drop the optional indexes on the agents' tables."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["on", "off", "status"], type=str.lower)

    def handle(self, *args: Any, **options: Any) -> None:
        if options["action"] != "status":
            indexes.switch(COMMAND_LINE, on=options["action"] == "on")
        for index, state in indexes.status(COMMAND_LINE).items():
            words = (
                "off" if not state else f"on, {state[1] / 1e6:,.1f} MB" if state[0] else "unfinished; run `index on`"
            )
            self.say(f"{index.name} on {index.table.title}: {words}")
