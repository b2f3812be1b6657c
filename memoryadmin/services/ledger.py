"""The list of erasures as a file, to apply again after the database is restored from an older backup."""

import json
import os
from datetime import datetime
from pathlib import Path

from django.utils import timezone
from django.utils.translation import gettext as _

from memoryadmin import environment, private_files
from memoryadmin.errors import InvalidInput, SetupError
from memoryadmin.models import Action, LedgerEntry
from memoryadmin.rules import signing, text_files
from memoryadmin.services import audit, keys
from memoryadmin.services.access import SYSTEM, Actor, Permission

KIND = "memoryadmin ledger"
FORMAT = 1
MAX_BYTES = 256 * 1024 * 1024


def export(actor: Actor, path: Path) -> int:
    """What the file already holds is kept: a database just restored knows fewer erasures than its ledger."""
    actor.require(Permission.ERASE)
    try:
        earlier = read(text_files.decode(path.read_bytes())) if path.exists() and path.stat().st_size else []
        lines = {_identity(entry): _line(entry) for entry in [*earlier, *LedgerEntry.objects.all()]}
        if actor == SYSTEM and earlier and len(lines) == len(earlier):
            return len(lines)
        audit.record(actor, Action.LEDGER_EXPORTED, counts={"entries": len(lines)})
        document = {
            "type": KIND,
            "format": FORMAT,
            "exported_at": timezone.now().isoformat(),
            "audit_head": audit.head(),
        }
        signed = signing.sign(document | {"entries": [lines[key] for key in sorted(lines)]}, keys.signing_key())
        private_files.write(path, f"{json.dumps(signed, indent=1)}\n".encode())
    except OSError as error:
        raise InvalidInput(_("Cannot write %(path)s: %(cause)s.") % {"path": path, "cause": error.strerror}) from None
    except InvalidInput as error:
        raise InvalidInput(
            _("%(path)s exists, and is left alone. %(cause)s") % {"path": path, "cause": error}
        ) from None
    return len(lines)


def export_on_schedule() -> None:
    if path := os.environ.get(environment.LEDGER_FILE):
        try:
            export(SYSTEM, Path(path))
        except InvalidInput as error:
            raise SetupError(str(error)) from None


def read(text: str) -> list[LedgerEntry]:
    document = signing.read(text, kind=KIND, newest_format=FORMAT)
    if not any(signing.is_genuine(document, key) for key in keys.public_keys()):
        raise InvalidInput(_("This ledger was altered, or made with other keys than those in the state folder."))
    return [
        LedgerEntry(
            people=line.pop("people"),
            at=datetime.fromisoformat(line.pop("at")),
            facts=line.pop("facts", []),
            decisions=line,
        )
        for line in document["entries"]
    ]


def _line(entry: LedgerEntry) -> dict[str, object]:
    return {
        "people": entry.people,
        "at": entry.at.isoformat(),
        **({"facts": entry.facts} if entry.facts else {}),
        **entry.decisions,
    }


def _identity(entry: LedgerEntry) -> tuple[datetime, tuple[str, ...]]:
    return entry.at, tuple(entry.people)
