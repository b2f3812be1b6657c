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
        pem = options["public_key"]
        given = signing.all_from_pem(base.read_text(pem, limit=receipts.MAX_BYTES)) if pem else []
        receipt, age = receipts.signed_by(base.read_text(options["file"], limit=receipts.MAX_BYTES), given)
        if age is None:
            self.say("The signature is wrong: the receipt was altered, or signed with another key.")
            sys.exit(1)
        self.say(
            f"The receipt is genuine. Request {receipt['request']}, {receipt['recounted_at']}: {receipt['outcome']}."
        )
        if age:
            self.say(f"It was signed with the key {receipt['key_id']}, which has since been retired.")
