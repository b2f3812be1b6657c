from argparse import ArgumentParser
from typing import Any

from memoryadmin.management import base
from memoryadmin.services import sync


class Command(base.Command):
    help = "Bring the catalog up to date now."

    def add_arguments(self, parser: ArgumentParser) -> None:
        base.add_processes_argument(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        synced = sync.sync(
            progress=lambda indexed: self.progress(f"Indexed {indexed:,}"), processes=options["processes"]
        )
        self.say(f"The catalog is up to date: {synced.indexed:,} indexed, {synced.removed:,} removed.")
