import sys
from argparse import ArgumentParser
from typing import Any

from django.db import connection

from memoryadmin import environment
from memoryadmin.errors import InvalidInput
from memoryadmin.management import base
from memoryadmin.services import uninstall
from memoryadmin.services.access import COMMAND_LINE
from memoryadmin.services.uninstall import Fate


class Command(base.Command):
    help = "Remove our schema, trigger and indexes from the agents' database."
    needs_our_schema = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        fates = [fate.value for fate in Fate]
        parser.add_argument("--quarantined", choices=fates, help="what becomes of the facts in quarantine")
        parser.add_argument("--restricted", choices=fates, help="what becomes of restricted people's data")
        parser.add_argument("--release-holds", action="store_true", help="end legal holds, and drop their copies")
        parser.add_argument("--keys-lost", action="store_true", help="go ahead without this database's keys")
        parser.add_argument("--dry-run", action="store_true", help="only say what would happen")
        parser.add_argument("--yes", action="store_true", help="do not ask")

    def handle(self, *args: Any, **options: Any) -> None:
        quarantined, restricted = (options[name] and Fate(options[name]) for name in ("quarantined", "restricted"))
        choices = uninstall.Choices(quarantined, restricted, options["release_holds"], options["keys_lost"])
        plan, name = uninstall.plan(COMMAND_LINE, choices), connection.settings_dict["NAME"]
        if not (plan.schema or plan.indexes):
            self.say(f"Nothing of ours is in the database {name}.")
            return
        self._describe(plan, choices, name)
        if plan.obstacles:
            raise InvalidInput("\n".join([*plan.obstacles, "Nothing was changed."]))
        if options["dry_run"]:
            return
        if not options["yes"]:
            self.progress("This cannot be undone. Type the database's name to go on:")
            if sys.stdin.readline().strip() != name:
                raise InvalidInput("That is not its name, so nothing was changed. In a script, pass --yes.")
        done = uninstall.uninstall(COMMAND_LINE, choices, self.progress)
        self.say(f"Uninstalled. Restored from quarantine: {done.restored:,}.")
        if done.superseded:
            self.say(f"Restricted items that gave way to the agent's newer version: {done.superseded:,}.")
        self.say(f"The keys in {environment.keys_folder()} stay: receipts and ledgers that you saved need them.")

    def _describe(self, plan: uninstall.Plan, choices: uninstall.Choices, name: str) -> None:
        self.say(f"From the database {name}, this removes:")
        for index in plan.indexes:
            self.say(base.printable(f"  The index {index.schema}.{index.name}"))
        if plan.schema:
            self.say("  The capture trigger, if it is on")
            self.say(f"  The schema {environment.SCHEMA}, with the accounts, the history and the audit log")
            for what, count, fate in (
                ("Open privacy requests", plan.open_requests, ""),
                ("Receipts", plan.receipts, ""),
                ("Ledger entries", plan.erasures, "`ledger export` saves them"),
                ("Facts in quarantine", plan.quarantined, choices.quarantined),
                ("Restricted people", plan.restricted, choices.restricted),
                ("Legal holds", plan.held, ""),
            ):
                self.say(f"    {what}: {count:,}" + (f" ({fate})" if count and fate else ""))
