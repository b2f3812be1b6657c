from argparse import ArgumentParser
from typing import Any

from memoryadmin.management import base
from memoryadmin.services import customer
from memoryadmin.services.access import COMMAND_LINE
from memoryadmin.web import links


class Command(base.Command):
    help = "Print a short-lived link to a customer's own page, or revoke their links."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("person", metavar="PERSON")
        parser.add_argument("--revoke", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["revoke"]:
            self.say(f"Revoked: {customer.revoke(COMMAND_LINE, options['person'])}.")
        else:
            self.say(links.customer_page(customer.issue(COMMAND_LINE, options["person"])))
