from argparse import ArgumentParser
from typing import Any

from memoryadmin.management import base
from memoryadmin.services import accounts, second_factors
from memoryadmin.services.access import COMMAND_LINE


class Command(base.Command):
    help = "Shut an account out, and revoke the API tokens that it made."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")
        instead = parser.add_mutually_exclusive_group()
        instead.add_argument("--undo", action="store_true", help="let it sign in again; its tokens stay revoked")
        instead.add_argument("--second-factor", action="store_true", help="only remove its lost second factor")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["undo"]:
            self.say(f"{accounts.enable(COMMAND_LINE, options['name']).username} can sign in.")
        elif options["second_factor"]:
            account = accounts.named(COMMAND_LINE, options["name"])
            second_factors.reset(COMMAND_LINE, account.pk)
            self.say(f"The second factor of {account.username} is removed, and its sessions have ended.")
        else:
            account, revoked = accounts.disable(COMMAND_LINE, options["name"])
            self.say(f"{account.username} is disabled. API tokens revoked: {revoked}.")
