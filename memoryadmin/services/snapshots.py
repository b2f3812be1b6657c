"""A memory as our history keeps it, and in one line."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from memoryadmin.rules.facts import Fact
from memoryadmin.rules.patterns import Address
from memoryadmin.services.attachment import Attachment, Examined
from memoryadmin.store.memories import Memory

DATES = ("created_at", "updated_at", "expires_at")
MAX_SUMMARY_LENGTH = 200


def take(memory: Memory | None) -> dict[str, Any] | None:
    if memory is None:
        return None
    moments = {name: getattr(memory, name) and getattr(memory, name).isoformat() for name in DATES}
    return {"raw": memory.raw, "ttl_minutes": memory.ttl_minutes, **moments}


def restored(address: Address, kept: Mapping[str, Any] | None) -> Memory | None:
    if kept is None:
        return None
    return Memory(address, **{**kept, **{name: kept[name] and datetime.fromisoformat(kept[name]) for name in DATES}})


def examine(attachment: Attachment, address: Address, kept: Mapping[str, Any]) -> Examined:
    memory = restored(address, kept)
    assert memory
    return examine_version(attachment, memory)


def examine_version(attachment: Attachment, memory: Memory) -> Examined:
    """For a version that was not read from the store."""
    rules = attachment.rules
    return attachment.examine(replace(memory, fields=rules.fields_of(memory.value) if rules.deciding_fields else {}))


def describe(examined: Examined, fact: Fact | None = None) -> str:
    """A fact, or a whole memory."""
    return "; ".join(one.words for one in ([fact] if fact else examined.reading.facts[:10]))


def only_in(one: Examined | None, other: Examined | None) -> list[Fact]:
    """The facts of one version whose words the other lacks, unmasked."""
    said = {fact.words for fact in other.unmasked.facts} if other else set()
    return [fact for fact in one.unmasked.facts if fact.words not in said] if one else []
