import sys
from argparse import ArgumentParser
from typing import Any

from memoryadmin.errors import SetupError
from memoryadmin.management import base
from memoryadmin.services import embeddings
from memoryadmin.services.access import COMMAND_LINE


class Command(base.Command):
    help = "Count the memories whose embeddings are missing, outdated or orphaned, or repair them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--repair", nargs="*", choices=embeddings.PROBLEMS, help="these problems, or all of them")

    def handle(self, *args: Any, **options: Any) -> None:
        repair = () if options["repair"] is None else tuple(options["repair"]) or embeddings.PROBLEMS
        embeddings.start(COMMAND_LINE, repair=repair, here=True)
        check, _examples = embeddings.latest(COMMAND_LINE)
        assert check
        if check.error:
            raise SetupError(check.error)
        names = ("checked", *(["repaired"] if repair else []), *embeddings.PROBLEMS)
        self.say(", ".join(f"{name}: {check.counts.get(name, 0):,}" for name in names).capitalize())
        if any(check.counts.get(problem) for problem in repair):
            sys.exit(1)
