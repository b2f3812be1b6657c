import sys
from argparse import ArgumentParser
from typing import Any

from memoryadmin.management import base
from memoryadmin.rules import signing
from memoryadmin.services import receipts


class Command(base.Command):
    help = "Check a receipt's signature. Needs no database."
    needs_our_schema = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE")
        parser.add_argument("--public-key", metavar="PEM", help="default: the key in the state folder")

    def handle(self, *args: Any, **options: Any) -> None:
        key = signing.from_pem(base.read_text(options["public_key"], limit=4096)) if options["public_key"] else None
        receipt, genuine = receipts.verify(base.read_text(options["file"], limit=receipts.MAX_BYTES), key)
        if not genuine:
            self.say("The signature is wrong: the receipt was altered, or signed with another key.")
            sys.exit(1)
        self.say(
            f"The receipt is genuine. Request {receipt['request']}, {receipt['recounted_at']}: {receipt['outcome']}."
        )
