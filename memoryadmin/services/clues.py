"""What a person's own data says about where else to look for them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

from memoryadmin.models import Quarantined, Revision
from memoryadmin.models.base import among
from memoryadmin.rules import lazy, mentions, provenance, relations, search, values
from memoryadmin.rules.ownership import Spellings
from memoryadmin.rules.patterns import Address
from memoryadmin.services import keys, people, quarantine, snapshots, vault
from memoryadmin.services.attachment import Attachment, Examined
from memoryadmin.services.holdings import Holdings

READ_BATCH = 1000
THREAD_COUNTS = ("checkpoints", "blobs", "writes")
THREAD_FIELDS = frozenset({"thread_id", "conversation_id", "session_id", "chat_id"})


@dataclass
class Clues:
    contacts: set[str] = field(default_factory=set)
    # Texts in their memories that may be the id of a conversation.
    sources: set[str] = field(default_factory=set)
    # Their erased conversations, each with its checkpoints, blobs and writes. A run in flight may write one back.
    threads: dict[str, list[int]] = field(default_factory=dict)
    # Their full names, as relations would spell them.
    names: set[str] = field(default_factory=set)

    @classmethod
    def unsealed(cls, text: str) -> Self:
        contacts, sources, threads, *names = keys.decrypt(text) if text else ([], [], {})
        return cls(set(contacts), set(sources), threads, set(names))

    def sealed(self) -> str:
        return keys.encrypt([sorted(self.contacts), sorted(self.sources), self.threads, *sorted(self.names)])

    def add_name(self, name: str) -> None:
        self.names |= relations.spellings_of_name(name)

    def add_contacts(self, texts: Iterable[str]) -> None:
        pieces = (piece for text in texts for piece in re.split(r"[,;]", text))
        self.contacts.update(filter(None, map(mentions.contact_key, pieces)))


def gather(attachment: Attachment, cases: Sequence[tuple[Holdings, Clues]], spellings: Spellings) -> None:
    """Add to each person's clues what their memories, the directory and the catalog say now."""
    by_id = {alias: clues for held, clues in cases for alias in held.aliases}
    directory = attachment.directory.look_up(by_id) if attachment.directory else {}
    listed = people.named(by_id)
    for person, clues in by_id.items():
        clues.add_contacts(directory.get(person, ("", []))[1])
        clues.add_contacts(listed[person].contacts if person in listed else [])
        clues.add_name(directory.get(person, ("", []))[0])
        clues.add_name(listed[person].name if person in listed else "")
        # A bare number is an id, not a phone.
        clues.add_contacts([] if person.isdigit() else [person])
    by_address = {address: clues for held, clues in cases for address in held.memories}
    addresses = list(by_address)
    for start in range(0, len(addresses), READ_BATCH):
        found = attachment.read(addresses[start : start + READ_BATCH], spellings)
        lazy.in_stages(found, "memory.value", "unmasked")
        for examined in found:
            _learn(attachment, by_address[examined.address], examined)
    for item, memory in vault.memories_of(attachment, by_id):
        _learn(attachment, by_id[item.person], attachment.examine(memory, spellings))
    # An address that staff corrected was theirs too.
    for revision in among(Revision.objects.filter(before__isnull=False), person=by_id).defer("after", "vectors"):
        earlier = snapshots.examine(attachment, Address(revision.prefix, revision.key), revision.before or {})
        _learn(attachment, by_id[revision.person], earlier)
    for kept in quarantine.opened(attachment, among(Quarantined.objects.defer("vectors"), person=by_id)):
        _learn(attachment, by_id[kept.item.person], kept.examined)


def _learn(attachment: Attachment, clues: Clues, examined: Examined) -> None:
    section, value = attachment.config.people, examined.memory.value
    identity = search.identity(value, examined.unmasked, examined.owner.layout, section)
    if identity:
        clues.add_contacts(identity[name] for name in section.contact_fields if name in identity)
        clues.add_name(" ".join(identity[name] for name in section.name_fields if name in identity))
    for source in {fact.provenance.source for fact in examined.unmasked.facts} - {""}:
        clues.sources.update(provenance.conversation_ids(source))
    clues.sources.update(
        [values.as_text(leaf) for path, leaf in values.leaves(value) if path and path[-1] in THREAD_FIELDS]
    )
