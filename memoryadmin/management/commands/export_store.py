import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from memoryadmin.management import base
from memoryadmin.services import export_store
from memoryadmin.services.access import COMMAND_LINE


class Command(base.Command):
    help = "Write the store, or a namespace, as JSON Lines."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", nargs="?", default="-", metavar="FILE", help="default: standard output")
        parser.add_argument("--namespace", default="", metavar="NS", help="whole labels, joined by dots")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["file"] == "-":
            export = export_store.export(COMMAND_LINE, options["namespace"])
            sys.stdout.buffer.writelines(export)
            sys.stdout.buffer.flush()
            written = export.written
        else:
            written = export_store.save(COMMAND_LINE, Path(options["file"]), options["namespace"])
        self.progress(f"Memories exported: {written:,}")
