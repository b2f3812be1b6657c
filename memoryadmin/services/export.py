"""A copy of everything that is held about one person, read live."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from memoryadmin.models import Action, Revision
from memoryadmin.rules import ownership, patterns, values
from memoryadmin.services import audit, holdings
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Examined, attach
from memoryadmin.store import conversations

FORMAT = 1


@dataclass(frozen=True)
class Export:
    text: str
    found: bool
    # Ambiguous memories and conversations are left out, because they may be somebody else's.
    withheld: int


def export(actor: Actor, person: str, *, now: datetime) -> Export:
    actor.require(Permission.EXPORT)
    ownership.check_id(person)
    attachment = attach()
    attachment.require_confirmed()
    spellings = holdings.live_spellings(attachment, [person])
    held = holdings.survey(attachment, [person], spellings)[person]
    withheld = {"memories": len(held.ambiguous_memories), "conversations": len(held.ambiguous_conversations)}
    rows = [row for row in attachment.read(sorted(held.memories), spellings) if row.owner.person == person]
    revisions = Revision.objects.filter(person__in=held.aliases).defer("vectors").order_by("id")
    parts: dict[str, list[dict[str, Any]]] = {
        "memories": list(map(_memory, rows)),
        "conversations": [
            {
                "thread_id": thread.id,
                "last_active": _moment(thread.last_active),
                "checkpoints": thread.checkpoints,
                "state": conversations.latest_state(attachment.checkpoints, thread.id),
            }
            for thread in held.conversations
            if attachment.checkpoints
        ],
        "history": list(map(_revision, revisions)),
    }
    audit.record(actor, Action.EXPORTED, person=person, counts={name: len(items) for name, items in parts.items()})
    document = {"format": FORMAT, "person": person, "exported_at": _moment(now), **parts, "withheld": withheld}
    return Export(values.dumps(document, indent=2), any(parts.values()), sum(withheld.values()))


def _memory(row: Examined) -> dict[str, Any]:
    memory = row.memory
    return {
        "namespace": memory.namespace,
        "key": memory.address.key,
        "value": memory.value,
        "kind": row.kind,
        "sources": sorted({fact.provenance.source for fact in row.reading.facts} - {""}),
        **{name: _moment(getattr(memory, name)) for name in ("created_at", "updated_at", "expires_at")},
    }


def _revision(revision: Revision) -> dict[str, Any]:
    """Without the account and the reason, which are staff's own."""
    before, after = (kept and values.loads(kept["raw"]) for kept in (revision.before, revision.after))
    address = {"namespace": patterns.split(revision.prefix), "key": revision.key}
    return {**address, "action": revision.action, "at": _moment(revision.at), "before": before, "after": after}


def _moment(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None
