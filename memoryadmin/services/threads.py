"""One conversation: reading it, saying whose it is, deleting it and pruning it."""

from collections.abc import Callable
from dataclasses import dataclass

from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidField, InvalidInput, NotFound
from memoryadmin.models import Action, CatalogEntry, Person, ThreadOwner
from memoryadmin.rules import dialogue, ownership, provenance
from memoryadmin.rules.dialogue import Transcript
from memoryadmin.rules.ownership import Owner, Status
from memoryadmin.rules.patterns import Address
from memoryadmin.services import audit, browse, catalog, conversation_catalog, holdings, people, protections, reach
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, attach, write_lock
from memoryadmin.store import conversations, database, pruning, transcript_rows
from memoryadmin.store.conversations import Thread

MEMORIES_READ = 500
MEMORIES_SHOWN = 20


class Moved(InvalidInput):
    """The conversation has gone on since somebody looked."""


@dataclass(frozen=True)
class Opened:
    thread: Thread
    owner: Owner
    person: Person | None
    assigned: ThreadOwner | None
    transcript: Transcript
    # False when it is so large that older versions were not read.
    complete: bool
    # The memories that name it as their source.
    remembered: list[browse.Listed]
    oversized: bool


def look_up(attachment: Attachment, thread_id: str) -> tuple[Thread, Owner]:
    found = conversations.describe(attachment.checkpoints, [thread_id]) if attachment.checkpoints else []
    owner = holdings.conversation_owners(attachment, [thread_id], people.known_among)[thread_id] if found else None
    if owner is None or reach.of(attachment, {owner.person} - {""}) is not reach.Reach.ALL:
        raise NotFound(_("This conversation does not exist. It may have been deleted or erased."))
    return found[0], owner


def describe(actor: Actor, thread_id: str) -> tuple[Thread, Owner]:
    actor.require(Permission.READ, honours_limit=True)
    return look_up(attach(), thread_id)


def read(actor: Actor, thread_id: str) -> Opened:
    actor.require(Permission.READ, honours_limit=True)
    attachment = attach()
    thread, owner = look_up(attachment, thread_id)
    audit.record_each(actor, Action.CONVERSATION_VIEWED, [(person, {}) for person in owner.candidates or [""]])
    theirs = _memories_near(attachment, thread_id, owner)
    transcript, complete = transcript_of(attachment, thread_id)
    sourced = [one for one in theirs if any(names(fact.provenance.source, thread_id) for fact in one.unmasked.facts)]
    return Opened(
        thread,
        owner,
        people.named([owner.person]).get(owner.person),
        ThreadOwner.objects.filter(thread_id=thread_id, origin=ThreadOwner.Origin.HAND).first(),
        dialogue.masked(transcript, [secret for one in theirs for secret in one.masker.secrets]),
        complete,
        browse.listed(sourced[:MEMORIES_SHOWN]),
        thread.size > attachment.config.retention.oversized_bytes,
    )


def transcript_of(attachment: Attachment, thread_id: str) -> tuple[Transcript, bool]:
    """Not masked."""
    assert attachment.checkpoints
    rows, complete = transcript_rows.for_reading(attachment.checkpoints, thread_id)
    return dialogue.read(rows), complete


def known_secrets(attachment: Attachment, thread_id: str, examined: Examined) -> list[str]:
    """For quoting a conversation beside one of its person's memories."""
    near = [examined, *_memories_near(attachment, thread_id, examined.owner)]
    return [secret for one in near for secret in one.masker.secrets]


def names(source: str, thread_id: str) -> bool:
    return bool(source) and thread_id in provenance.conversation_ids(source)


def assign(actor: Actor, thread_id: str, to: str) -> str:
    """`to` is an id, an e-mail or a phone, or empty to take an assignment back. Returns the person."""
    actor.require(Permission.EDIT)
    # With `[people] dots`, the list may know them only by their label.
    meant = [to] if not to or people.known_among({to, attach().rules.label(to)}) else people.resolve([to])[to]
    if len(meant) != 1:
        said = (
            _("Several people have that contact. Give the id.") if meant else _("Nobody has that id, e-mail or phone.")
        )
        raise InvalidField("person", said)

    def attempt() -> None:
        attachment = attach()
        with attachment.writing():
            by_hand = ThreadOwner.objects.filter(thread_id=thread_id, origin=ThreadOwner.Origin.HAND)
            earlier = list(by_hand.values_list("person", flat=True))
            protections.refuse_changes(earlier, attachment.rules, removing=True)
            by_hand.delete()
            if to:
                ownership.check_id(meant[0])
                if look_up(attachment, thread_id)[1].status is not Status.UNASSIGNED:
                    raise InvalidInput(_("The conversation itself says whose it is, so it cannot be assigned."))
                origin = ThreadOwner.Origin.HAND
                ThreadOwner.objects.create(thread_id=thread_id, person=meant[0], origin=origin, account=actor.name)
            audit.record_each(actor, Action.CONVERSATION_ASSIGNED, [(one, {}) for one in {*earlier, *meant} - {""}])
            conversation_catalog.refresh(attachment, [thread_id])

    database.retrying(attempt)
    return meant[0]


def delete(actor: Actor, thread_id: str, *, seen: str, then: Callable[[], None] = lambda: None) -> Owner:
    """There is no undo. `seen` is the version that was shown, and `then` runs in the transaction."""
    actor.require(Permission.EDIT, honours_limit=True)

    def attempt() -> Owner:
        attachment = attach()
        attachment.require_privileges()
        if attachment.checkpointer_apart:
            # Two databases cannot commit together, so the intent is on record first.
            _record(actor, Action.CONVERSATION_DELETION_BEGUN, *_as_seen(attachment, thread_id, seen))
        with attachment.writing(), attachment.in_checkpointer():
            assert attachment.checkpoints
            then()
            database.never_wait(attachment.checkpoints.alias)
            conversations.lock(attachment.checkpoints, [thread_id])
            thread, owner = _as_seen(attachment, thread_id, seen)
            conversations.delete(attachment.checkpoints, [thread_id])
            ThreadOwner.objects.filter(thread_id=thread_id).delete()
            _record(actor, Action.CONVERSATION_DELETED, thread, owner)
            conversation_catalog.refresh(attachment, [thread_id])
        return owner

    look_up(attach(), thread_id)
    return database.retrying(attempt)


def prune(actor: Actor, thread_id: str, *, seen: str) -> None:
    """Pruning loses the checkpoints that name the owner, so we keep that first. It cannot share our transaction."""
    actor.require(Permission.EDIT)
    attachment = attach()
    with write_lock():
        thread, owner = _as_seen(attachment, thread_id, seen)
        if owner.status is Status.AMBIGUOUS:
            raise Moved(_("Several people have used this conversation, and pruning would hide that."))
        if owner.person and not ThreadOwner.objects.filter(thread_id=thread_id, person=owner.person).exists():
            origin = ThreadOwner.Origin.PRUNING
            ThreadOwner.objects.create(thread_id=thread_id, person=owner.person, origin=origin, account=actor.name)
        _record(actor, Action.PRUNING_BEGUN, thread, owner)
    tables = attachment.checkpoints
    assert tables
    database.retrying(lambda: pruning.prune(tables, thread_id))
    with write_lock():
        for left in conversations.describe(tables, [thread_id]):
            _record(actor, Action.PRUNED, left, owner)
        conversation_catalog.refresh(attachment, [thread_id])


def _as_seen(attachment: Attachment, thread_id: str, seen: str) -> tuple[Thread, Owner]:
    thread, owner = look_up(attachment, thread_id)
    protections.refuse_changes(owner.candidates, attachment.rules, removing=True)
    if thread.version != seen:
        raise Moved(_("The conversation has gone on since you opened it, so it was left alone. Read it again."))
    return thread, owner


def _record(actor: Actor, action: Action, thread: Thread, owner: Owner) -> None:
    audit.record_each(
        actor, action, [(person, {"checkpoints": thread.checkpoints}) for person in owner.candidates or [""]]
    )


def _memories_near(attachment: Attachment, thread_id: str, owner: Owner) -> list[Examined]:
    """Those of its people, and any whose source is exactly its id."""
    named = list(CatalogEntry.objects.filter(sources__contains=[thread_id]).values_list("prefix", "key"))[
        :MEMORIES_SHOWN
    ]
    theirs = sorted(catalog.entries_of(owner.candidates), key=lambda entry: -entry[1])[:MEMORIES_READ]
    return attachment.read(dict.fromkeys(Address(*row) for row in (*named, *(entry[2:] for entry in theirs))))
