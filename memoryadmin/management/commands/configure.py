from argparse import ArgumentParser
from typing import Any

from memoryadmin.management import base
from memoryadmin.rules import config
from memoryadmin.services import configure
from memoryadmin.services.access import COMMAND_LINE


class Command(base.Command):
    help = "Validate and store the configuration, or print it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        choice = parser.add_mutually_exclusive_group(required=True)
        choice.add_argument("file", nargs="?", metavar="FILE", help="TOML; - reads standard input")
        choice.add_argument("--show", action="store_true", help="print the configuration in force")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["show"]:
            if (current := configure.current(COMMAND_LINE)) is None:
                self.progress("Nothing is configured yet. These are the defaults.")
            self.say(config.to_toml(current or config.Config()))
            return
        new = config.from_toml(base.read_text(options["file"], limit=4 * config.MAX_CHARACTERS))
        configure.save(COMMAND_LINE, new)
        self.say(f"Saved the configuration. Layouts: {len(new.layouts)}.")
