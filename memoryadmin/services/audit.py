"""Writing and verifying the hash-chained audit log.

An entry is inserted in its change's transaction and sealed into the chain once committed, so that nobody waits
for the chain behind a long job. Every hash is keyed, and the keys are outside the database.
"""

import hashlib
import hmac
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from memoryadmin import environment
from memoryadmin.errors import SetupError
from memoryadmin.models import Action, AuditEntry, AuditHead
from memoryadmin.rules import signing
from memoryadmin.services import keys
from memoryadmin.services.access import Actor, Permission
from memoryadmin.store import database

BATCH = 2000
SEAL = """
    UPDATE memoryadmin_auditentry e SET position = sealed.position, chain_hash = sealed.chain_hash
    FROM unnest(%s::bigint[], %s::bigint[], %s::text[]) AS sealed(id, position, chain_hash) WHERE e.id = sealed.id
"""


@dataclass(frozen=True)
class Verification:
    entries: int
    # "position:hash". Kept elsewhere, it later shows that the log was not rolled back past this point.
    head: str
    problem: str = ""


def person_hash(person: str) -> str:
    return hmac.new(settings.PERSON_KEY.encode(), person.encode(), hashlib.sha256).hexdigest() if person else ""


def record(actor: Actor, action: Action, *, person: str = "", counts: Mapping[str, int] | None = None) -> AuditEntry:
    return record_each(actor, action, [(person, counts or {})])[0]


def record_each(actor: Actor, action: Action, subjects: Sequence[tuple[str, Mapping[str, int]]]) -> list[AuditEntry]:
    """An entry for each person, with their counts."""
    if not subjects:
        return []
    # The id is signed too, or a copy of a genuine entry would pass for another.
    ids = database.rows("SELECT nextval('memoryadmin_auditentry_id_seq') FROM generate_series(1, %s)", [len(subjects)])
    shared = {"at": timezone.now(), "action": action, "account": actor.name}
    entries = [
        AuditEntry(pk=pk, person_hash=person_hash(person), counts=dict(counts), **shared)
        for (pk,), (person, counts) in zip(ids, subjects, strict=True)
    ]
    for entry in entries:
        entry.signature = _signature(entry)
    AuditEntry.objects.bulk_create(entries, batch_size=BATCH)
    # The change has committed by then. If sealing fails, the next entry or the worker seals this one.
    transaction.on_commit(seal, robust=True)
    return entries


def head() -> str:
    """The end of the chain as of now, in the form that `verify` takes."""
    current = AuditHead.objects.first()
    return f"{current.position}:{current.chain_hash}" if current else ""


def seal(*, wait: bool = False) -> None:
    """Chain the committed entries. Whoever finds the head locked leaves them to its holder or the next caller."""
    while AuditEntry.objects.filter(position=None).exists():
        with transaction.atomic():
            head = AuditHead.objects.select_for_update(skip_locked=not wait).first()
            # A forged head is left for `verify` to report: signing over it would hide the forgery.
            if head is None or head.signature != _head_signature(head):
                return
            entries = list(AuditEntry.objects.filter(position=None).order_by("id")[:BATCH])
            for entry in entries:
                entry.position = head.position = head.position + 1
                entry.chain_hash = head.chain_hash = _mac("link", head.chain_hash, head.position, entry.signature)
            database.execute(
                SEAL, [[getattr(entry, name) for entry in entries] for name in ("id", "position", "chain_hash")]
            )
            head.signature = _head_signature(head)
            head.save()


def start_chain() -> None:
    if not AuditEntry.objects.exists():
        head = AuditHead(position=0, chain_hash="")
        fields = {"position": 0, "chain_hash": "", "signature": _head_signature(head)}
        AuditHead.objects.get_or_create(pk=1, defaults=fields | {"key_fingerprint": _key_fingerprint()})


def check_keys() -> None:
    """Entries made with other keys could never be verified, so nothing runs with them."""
    stored = AuditHead.objects.values_list("key_fingerprint", flat=True).first()
    if stored not in (None, _key_fingerprint()):
        raise SetupError(
            _(
                "This database was set up with other keys than those in %(folder)s. Set MEMORYADMIN_HOME to the "
                "original state folder, or copy its `keys` folder here."
            )
            % {"folder": environment.home() / "keys"}
        )


def verify(actor: Actor, *, earlier_head: str = "") -> Verification:
    actor.require(Permission.READ_LOG)
    seal(wait=True)
    head = AuditHead.objects.first()
    if head is None or head.signature != _head_signature(head):
        return Verification(0, "", _("The signed head of the log is missing or was altered."))
    position, chain_hash, problem = 0, "", ""
    seen = earlier_head in ("", "0:")
    for entry in _sealed(head.position):
        chain_hash = _mac("link", chain_hash, position + 1, entry.signature)
        if entry.position != position + 1:
            problem = _("Entry %(position)d is missing.")
        elif entry.signature != _signature(entry) or entry.chain_hash != chain_hash:
            problem = _("Entry %(position)d was altered.")
        if problem:
            break
        position += 1
        seen = seen or earlier_head == f"{position}:{chain_hash}"
    if not problem and (position, chain_hash) != (head.position, head.chain_hash):
        problem = _("Entry %(position)d and all after it are missing.")
    if not problem and AuditEntry.objects.filter(position__gt=AuditHead.objects.values("position")[:1]).exists():
        problem = _("Entry %(position)d lies beyond the signed head.")
    if not problem and not seen:
        problem = _("The log no longer holds the head that you gave: it was cut short or replaced.")
    return Verification(position, f"{head.position}:{head.chain_hash}", problem % {"position": position + 1})


def _sealed(last: int) -> Iterator[AuditEntry]:
    entries = AuditEntry.objects.filter(position__lte=last).order_by("position")
    batch = list(entries[:BATCH])
    while batch:
        yield from batch
        batch = list(entries.filter(position__gt=batch[-1].position)[:BATCH])


def _signature(entry: AuditEntry) -> str:
    at = entry.at.astimezone(UTC).isoformat(timespec="microseconds")
    return _mac("entry", entry.pk, at, entry.action, entry.account, entry.person_hash, entry.counts)


def _head_signature(head: AuditHead) -> str:
    return _mac("head", head.position, head.chain_hash)


def _key_fingerprint() -> str:
    return _mac("keys", person_hash("fingerprint"), signing.key_id(keys.signing_key().public_key()))[:16]


def _mac(*parts: object) -> str:
    message = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return hmac.new(settings.AUDIT_KEY.encode(), message.encode(), hashlib.sha256).hexdigest()
