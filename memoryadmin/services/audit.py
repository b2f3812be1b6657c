"""Writing and verifying the hash-chained audit log.

An entry is inserted in its change's transaction and sealed into the chain once committed, so that nobody waits
for the chain behind a long job. Every hash is keyed, and the keys are outside the database.
"""

import hashlib
import hmac
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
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
from memoryadmin.store import database, many_rows

BATCH = 2000
# Reading the head keeps a rotation waiting until these entries have committed.
NEXT_IDS = """
    SELECT nextval('memoryadmin_auditentry_id_seq'), (SELECT key_fingerprint FROM memoryadmin_audithead LIMIT 1)
    FROM generate_series(1, %s)
"""


@dataclass(frozen=True)
class Verification:
    entries: int
    # "position:hash". Kept elsewhere, it later shows that the log was not rolled back past this point.
    head: str
    problem: str = ""


def person_hash(person: str) -> str:
    return _hmac(settings.PERSON_KEY, person) if person else ""


def record(actor: Actor, action: Action, *, person: str = "", counts: Mapping[str, int] | None = None) -> AuditEntry:
    return record_each(actor, action, [(person, counts or {})])[0]


@transaction.atomic(savepoint=False)
def record_each(actor: Actor, action: Action, subjects: Sequence[tuple[str, Mapping[str, int]]]) -> list[AuditEntry]:
    """An entry for each person, with their counts."""
    if not subjects:
        return []
    # The id is signed too, or a copy of a genuine entry would pass for another.
    ids = database.rows(NEXT_IDS, [len(subjects)])
    if (expected := ids[0][1]) and expected != _key_fingerprint():
        raise _other_keys()
    shared = {"at": timezone.now(), "action": action, "account": actor.name}
    entries = [
        AuditEntry(pk=pk, person_hash=person_hash(person), counts=dict(counts), **shared)
        for (pk, _expected), (person, counts) in zip(ids, subjects, strict=True)
    ]
    for entry in entries:
        entry.signature = _signature(entry)
    many_rows.insert(entries)
    # The change has committed by then. If sealing fails, the next entry or the worker seals this one.
    transaction.on_commit(seal, robust=True)
    return entries


def head() -> str:
    """The end of the chain as of now, in the form that `verify` takes."""
    current = AuditHead.objects.first()
    return f"{current.position}:{current.chain_hash}" if current else ""


def seal(*, wait: bool = False, key: str = "") -> None:
    """Chain the committed entries. Whoever finds the head locked leaves them to its holder or the next caller."""
    while AuditEntry.objects.filter(position=None).exists():
        with transaction.atomic():
            head = AuditHead.objects.select_for_update(skip_locked=not wait).first()
            # A forged head is left for `verify` to report: signing over it would hide the forgery.
            if head is None or head.signature != _head_signature(head, key):
                return
            entries = list(AuditEntry.objects.filter(position=None).order_by("id")[:BATCH])
            for entry in entries:
                entry.position = head.position = head.position + 1
                entry.chain_hash = head.chain_hash = _link(head.chain_hash, head.position, entry, key)
            many_rows.update(entries, ("position", "chain_hash"))
            head.signature = _head_signature(head, key)
            head.save()


def start_chain() -> None:
    if not AuditEntry.objects.exists():
        head = AuditHead(position=0, chain_hash="")
        fields = {"position": 0, "chain_hash": "", "signature": _head_signature(head)}
        AuditHead.objects.get_or_create(pk=1, defaults=fields | {"key_fingerprint": _key_fingerprint()})


def check_keys() -> None:
    """Entries made with other keys could never be verified, so nothing runs with them."""
    if not has_our_keys():
        raise _other_keys()


def has_our_keys() -> bool:
    return stored_fingerprint() in (None, _key_fingerprint())


def stored_fingerprint() -> str | None:
    return AuditHead.objects.values_list("key_fingerprint", flat=True).first()


def fingerprint(person_key: str, generation: keys.Generation) -> str:
    parts = ("keys", _hmac(person_key, "fingerprint"), signing.key_id(generation.public_key))
    return _mac(*parts, key=generation.audit_key)[:16]


@contextmanager
def alone() -> Iterator[None]:
    """A transaction that begins when every entry under way has committed, and keeps new ones waiting."""
    with transaction.atomic():
        database.execute("LOCK memoryadmin_audithead IN ACCESS EXCLUSIVE MODE")
        yield


def move_on(retired_key: str) -> None:
    """Ends the chain's use of a key. The caller is `alone`. A forged head stays as it is, for `verify` to report."""
    seal(wait=True, key=retired_key)
    head = AuditHead.objects.get()
    if head.signature == _head_signature(head, retired_key):
        head.signature = _head_signature(head)
    head.key_fingerprint = _key_fingerprint()
    head.save()


def abandon_keys() -> None:
    """Lets entries be written with any keys, into a log that is about to be dropped."""
    AuditHead.objects.update(key_fingerprint="")


def verify(actor: Actor, *, earlier_head: str = "") -> Verification:
    actor.require(Permission.READ_LOG)
    seal(wait=True)
    head = AuditHead.objects.first()
    if head is None or head.signature != _head_signature(head):
        return Verification(0, "", _("The signed head of the log is missing or was altered."))
    position, chain_hash, problem = 0, "", ""
    seen = earlier_head in ("", "0:")
    usable = [*(old.audit_key for old in keys.retired(keys.files())), settings.AUDIT_KEY]
    for entry in _sealed(head.position):
        # Once a newer key has sealed an entry, no older one counts again.
        while (link := _link(chain_hash, position + 1, entry, usable[0])) != entry.chain_hash and usable[1:]:
            del usable[0]
        chain_hash = link
        if entry.position != position + 1:
            problem = _("Entry %(position)d is missing.")
        elif entry.signature != _signature(entry, usable[0]) or entry.chain_hash != chain_hash:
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


def _other_keys() -> SetupError:
    return SetupError(
        _(
            "This database was set up with other keys than this process has read from %(folder)s. If the keys were "
            "just rotated or restored there, restart it. Otherwise set MEMORYADMIN_HOME to the original state folder, "
            "or run `memoryadmin keys restore FILE` with your latest backup."
        )
        % {"folder": environment.keys_folder()}
    )


def _signature(entry: AuditEntry, key: str = "") -> str:
    at = entry.at.astimezone(UTC).isoformat(timespec="microseconds")
    return _mac("entry", entry.pk, at, entry.action, entry.account, entry.person_hash, entry.counts, key=key)


def _link(previous: str, position: int, entry: AuditEntry, key: str) -> str:
    return _mac("link", previous, position, entry.signature, key=key)


def _head_signature(head: AuditHead, key: str = "") -> str:
    return _mac("head", head.position, head.chain_hash, key=key)


def _key_fingerprint() -> str:
    return fingerprint(settings.PERSON_KEY, keys.Generation(settings.AUDIT_KEY, keys.signing_key().public_key()))


def _mac(*parts: object, key: str) -> str:
    """An empty `key` is the present one."""
    return _hmac(key or settings.AUDIT_KEY, json.dumps(parts, sort_keys=True, separators=(",", ":")))


def _hmac(key: str, message: str) -> str:
    return hmac.new(key.encode(), message.encode(), hashlib.sha256).hexdigest()
