from typing import Any

from memoryadmin.management import base
from memoryadmin.services import receipts


class Command(base.Command):
    help = "Print the public key that receipts are checked with."

    def handle(self, *args: Any, **options: Any) -> None:
        self.say(receipts.public_key())
