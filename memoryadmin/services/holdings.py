"""What the agents' tables hold about people, read live."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

from memoryadmin.rules import patterns
from memoryadmin.rules.ownership import Owner, Spellings, Status, ids_in
from memoryadmin.rules.patterns import Address
from memoryadmin.services.attachment import Attachment
from memoryadmin.store import conversations, memories
from memoryadmin.store.conversations import Thread

THREAD_BATCH = 1000


@dataclass
class Holdings:
    person: str
    # The id, and its label where that can stand for nobody else. Our own rows may carry either.
    aliases: set[str]
    memories: dict[Address, Owner] = field(default_factory=dict)
    conversations: dict[Thread, Owner] = field(default_factory=dict)
    ambiguous_memories: dict[Address, Owner] = field(default_factory=dict)
    ambiguous_conversations: dict[Thread, Owner] = field(default_factory=dict)


def survey(attachment: Attachment, people: Collection[str], spellings: Spellings) -> dict[str, Holdings]:
    """One scan of the store and one of the checkpointer, for all of these people together."""
    rules = attachment.rules
    found = {}
    for person in people:
        label = rules.label(person)
        found[person] = Holdings(person, {person, label} if set(spellings(label)) <= {person} else {person})
    for header in memories.candidates(attachment.store, rules, people):
        owner = rules.of_memory(*header.address, header.fields, spellings)
        for held in (found[person] for person in owner.candidates if person in found):
            (held.memories if owner.status is Status.OWNED else held.ambiguous_memories)[header.address] = owner
    if checkpoints := attachment.checkpoints:
        threads = conversations.describe(checkpoints, _thread_candidates(attachment, people))
        owners = conversation_owners(attachment, [thread.id for thread in threads], _known_live(attachment, spellings))
        for thread in threads:
            owner = owners[thread.id]
            for held in (found[person] for person in owner.candidates if person in found):
                (held.conversations if owner.status is Status.OWNED else held.ambiguous_conversations)[thread] = owner
    return found


def conversation_owners(
    attachment: Attachment, thread_ids: Collection[str], known_among: Callable[[set[str]], set[str]]
) -> dict[str, Owner]:
    """`known_among` settles ids that read in several ways: `{person}-*` fits both `u` and `u-1` in `u-1-x`."""
    recorded = _recorded_owners(attachment, thread_ids)
    readings = (attachment.rules.readings(thread_id) for thread_id in thread_ids if not recorded[thread_id])
    unsure = {person for people in readings if len(people) > 1 for person in people}
    known = known_among(unsure) if unsure else set()
    return {
        thread_id: attachment.rules.of_conversation(thread_id, recorded[thread_id], known.__contains__)
        for thread_id in thread_ids
    }


def live_spellings(attachment: Attachment, also: Collection[str] = ()) -> Spellings:
    """With `[people] dots`: the ids behind each label, from every place where an id keeps its dots."""
    by_label: dict[str, set[str]] = defaultdict(set)
    if dots := attachment.config.people.dots:
        for people in (also, *_exact_ids(attachment)):
            for person in people:
                if dots in (label := attachment.rules.label(person)):
                    by_label[label].add(person)
    return lambda label: by_label.get(label, ())


def _exact_ids(attachment: Attachment) -> Iterator[Collection[str]]:
    for table in (attachment.directory, attachment.conversation_owners):
        if table:
            yield table.ids()
    for layout in attachment.config.layouts:
        if layout.keyed_by_person or layout.person_field:
            for key, held in memories.exact_ids(attachment.store, layout):
                yield ids_in(held) | ids_in(patterns.bind(layout.key or "", key))
    after = None
    while attachment.checkpoints:
        if not (batch := conversations.next_ids(attachment.checkpoints, after=after, limit=THREAD_BATCH)):
            break
        yield from (owner.candidates for owner in conversation_owners(attachment, batch, set).values())
        after = batch[-1]


def _thread_candidates(attachment: Attachment, people: Collection[str]) -> set[str]:
    assert attachment.checkpoints
    found = conversations.candidates(attachment.checkpoints, attachment.config.threads, people)
    return found | attachment.conversation_owners.threads_of(people) if attachment.conversation_owners else found


def _recorded_owners(attachment: Attachment, thread_ids: Collection[str]) -> dict[str, set[str]]:
    assert attachment.checkpoints
    recorded = conversations.named_in_metadata(attachment.checkpoints, attachment.config.threads, thread_ids)
    if attachment.conversation_owners:
        for thread_id, people in attachment.conversation_owners.of_threads(thread_ids).items():
            recorded[thread_id] |= people
    return recorded


def _known_live(attachment: Attachment, spellings: Spellings) -> Callable[[set[str]], set[str]]:
    def known_among(people: set[str]) -> set[str]:
        known = set(attachment.directory.look_up(people)) if attachment.directory else set()
        for header in memories.candidates(attachment.store, attachment.rules, people):
            known |= attachment.rules.of_memory(*header.address, header.fields, spellings).candidates
        return known.union(*_recorded_owners(attachment, _thread_candidates(attachment, people)).values()) & people

    return known_among
