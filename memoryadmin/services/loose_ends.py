"""What concerns a person but is not theirs alone, and so needs a decision before an erasure is complete."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import partial
from typing import Any

from memoryadmin.models import Finding, Mark, Quarantined, Revision, RunItem
from memoryadmin.rules import mentions, relations, transcripts, values
from memoryadmin.rules.masking import Masker
from memoryadmin.rules.mentions import Sought
from memoryadmin.rules.ownership import Owner, Spellings, Status
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.relations import Edge
from memoryadmin.rules.sieve import Sieve
from memoryadmin.services import holdings, keys, snapshots
from memoryadmin.services.attachment import Attachment, Examined
from memoryadmin.services.clues import Clues
from memoryadmin.services.holdings import Holdings
from memoryadmin.store import conversations, sifting, whole_rows

READ_BATCH = 200
# A layout such as `user{person}` puts an id in the middle of a word.
GLUED_ID = re.compile(r"[^\W_]\{person\}|\{person\}[^\W_]")
# The columns in which a row of ours about one person's memory may name another.
OUR_WORDS: dict[Any, tuple[str, ...]] = {
    Revision: ("reason", "summary", "before", "after", "conversations", "displaced"),
    Quarantined: ("reason", "row"),
    Mark: ("note",),
    Finding: ("note",),
    RunItem: ("reason",),
}


class Category(StrEnum):
    MENTIONS = "mentions"
    CONNECTIONS = "connections"
    AMBIGUOUS_MEMORIES = "ambiguous_memories"
    SHARED_CONVERSATIONS = "ambiguous_conversations"
    UNASSIGNED_CONVERSATIONS = "unassigned_conversations"
    HISTORY = "mentions_in_history"


class Decision(StrEnum):
    ERASE = "erase"
    REDACT = "redact"
    KEEP = "keep"


@dataclass(frozen=True)
class LooseEnd:
    category: Category
    # A memory's address, or a conversation's id.
    subject: Address | str
    owner: Owner
    excerpt: str = ""
    # Changes when the content does.
    version: str = ""
    # Not where the mention is in a key or an id, or where all of it may be theirs.
    redactable: bool = False
    touched: datetime | None = None
    # How a relation spells their name.
    spellings: tuple[str, ...] = ()

    @property
    def token(self) -> str:
        return keys.token(self.category, self.subject)


def sought_for(cases: Sequence[tuple[Holdings, Clues]]) -> Sought:
    return Sought({held.person: held.aliases for held, _clues in cases}, {held.person: c.contacts for held, c in cases})


def sieve_for(attachment: Attachment, ids: Iterable[str], known: Sequence[Clues]) -> Sieve:
    references = (name.rpartition(".")[2] for layout in attachment.config.layouts for name in layout.reference_fields)
    return Sieve(
        {spelling for person in ids for spelling in (person, attachment.rules.label(person))},
        {key for one in known for key in one.contacts},
        {name for one in known for name in one.names},
        {"predicate", *references},
    )


def suspects(attachment: Attachment, sieve: Sieve) -> set[Address]:
    """The one pass over the store: every row that mentions one of these people or is theirs, and a few more."""
    templates = (text for layout in attachment.config.layouts for text in (layout.namespace, layout.key or ""))
    return sifting.memories(attachment.store, sieve, whole_ids=not any(map(GLUED_ID.search, templates)))


def find(
    attachment: Attachment,
    cases: Sequence[tuple[Holdings, Clues]],
    spellings: Spellings,
    sifted: set[Address] | None = None,
) -> dict[str, list[LooseEnd]]:
    """By person. One pass over the store, the unassigned conversations and our history serves all of them."""
    found: dict[str, list[LooseEnd]] = defaultdict(list)
    if not cases:
        return found
    for held, known in cases:
        found[held.person] += [
            LooseEnd(Category.AMBIGUOUS_MEMORIES, address, owner, touched=held.dates[address][1])
            for address, owner in held.ambiguous_memories.items()
        ]
        found[held.person] += _shared_conversations(attachment, held, known)
    sought = sought_for(cases)
    sieve = sieve_for(attachment, (one for held, _clues in cases for one in held.people), [one for _held, one in cases])
    # What belongs to any of these people is erased with them, or stays with a returning customer.
    theirs = {address for held, _clues in cases for address in (*held.memories, *held.newer_memories)}
    aliases = {alias for held, _clues in cases for alias in held.aliases}
    listed = {(person, end.subject) for person, ends in found.items() for end in ends}
    by_name: dict[str, list[Holdings]] = defaultdict(list)
    for held, known in cases:
        for name in known.names:
            by_name[name].append(held)
    # A memory may need both decisions. Either takes its history with it.
    in_memories: list[tuple[str, LooseEnd]] = []
    others = sorted((suspects(attachment, sieve) if sifted is None else sifted) - theirs)
    for start in range(0, len(others), READ_BATCH):
        for examined in attachment.read(others[start : start + READ_BATCH], spellings):
            mentioned = dict(_in_memory(attachment, sought, examined))
            in_memories += mentioned.items()
            for person, end in _in_relations(examined, by_name):
                found[person].append(end)
                if person not in mentioned:
                    listed.add((person, end.subject))
    for person, end in (
        *in_memories,
        *_in_conversations(attachment, sought, sieve, cases),
        *_in_history(attachment, sought, sieve, by_name, aliases, theirs),
    ):
        if (person, end.subject) not in listed:
            listed.add((person, end.subject))
            found[person].append(end)
    return found


def address_texts(attachment: Attachment, examined: Examined) -> list[str]:
    """A label counts only where no layout explains it: elsewhere it is an organisation, a category or its owner."""
    layout = examined.owner.layout
    unexplained = examined.memory.namespace[len(layout.pattern.labels) if layout else 0 :]
    labels = [label for label in unexplained if label not in attachment.rules.reserved]
    return [examined.address.key, *labels]


def _shared_conversations(attachment: Attachment, held: Holdings, known: Clues) -> Iterator[LooseEnd]:
    for thread, owner in held.ambiguous_conversations.items():
        assert attachment.checkpoints
        rows = whole_rows.of_thread(attachment.checkpoints, thread.id)
        named = [
            row["metadata"].get(key) for row in rows["checkpoints"] for key in attachment.config.threads.metadata_keys
        ]
        texts = [*transcripts.texts(rows), *mentions.texts_of(named), thread.id]
        excerpt = sought_for([(held, known)]).people_in(texts).get(held.person, "")
        version = str(thread.checkpoints)
        yield LooseEnd(Category.SHARED_CONVERSATIONS, thread.id, owner, excerpt, version, True, thread.last_active)


def _in_memory(attachment: Attachment, sought: Sought, examined: Examined) -> Iterator[tuple[str, LooseEnd]]:
    memory = examined.memory
    in_address = sought.people_in(address_texts(attachment, examined))
    in_value = sought.people_in(mentions.texts_of(memory.value), partial(Masker.of, memory.address.key, memory.value))
    for person, excerpt in (in_address | in_value).items():
        end = (memory.address, examined.owner, excerpt, memory.fingerprint)
        yield person, LooseEnd(Category.MENTIONS, *end, redactable=person not in in_address, touched=memory.updated_at)


def _in_relations(examined: Examined, by_name: dict[str, list[Holdings]]) -> Iterator[tuple[str, LooseEnd]]:
    """An edge that gives their id or contact is a mention. One that gives their name may mean a namesake."""
    for person, excerpt, ends in _edges_to(examined, by_name):
        about = (examined.address, examined.owner, excerpt, examined.memory.fingerprint)
        yield person, LooseEnd(Category.CONNECTIONS, *about, True, examined.memory.updated_at, ends)


def _edges_to(examined: Examined, by_name: dict[str, list[Holdings]]) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """Each person whom its edges name, with those edges in words and the ways in which they spell the name."""
    named: dict[str, dict[str, Edge]] = defaultdict(dict)
    for edge in relations.edges(examined.memory.value, examined.owner.layout):
        for end in (edge.subject, edge.object):
            for held in by_name.get(relations.spelling(end), ()):
                if examined.address not in held.ambiguous_memories:
                    named[held.person][end] = edge
    for person, ends in named.items():
        yield (
            person,
            examined.masker.text("; ".join(" ".join(edge).strip() for edge in ends.values()))[:400],
            tuple(ends),
        )


def _in_conversations(
    attachment: Attachment, sought: Sought, sieve: Sieve, cases: Sequence[tuple[Holdings, Clues]]
) -> Iterator[tuple[str, LooseEnd]]:
    if not (tables := attachment.checkpoints):
        return
    by_source: dict[str, list[str]] = defaultdict(list)
    for held, clues in cases:
        for source in clues.sources:
            by_source[source].append(held.person)
    for unassigned in holdings.unassigned_conversations(attachment):
        sifted = sifting.conversations(tables, unassigned, sieve) | (unassigned & by_source.keys())
        for thread in conversations.describe(tables, sifted) if sifted else ():
            thread_id = thread.id
            rows = whole_rows.of_thread(tables, thread_id)
            in_id, in_text = sought.people_in([thread_id]), sought.people_in(transcripts.texts(rows))
            for person, excerpt in (dict.fromkeys(by_source.get(thread_id, ()), "") | in_id | in_text).items():
                end = (thread_id, Owner(Status.UNASSIGNED), excerpt, str(len(rows["checkpoints"])))
                redactable = person in in_text and person not in in_id
                yield person, LooseEnd(Category.UNASSIGNED_CONVERSATIONS, *end, redactable, thread.last_active)


def _in_history(
    attachment: Attachment,
    sought: Sought,
    sieve: Sieve,
    by_name: dict[str, list[Holdings]],
    aliases: set[str],
    theirs: set[Address],
) -> Iterator[tuple[str, LooseEnd]]:
    for model, columns in OUR_WORDS.items():
        others = worded(model).exclude(person__any=aliases).order_by("id")
        ids = sifting.ours(
            model._meta.db_table, ("key", *columns), "origin = 'flag'" if model is Finding else "true", sieve
        )
        for start in range(0, len(ids), READ_BATCH):
            for row in others.filter(id__any=ids[start : start + READ_BATCH]):
                address = Address(row.prefix, row.key)
                if address in theirs or aliases & set(row.candidates):
                    continue
                owner = Owner(Status.OWNED, frozenset([row.person])) if row.person else Owner(Status.UNASSIGNED)
                for person, excerpt in sought.people_in(words_of(row), partial(_masker_of_ours, row)).items():
                    yield person, LooseEnd(Category.HISTORY, address, owner, excerpt, touched=row.at)
                for kept in _versions(row) if by_name else ():
                    for person, excerpt, ends in _edges_to(snapshots.examine(attachment, address, kept), by_name):
                        yield (
                            person,
                            LooseEnd(Category.HISTORY, address, owner, excerpt, touched=row.at, spellings=ends),
                        )


def worded(model: Any) -> Any:
    """A finding holds words only if it is somebody's flag."""
    rows = model.objects.defer("vectors") if hasattr(model, "vectors") else model.objects.all()
    return rows.filter(origin=Finding.Origin.FLAG) if model is Finding else rows


def words_of(row: Any) -> Iterator[str]:
    for name in ("key", *OUR_WORDS[type(row)]):
        held = getattr(row, name)
        yield from mentions.texts_of(values.loads(held["raw"]) if isinstance(held, dict) else held)


def _versions(row: Any) -> list[dict[str, Any]]:
    return [held for name in OUR_WORDS[type(row)] if isinstance(held := getattr(row, name), dict)]


def _masker_of_ours(row: Any) -> Masker:
    masker = Masker.of(row.key, *(values.loads(kept["raw"]) for kept in _versions(row)))
    return Masker([*masker.secrets, *getattr(row, "secrets", ())])
