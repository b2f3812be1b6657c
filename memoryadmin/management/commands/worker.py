from argparse import SUPPRESS, ArgumentParser
from typing import Any

from memoryadmin import processes
from memoryadmin.jobs import worker
from memoryadmin.management import base


class Command(base.Command):
    help = "Run a background worker alone."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--supervised", action="store_true", help=SUPPRESS)

    def handle(self, *args: Any, **options: Any) -> None:
        if options["supervised"]:
            processes.stop_with_supervisor()
        worker.run()
