"""What our commands share. Results go to standard output and progress to standard error."""

import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from memoryadmin.errors import InvalidInput
from memoryadmin.rules import text_files
from memoryadmin.services import install, side_by_side

MAX_PROCESSES = 32


class Command(BaseCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color"),
    }
    needs_our_schema = True

    def execute(self, *args: Any, **options: Any) -> str | None:
        if self.needs_our_schema:
            install.require_ready()
        return super().execute(*args, **options)

    def say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()

    def progress(self, text: str) -> None:
        self.stderr.write(text, style_func=str)


def read_file(name: str, *, limit: int) -> bytes:
    """`-` is standard input."""
    try:
        with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InvalidInput(f"Cannot read {name}: {error.strerror}.") from None
    if len(data) > limit:
        raise InvalidInput(f"{name} is too large: the limit is {limit // 1024:,} KB.")
    return data


def read_text(name: str, *, limit: int) -> str:
    return text_files.decode(read_file(name, limit=limit))


def printable(text: str) -> str:
    """Stored text must not be able to steer the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def add_processes_argument(parser: ArgumentParser) -> None:
    usual, allowed = side_by_side.usual_processes(), range(1, MAX_PROCESSES + 1)
    parser.add_argument("--processes", type=int, choices=allowed, default=usual, metavar="N", help="for a large store")
