"""Reading and writing a memory as one JSON value, on condition that it is the version that the caller saw."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import simplejson
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidField, MemoryAdminError
from memoryadmin.models import Action
from memoryadmin.rules import values
from memoryadmin.rules.ownership import Status
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.values import Json, Path
from memoryadmin.services import audit, edit, handles, revise
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, attach
from memoryadmin.services.revise import Change, Conflict, Ref, Saved
from memoryadmin.store.memories import Memory

# PostgreSQL cannot index an entry of more than about 2,700 bytes.
MAX_ADDRESS_BYTES = 2000


class Taken(MemoryAdminError):
    """There is a memory at that address already."""


@dataclass(frozen=True)
class Written:
    examined: Examined
    saved: Saved


def read(actor: Actor, address: Address) -> Examined:
    actor.require(Permission.READ, honours_limit=True)
    examined = _existing(address)
    audit.record_each(actor, Action.VIEWED, [(person, {}) for person in sorted(examined.owner.candidates)])
    return examined


def shown(examined: Examined) -> Json:
    """Different secrets get different masks, so that `replace` can put each back."""
    return examined.masker.value(examined.memory.value, numbered=True)


def shown_path(examined: Examined, path: Path) -> list[str | int]:
    return [examined.masker.text(step, numbered=True) if isinstance(step, str) else step for step in path]


def create(
    actor: Actor, namespace: Sequence[str], key: str, *, value: Json, expires_at: datetime | None, reason: str
) -> Written:
    address = Address(".".join(namespace), key)

    def decide(attachment: Attachment) -> list[Change]:
        attachment.require_confirmed()
        if not all(label and "." not in label for label in namespace) or namespace[0] == "langgraph":
            message = _("LangGraph takes no empty label, no label with a dot, and no first label `langgraph`.")
            raise InvalidField("namespace", message)
        if len("".join(address).encode()) > MAX_ADDRESS_BYTES:
            message = _("The namespace and the key together can have at most %(limit)d bytes.")
            raise InvalidField("key", message % {"limit": MAX_ADDRESS_BYTES})
        if expires_at:
            edit.check_expiry(attachment, expires_at)
        owner = attachment.examine(Memory(address, "", fields=attachment.rules.fields_of(value))).owner
        if owner.status not in (Status.OWNED, Status.SHARED):
            message = _(
                "By the layouts, this memory would be neither one person's nor shared, so erasure could miss it."
            )
            raise InvalidField("namespace", message)
        if attachment.read_one(address):
            raise Taken(_("That place is taken by another memory. Edit that one instead."))
        return [revise.created(address, value, summary="", expires_at=expires_at)]

    saved = revise.commit(actor, decide, reason=reason)
    return Written(_existing(address), saved)


def replace(actor: Actor, address: Address, versions: Collection[str], *, value: Json, reason: str) -> Written:
    old = _as_seen(actor, address, versions)
    text = values.dumps(_with_masked_numbers(old, value))
    saved = edit.change_json(actor, revise.ref_to(old), text=text, reason=reason)
    return Written(_existing(address), saved)


def set_expiry(
    actor: Actor, address: Address, versions: Collection[str], *, expires_at: datetime | None, reason: str
) -> Written:
    ref = revise.ref_to(_as_seen(actor, address, versions))
    saved = edit.set_expiry(actor, ref, expires_at=expires_at, reason=reason)
    return Written(_existing(address), saved)


def delete(actor: Actor, address: Address, versions: Collection[str], *, reason: str) -> Saved:
    return edit.delete(actor, revise.ref_to(_as_seen(actor, address, versions)), reason=reason)


def ref_to_fact(actor: Actor, address: Address, versions: Collection[str], path: Sequence[str | int]) -> Ref:
    """`path` is as `shown_path` gave it. An empty one is the whole memory."""
    examined = _as_seen(actor, address, versions)
    fact = next((one for one in examined.reading.facts if shown_path(examined, one.path) == list(path)), None)
    if path and not fact:
        raise InvalidField("path", _("This memory has no fact at that path."))
    return revise.ref_to(examined, fact)


def _as_seen(actor: Actor, address: Address, versions: Collection[str]) -> Examined:
    """The write compares again under its lock, by the fingerprint that this version stands for."""
    actor.require(Permission.READ, honours_limit=True)
    examined = _existing(address)
    if handles.version_of(examined) not in versions:
        raise Conflict(examined)
    return examined


def _existing(address: Address) -> Examined:
    if examined := attach().read_one(address):
        return examined
    raise handles.missing()


def _with_masked_numbers(old: Examined, value: Json) -> Json:
    """A masked number travels as a string, and must not come back as one, even if its list was reordered."""
    if not old.masker:
        return value
    # Paths are taken from the masked value, where a field's name may be masked too.
    pairs = zip(values.leaves(shown(old)), values.leaves(old.memory.value), strict=False)
    was_number = {
        (path, leaf): values.is_number(stored) for (path, leaf), (_at, stored) in pairs if isinstance(leaf, str)
    }
    masks = {leaf for (_path, leaf), number in was_number.items() if number}
    for path, leaf in list(values.leaves(value)):
        if isinstance(leaf, str) and was_number.get((path, leaf), leaf in masks):
            value = values.put(value, path, simplejson.RawJSON(leaf))
    return value
