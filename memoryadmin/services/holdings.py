"""What the agents' tables hold about people, read live."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from memoryadmin.models import Conversation, ThreadOwner
from memoryadmin.models.base import among
from memoryadmin.rules.ownership import Owner, Spellings, Status
from memoryadmin.rules.patterns import Address
from memoryadmin.services import owned
from memoryadmin.services.attachment import Attachment
from memoryadmin.store import conversations, database, memories
from memoryadmin.store.conversations import Thread

THREAD_BATCH = 1000


@dataclass
class Holdings:
    # The ids of one person.
    people: tuple[str, ...]
    # Those, and their labels where these can stand for nobody else. Our own rows may carry either.
    aliases: set[str]
    memories: dict[Address, Owner] = field(default_factory=dict)
    conversations: dict[Thread, Owner] = field(default_factory=dict)
    ambiguous_memories: dict[Address, Owner] = field(default_factory=dict)
    ambiguous_conversations: dict[Thread, Owner] = field(default_factory=dict)
    # When each memory was created and last updated.
    dates: dict[Address, tuple[datetime | None, datetime | None]] = field(default_factory=dict)
    # With a cut-off: the memories touched after it, and whatever of all that was touched had begun before it.
    cutoff: datetime | None = None
    newer_memories: set[Address] = field(default_factory=set)
    updated_since: list[str] = field(default_factory=list)

    @property
    def person(self) -> str:
        return self.people[0]

    @property
    def is_empty(self) -> bool:
        return not (self.memories or self.conversations or self.ambiguous_memories or self.ambiguous_conversations)

    def owns(self, owner: Owner) -> bool:
        """What is ambiguous only between this person's own ids is theirs."""
        return owner.candidates <= self.aliases and (owner.status is Status.OWNED or len(owner.candidates) > 1)

    def keep_what_follows(self, cutoff: datetime) -> None:
        def is_newer(name: str, began: datetime | None, touched: datetime | None) -> bool:
            if touched and touched > cutoff and not (began and began > cutoff):
                self.updated_since.append(name)
            return any(moment and moment > cutoff for moment in (began, touched))

        self.cutoff = cutoff
        self.newer_memories = {at for at in self.memories if is_newer(" / ".join(at), *self.dates[at])}
        self.memories = {at: owner for at, owner in self.memories.items() if at not in self.newer_memories}
        self.conversations = {
            one: owner
            for one, owner in self.conversations.items()
            if not is_newer(one.id, one.started, one.last_active)
        }


@dataclass(frozen=True)
class Leads:
    """Where to look, besides where an index leads, in place of a scan. What is found there is judged live."""

    memories: Collection[Address]
    # None to scan the checkpointer all the same.
    conversations: Collection[str] | None
    # Whether each id that a conversation's id may hold is somebody's. It fills as they are looked up.
    known: dict[str, bool] = field(default_factory=dict)

    @classmethod
    def to(cls, surveyed: Sequence[Holdings]) -> "Leads":
        return cls(
            [address for held in surveyed for address in held.dates],
            [thread.id for held in surveyed for thread in (*held.conversations, *held.ambiguous_conversations)],
        )


def listed_leads(attachment: Attachment, people: Collection[str]) -> Leads | None:
    """As of the last sync. None in a store where a scan is as quick."""
    if owned.is_quick_to_scan(attachment):
        return None
    ids = [*people, *map(attachment.rules.label, people)]
    return Leads(owned.catalogued(attachment, people), listed_conversations(ids))


def listed_conversations(people: Collection[str]) -> set[str]:
    """Theirs, or perhaps theirs, as of the last sync."""
    listed = among(Conversation.objects.all(), person=people) | Conversation.objects.filter(candidates__perhaps=people)
    return set(listed.values_list("thread_id", flat=True))


def leads_from_catalog(attachment: Attachment, people: Collection[str], spellings: Spellings) -> Leads | None:
    """For deleting. They may be out of date, so a live scan must follow."""
    leads = listed_leads(attachment, people)
    if not (leads and attachment.checkpoints and attachment.config.threads.id_patterns):
        return leads
    # Live, because whose these are can depend on rows that are about to go.
    ids = [*people, *map(attachment.rules.label, people)]
    threads = conversations.candidates(attachment.checkpoints, attachment.config.threads, ids, by_metadata=False)
    threads.update(leads.conversations or ())
    conversation_owners(attachment, threads, _known_live(attachment, spellings, leads.known))
    return replace(leads, conversations=threads)


def survey(
    attachment: Attachment, groups: Sequence[Sequence[str]], spellings: Spellings, leads: Leads | None = None
) -> list[Holdings]:
    """One scan of the store and one of the checkpointer, for all together. Each group is the ids of one person."""
    rules = attachment.rules
    surveyed = [Holdings(tuple(ids), set(ids)) for ids in groups]
    by_id = {person: held for held in surveyed for person in held.people}
    for person, held in by_id.items():
        if set(spellings(label := rules.label(person))) <= set(held.people):
            held.aliases.add(label)
    headers = memories.candidates(attachment.store, rules, by_id, scan=leads is None)
    if unseen := set(leads.memories if leads else ()) - {header.address for header in headers}:
        headers += memories.headers(attachment.store, rules, unseen)
    for header in headers:
        owner = rules.of_memory(*header.address, header.fields, spellings)
        for held in (by_id[person] for person in owner.candidates if person in by_id):
            (held.memories if held.owns(owner) else held.ambiguous_memories)[header.address] = owner
            held.dates[header.address] = header.created_at, header.updated_at
    if checkpoints := attachment.checkpoints:
        by_alias = {alias: held for held in surveyed for alias in held.aliases}
        threads = conversations.describe(
            checkpoints, _thread_candidates(attachment, by_alias, leads.conversations if leads else None)
        )
        known_among = _known_live(attachment, spellings, leads.known if leads else {})
        owners = conversation_owners(attachment, [thread.id for thread in threads], known_among)
        for thread in threads:
            owner = owners[thread.id]
            for held in (by_alias[person] for person in owner.candidates if person in by_alias):
                (held.conversations if held.owns(owner) else held.ambiguous_conversations)[thread] = owner
    return surveyed


def claim_conversations(attachment: Attachment, claims: Sequence[tuple[Holdings, Collection[str]]]) -> None:
    """A run in flight can write an erased conversation back without naming its owner. Its id still does."""
    by_thread = {thread_id: held for held, thread_ids in claims for thread_id in thread_ids}
    if by_thread and attachment.checkpoints:
        threads = conversations.describe(attachment.checkpoints, by_thread)
        owners = conversation_owners(attachment, [thread.id for thread in threads], set)
        for thread in (thread for thread in threads if owners[thread.id].status is Status.UNASSIGNED):
            by_thread[thread.id].conversations[thread] = owners[thread.id]


def lock(attachment: Attachment, surveyed: Sequence[Holdings], spellings: Spellings) -> None:
    """Lock what is theirs without waiting, and make sure that it still is."""
    owners = {address: (held, owner) for held in surveyed for address, owner in held.memories.items()}
    database.never_wait()
    for header in memories.headers(attachment.store, attachment.rules, owners, lock=True):
        held, owner = owners[header.address]
        rewritten = held.cutoff and header.updated_at != held.dates[header.address][1]
        if rewritten or attachment.rules.of_memory(*header.address, header.fields, spellings) != owner:
            raise database.Contended
    if threads := [thread.id for held in surveyed for thread in held.conversations]:
        assert attachment.checkpoints
        database.never_wait(attachment.checkpoints.alias)
        conversations.lock(attachment.checkpoints, threads)


def all_conversations(attachment: Attachment) -> Iterator[dict[str, Owner]]:
    """In batches. An id that reads in several ways is ambiguous here."""
    after = None
    while attachment.checkpoints:
        if not (batch := conversations.next_ids(attachment.checkpoints, after=after, limit=THREAD_BATCH)):
            return
        yield conversation_owners(attachment, batch, set)
        after = batch[-1]


def unassigned_conversations(attachment: Attachment) -> Iterator[set[str]]:
    """In batches."""
    assert attachment.checkpoints
    for batch in conversations.perhaps_unnamed(attachment.checkpoints, attachment.config.threads):
        owners = conversation_owners(attachment, batch, set)
        yield {thread_id for thread_id, owner in owners.items() if owner.status is Status.UNASSIGNED}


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


def conversations_of(attachment: Attachment, person: str) -> list[str]:
    """Theirs, and those that may be."""
    candidates = _thread_candidates(attachment, [person]) if attachment.checkpoints else set()
    owners = conversation_owners(attachment, candidates, set) if candidates else {}
    return [thread_id for thread_id, owner in owners.items() if person in owner.candidates]


def _thread_candidates(
    attachment: Attachment, people: Collection[str], leads: Collection[str] | None = None
) -> set[str]:
    assert attachment.checkpoints
    found = (
        conversations.candidates(attachment.checkpoints, attachment.config.threads, people)
        if leads is None
        else set(leads)
    )
    found.update(thread_id for thread_id, _person in _our_records(attachment, person=people))
    return found | attachment.conversation_owners.threads_of(people) if attachment.conversation_owners else found


def _recorded_owners(attachment: Attachment, thread_ids: Collection[str]) -> dict[str, set[str]]:
    assert attachment.checkpoints
    recorded = conversations.named_in_metadata(attachment.checkpoints, attachment.config.threads, thread_ids)
    for thread_id, person in _our_records(attachment, thread_id=thread_ids):
        recorded[thread_id].add(person)
    if attachment.conversation_owners:
        for thread_id, people in attachment.conversation_owners.of_threads(thread_ids).items():
            recorded[thread_id] |= people
    return recorded


def _our_records(attachment: Attachment, **condition: Collection[str]) -> list[tuple[str, str]]:
    return (
        list(among(ThreadOwner.objects.all(), **condition).values_list("thread_id", "person"))
        if attachment.stored
        else []
    )


def _known_live(attachment: Attachment, spellings: Spellings, seen: dict[str, bool]) -> Callable[[set[str]], set[str]]:
    def known_among(people: set[str]) -> set[str]:
        if unseen := people - seen.keys():
            known = set(attachment.directory.look_up(unseen)) if attachment.directory else set()
            for header in memories.candidates(attachment.store, attachment.rules, unseen):
                known |= attachment.rules.of_memory(*header.address, header.fields, spellings).candidates
            known = known.union(*_recorded_owners(attachment, _thread_candidates(attachment, unseen)).values())
            seen.update({person: person in known for person in unseen})
        return {person for person in people if seen[person]}

    return known_among
