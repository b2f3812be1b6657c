from typing import Any

from django.core.management.commands import migrate
from django.db import DEFAULT_DB_ALIAS

from memoryadmin.errors import InvalidInput
from memoryadmin.services import install, keyring


class Command(migrate.Command):
    help = "Create or upgrade our schema."

    def handle(self, *args: Any, **options: Any) -> None:
        if options["database"] != DEFAULT_DB_ALIAS:
            raise InvalidInput("Our tables live only in the store's database.")
        with install.migration_lock():
            install.create_schema()
            super().handle(*args, **options | {"skip_checks": True})
            if install.is_migrated():
                keyring.set_up()
                keyring.check()
