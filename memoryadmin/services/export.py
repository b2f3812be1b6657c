"""A copy of everything that is held about one person, read live, and nothing of anyone else's."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _

from memoryadmin.models import Action, Consent, Protection, Quarantined, Revision
from memoryadmin.rules import dialogue, facts, mentions, ownership, patterns, transcripts, values
from memoryadmin.rules.config import Kind
from memoryadmin.rules.dialogue.formats import running_summary
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.values import Json
from memoryadmin.services import (
    audit,
    captured,
    citations,
    holdings,
    limits,
    people,
    quarantine,
    reach,
    snapshots,
    vault,
)
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, attach
from memoryadmin.services.english import in_english
from memoryadmin.services.known_ids import KnownIds
from memoryadmin.store import whole_rows

FORMAT = 1
COLUMNS = ("part", "namespace", "key", "kind", "text", "source", "created_at", "updated_at", "expires_at")
SPEAKERS = {"person": "human", "agent": "ai"}

Mask = Callable[[Json], Json]
Item = dict[str, Any]


@dataclass(frozen=True)
class Export:
    document: dict[str, Any]

    @property
    def text(self) -> str:
        return values.dumps(self.document, indent=2)

    @property
    def found(self) -> bool:
        return any(self.document[part] for part in ("memories", "conversations", "history"))

    @property
    def withheld(self) -> int:
        """Ambiguous memories and conversations are left out, because they may be somebody else's."""
        return sum(self.document["withheld"].values())

    @property
    def table(self) -> list[Item]:
        """A line for each fact, message and change, for CSV and for reading."""
        return [dict.fromkeys(COLUMNS, "") | line for line in _lines(self.document)]


def export(actor: Actor, ids: Sequence[str], *, now: datetime, with_held_copies: bool = True) -> Export:
    """`ids` are of one person."""
    actor.require(Permission.EXPORT, honours_limit=True)
    for person in ids:
        ownership.check_id(person)
    attachment = attach()
    attachment.require_confirmed()
    captured.drain()
    spellings = KnownIds(attachment, ids)
    [held] = holdings.survey(attachment, [ids], spellings)
    reached = reach.of(attachment, ids, held)
    reach.narrow(held, reached)
    entire = reached is reach.Reach.ALL
    rows = [row for row in attachment.read(sorted(held.memories), spellings) if row.owner == held.memories[row.address]]
    revisions = (
        limits.inside(Revision.objects.all()).filter(person__in=held.aliases).defer("vectors").order_by("at", "id")
    )
    consents = Consent.objects.filter(person__any=held.aliases if entire else ()).order_by("id")
    recorded = citations.recorded(attachment, [row.address for row in rows])
    parts: dict[str, list[Item]] = {
        "memories": [_memory(row, recorded) for row in rows],
        "conversations": [
            _conversation(thread.id, whole_rows.of_thread(attachment.checkpoints, thread.id))
            for thread in held.conversations
            if attachment.checkpoints
        ],
        "history": list(map(_revision, revisions)),
        "legal_bases": [
            {
                "basis": one.basis,
                "given_on": str(one.given_on),
                "withdrawn_on": one.withdrawn_on and str(one.withdrawn_on),
            }
            for one in consents
        ],
    }
    quarantined = quarantine.opened(
        attachment, limits.inside(Quarantined.objects.filter(person__in=held.aliases)).order_by("id")
    )
    parts["memories"] += [_memory(kept.examined) | {"set_aside": "quarantine"} for kept in quarantined]
    _add_set_aside(
        attachment,
        held.aliases,
        parts,
        {Protection.Kind.RESTRICTION, *[Protection.Kind.HOLD] * with_held_copies},
        entire=entire,
    )
    audit.record(actor, Action.EXPORTED, person=held.person, counts={name: len(items) for name, items in parts.items()})
    privacy = attachment.config.privacy
    about = {name: getattr(privacy, name) for name in ("operator_name", "purposes", "recipients", "retention")}
    withheld = {"memories": len(held.ambiguous_memories), "conversations": len(held.ambiguous_conversations)}
    heading = {"format": FORMAT, "person": held.person, "ids": list(ids), "exported_at": _moment(now), "about": about}
    if actor.limit:
        # Whether or not anything lies outside, which the limit keeps to itself.
        heading["limited_to"] = list(actor.limit.namespaces)
    with in_english():
        return Export(heading | others_masked(parts, held.aliases)(parts) | {"withheld": withheld})


def others_masked(content: Json, own_ids: Collection[str]) -> Mask:
    """Hides the e-mails and phones in `content` that are other known people's."""
    present = {key for text in mentions.texts_of(content) for _start, _end, key in mentions.contacts_in(text)}
    holders = {person for person, _key in people.with_contacts(present)}
    listed = [(row.person, row.contact_keys) for row in people.named(holders).values()] if holders else []
    own = {key for person, contact_keys in listed if person in own_ids for key in contact_keys}
    own.update(map(mentions.contact_key, own_ids))
    sought = mentions.Sought({}, {"others": {key for _person, contact_keys in listed for key in contact_keys} - own})
    return lambda value: mentions.rewrite(value, lambda text: sought.redact(text, _("[another person's contact]")))


def _add_set_aside(
    attachment: Attachment, aliases: set[str], parts: dict[str, list[Item]], kinds: set[str], *, entire: bool
) -> None:
    """What a restriction moved, and what a hold preserved of things that have since changed or gone."""
    copies = [
        *(
            ("memories", item, _memory(attachment.examine(memory)))
            for item, memory in vault.memories_of(attachment, aliases)
            if limits.current().covers(item.prefix)
        ),
        *(
            ("conversations", item, _conversation(item.thread_id or "", rows))
            for item, rows in vault.conversations_of(aliases)
            if entire
        ),
    ]

    def identity(entry: Item) -> str:
        return values.digest(
            [entry.get(name) for name in ("namespace", "key", "value", "thread_id", "state", "messages")]
        )

    present = {identity(entry) for part in ("memories", "conversations") for entry in parts[part]}
    for part, item, entry in sorted(copies, key=lambda copy: copy[1].kind == Protection.Kind.HOLD):
        if item.kind in kinds and identity(entry) not in present:
            present.add(identity(entry))
            parts[part].append(entry | {"set_aside": item.kind})


def _memory(row: Examined, recorded: Mapping[tuple[Address, str], citations.Recorded] | None = None) -> Item:
    memory = row.memory

    def source(fact: facts.Fact) -> str:
        seen = recorded.get((row.address, fact.fingerprint)) if recorded else None
        return fact.provenance.source or (seen.source if seen else "")

    return {
        "namespace": list(memory.namespace),
        "key": memory.address.key,
        "value": memory.value,
        "kind": row.kind,
        "facts": [{"text": fact.words, "source": source(fact)} for fact in row.unmasked.facts],
        **{name: _moment(getattr(memory, name)) for name in snapshots.DATES},
    }


def _conversation(thread_id: str, rows: transcripts.ThreadRows) -> Item:
    times = [str(row["checkpoint"].get("ts")) for row in rows["checkpoints"]]
    dates = {"started": min(times, default=None), "last_active": max(times, default=None)}
    *earlier, state = transcripts.states(rows) or [{}]
    # A DeltaChannel's value, like a message that was trimmed away, is in no checkpoint's state.
    transcript = dialogue.read(rows)
    current = {name: held for name, held in transcript.state.items() if not running_summary(name, state.get(name))}
    return {
        "thread_id": thread_id,
        **dates,
        "checkpoints": len(times),
        "state": state | current,
        "earlier_states": earlier,
        "messages": [_message(message) for part in transcript.walk() for message in part.messages],
    }


def _message(message: dialogue.Message) -> Item:
    calls = [{"name": call.name, "arguments": call.arguments} for call in message.calls]
    return {"role": message.role, "text": message.text, "calls": calls, "at": _moment(message.at)}


def _said(talk: Item) -> list[tuple[str, str]]:
    """Who said what: in the agent's own terms, unless its list of messages lacks some."""
    earlier = [said for state in talk["earlier_states"] for said in transcripts.messages(state)]
    listed = [said for said in transcripts.messages(talk["state"]) if said[1]]
    whole = [
        (SPEAKERS.get(one["role"], one["role"]), text)
        for one in talk.get("messages", ())
        if (text := one["text"] or facts.readable(one["calls"]))
    ]
    return earlier + max(listed, whole, key=len)


def _revision(revision: Revision) -> Item:
    """Without the account and the reason, which are staff's own."""
    before, after = (kept and values.loads(kept["raw"]) for kept in (revision.before, revision.after))
    address = {"namespace": list(patterns.split(revision.prefix)), "key": revision.key}
    return {**address, "action": revision.action, "at": _moment(revision.at), "before": before, "after": after}


def _lines(document: dict[str, Any]) -> Iterator[Item]:
    if namespaces := document.get("limited_to"):
        note = _("This copy covers only these namespaces, so it may not be all that is stored: %(namespaces)s.")
        yield {"part": "limit", "text": note % {"namespaces": ", ".join(namespaces)}}
    for memory in sorted(document["memories"], key=lambda memory: list(Kind).index(memory["kind"])):
        shared = {name: memory[name] or "" for name in ("key", "kind", *snapshots.DATES)}
        for fact in memory["facts"] or [{"text": values.as_text(memory["value"])}]:
            yield {"part": "memory", "namespace": ".".join(memory["namespace"]), **shared, **fact}
    for talk in document["conversations"]:
        shared = {"part": "conversation", "key": talk["thread_id"], "created_at": talk["started"] or ""}
        messages = _said(talk)
        rest = [
            (name, facts.readable(item)) for name, item in talk["state"].items() if name != "messages" or not messages
        ]
        for kind, text in (one for one in [*messages, *rest] if one[1]):
            yield shared | {"kind": kind, "text": text, "updated_at": talk["last_active"] or ""}
    for change in document["history"]:
        text = " → ".join(facts.readable(change[side]) or "—" for side in ("before", "after"))
        address = {"namespace": ".".join(change["namespace"]), "key": change["key"]}
        yield {"part": "history", **address, "kind": change["action"], "text": text, "updated_at": change["at"]}


def _moment(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None
