from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from memoryadmin import environment
from memoryadmin.management import base
from memoryadmin.rules import key_backups
from memoryadmin.services import install, keyring
from memoryadmin.services.access import COMMAND_LINE


class Command(base.Command):
    help = "Back up, restore or rotate the keys."
    needs_our_schema = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        for name, text in (("backup", "copy every key into a new file"), ("restore", "put the keys back from a file")):
            action = actions.add_parser(name, help=text)
            action.add_argument("file", metavar="FILE")
            action.add_argument("--passphrase-file", metavar="F", help="holds the passphrase; - is standard input")
        actions.add_parser("rotate", help="replace every key but person.key")
        actions.add_parser("adopt", help="move a restored database on to the present keys")
        actions.add_parser("give-up", help="replace a lost session.key or totp.key").add_argument("name", metavar="KEY")

    def handle(self, *args: Any, **options: Any) -> None:
        action, source = options["action"], options.get("passphrase_file")
        passphrase = base.read_text(source, limit=4096).strip() if source else None
        if action == "restore":
            self._restore(base.read_text(options["file"], limit=key_backups.MAX_BYTES), passphrase)
            return
        install.require_migrated()
        if action == "backup":
            count = keyring.back_up(COMMAND_LINE, Path(options["file"]), passphrase=passphrase)
            self.say(f"{options['file']} holds {count} files. Keep it apart from the database's backups.")
            if not passphrase:
                self.progress("It is not encrypted. --passphrase-file would encrypt it.")
        elif action == "adopt":
            moved = keyring.adopt(COMMAND_LINE)
            self.say("The database now uses the present keys." if moved else "The database has these keys already.")
        elif action == "give-up":
            keyring.give_up(COMMAND_LINE, options["name"])
            self.say(f"{options['name']} is replaced. Restart every process, and back up the keys.")
        else:
            keyring.rotate(COMMAND_LINE)
            self.say(f"Rotated {', '.join(keyring.rotatable())}. person.key stays.")
            self.say("Now back up the keys, restore them on your other machines, and restart every process.")

    def _restore(self, text: str, passphrase: str | None) -> None:
        restored = keyring.restore(COMMAND_LINE, text, passphrase=passphrase)
        self.say(f"Restored {restored.files} files into {environment.keys_folder()}.")
        if restored.set_aside:
            self.say(f"The keys that were in the way are in {restored.set_aside}. Delete it once all is well.")
        self.progress("Run `memoryadmin doctor`, then restart every process.")
