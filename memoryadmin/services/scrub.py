"""Taking a redacted secret out of our own tables. The caller holds the write lock."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Q

from memoryadmin.models import Confirmation, Finding, Mark, Quarantined, Revision, RunItem
from memoryadmin.models.guard import ABOUT_FACTS
from memoryadmin.rules import values
from memoryadmin.rules.masking import Masker
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.texts import Text
from memoryadmin.services import limits
from memoryadmin.services.attachment import Attachment

BY_FINGERPRINT: tuple[Any, ...] = (Confirmation, Mark, *ABOUT_FACTS)
# For each table: its whole versions of a memory, its lines of text, and what it can do without.
COLUMNS: dict[Any, tuple[tuple[str, ...], tuple[str, ...], dict[str, Any]]] = {
    Revision: (("before", "after"), ("summary", "reason", "source"), {"vectors": None, "displaced": ""}),
    Quarantined: (("row",), ("reason",), {"vectors": {}, "vectors_of": ""}),
    RunItem: ((), ("reason",), {}),
    Mark: ((), ("note",), {}),
    Finding: ((), ("note",), {}),
}


def our_copies(attachment: Attachment, masker: Masker, person: str, moves: Mapping[Address, Address]) -> None:
    """`moves` has the redacted memories, each with where it is now. The first is where the secret was found."""
    for old, new in moves.items():
        # An unkeyed hash of a fact would let a short secret in it be guessed.
        now = attachment.read_one(new) if old == new else None
        remaining = list(now.by_fingerprint) if now else []
        for model in BY_FINGERPRINT:
            model.objects.filter(**old._asdict()).exclude(fingerprint__any=remaining).delete()
        RunItem.objects.filter(**old._asdict()).exclude(fingerprint__any=remaining).update(path=[], fingerprint="")
    theirs = Q(person=person) if person else Q(pk=None)
    for address in {*moves, *moves.values()}:
        theirs |= Q(**address._asdict())
    for table in COLUMNS:
        for row in limits.inside(table.objects.filter(theirs)).iterator():
            _clean(row, masker, moves)


def _clean(row: Any, masker: Masker, moves: Mapping[Address, Address]) -> None:
    versions, lines, dropped = COLUMNS[type(row)]
    address = Address(row.prefix, row.key)
    elsewhere = address != next(iter(moves))
    new = {name: masker.redacted(Text((), getattr(row, name)), elsewhere=elsewhere) for name in (*lines, "key")}
    if address in moves:
        new["key"] = moves[address].key
    for name in versions:
        if kept := getattr(row, name):
            value = values.loads(kept["raw"])
            if (redacted := masker.redacted_value(row.key, value, elsewhere=elsewhere)) is not value:
                new[name] = kept | {"raw": values.dumps(redacted)}
    changed: dict[str, Any] = {name: held for name, held in new.items() if held != getattr(row, name)}
    if isinstance(row, Quarantined) and changed:
        changed["secrets"] = [secret for secret in row.secrets if not masker.spans(secret)]
    # A vector may be older than its row, and so of a text that held the secret.
    if changed := changed | (dropped if changed or address in moves else {}):
        type(row).objects.filter(pk=row.pk).update(**changed)
