from typing import Any

from memoryadmin.management import base
from memoryadmin.services import sync


class Command(base.Command):
    help = "Bring the catalog up to date now."

    def handle(self, *args: Any, **options: Any) -> None:
        synced = sync.sync(progress=lambda indexed: self.progress(f"Indexed {indexed:,}"))
        self.say(f"The catalog is up to date: {synced.indexed:,} indexed, {synced.removed:,} removed.")
