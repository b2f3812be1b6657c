import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from memoryadmin.errors import InvalidInput
from memoryadmin.management import base
from memoryadmin.models import Role
from memoryadmin.services import accounts
from memoryadmin.services.access import COMMAND_LINE


class Command(base.Command):
    help = "Add an account."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("--role", required=True, nargs="+", action="extend", choices=Role.values)
        parser.add_argument(
            "--namespace", action="append", default=[], help="limit it to this namespace; may be repeated"
        )
        parser.add_argument("--password-stdin", action="store_true", help="read the password from standard input")

    def handle(self, *args: Any, **options: Any) -> None:
        password = sys.stdin.readline().rstrip("\r\n") if options["password_stdin"] else _ask()
        account = accounts.add(
            COMMAND_LINE,
            name=options["name"],
            roles=options["role"],
            password=password,
            namespaces=options["namespace"],
        )
        limit = f", limited to {', '.join(account.namespaces)}" if account.namespaces else ""
        self.say(f"Added {account.username}: {', '.join(account.roles)}{limit}.")


def _ask() -> str:
    if not sys.stdin.isatty():
        raise InvalidInput("There is no terminal to ask for a password. Use --password-stdin.")
    password = getpass("Password: ")
    if password != getpass("Again: "):
        raise InvalidInput("The two passwords differ.")
    return password
