"""Erasing people: all of each one, nothing of anyone else, and a recount that says whether it worked."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from memoryadmin.errors import MemoryAdminError
from memoryadmin.models import Action, CatalogEntry, Conversation, Erasure, Person
from memoryadmin.rules import ownership, values
from memoryadmin.rules.ownership import Spellings, Status
from memoryadmin.services import audit, holdings, paging
from memoryadmin.services import people as people_service
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, attach
from memoryadmin.services.erasers import ERASERS, Eraser
from memoryadmin.services.holdings import Holdings
from memoryadmin.store import conversations, database, memories, tables, vectors, writes

PEOPLE_PER_BATCH = 200

CATEGORIES = {
    "memories": gettext_lazy("Memories"),
    "embeddings": gettext_lazy("Embeddings"),
    "conversations": gettext_lazy("Conversations"),
    "checkpoints": gettext_lazy("Checkpoints"),
    "blobs": gettext_lazy("Checkpoint blobs"),
    "writes": gettext_lazy("Checkpoint writes"),
    "revisions": gettext_lazy("Changes in our history"),
    "confirmations": gettext_lazy("Confirmations"),
    "catalog": gettext_lazy("Rows in our catalog"),
    "ambiguous_memories": gettext_lazy("Ambiguous memories"),
    "ambiguous_conversations": gettext_lazy("Ambiguous conversations"),
}


class PreviewOutdated(MemoryAdminError):
    exit_code = 1


@dataclass
class Plan:
    """What erasing one person would delete, as of one look at the live tables."""

    held: Holdings
    ours: dict[Eraser, set[int]]
    embeddings: int
    suggestions: list[Person] = field(default_factory=list)

    @property
    def person(self) -> str:
        return self.held.person

    @property
    def counts(self) -> dict[str, int]:
        threads = self.held.conversations
        counts = Counter(memories=len(self.held.memories), embeddings=self.embeddings, conversations=len(threads))
        counts.update({name: sum(getattr(one, name) for one in threads) for name in ("checkpoints", "blobs", "writes")})
        for eraser, row_ids in self.ours.items():
            counts[eraser.category] += len(row_ids)
        return dict(counts)

    @property
    def undecided(self) -> dict[str, int]:
        return {name: len(getattr(self.held, name)) for name in ("ambiguous_memories", "ambiguous_conversations")}

    @property
    def found(self) -> bool:
        return any(self.counts.values()) or any(self.undecided.values())

    @property
    def namespaces(self) -> list[tuple[str, int]]:
        return Counter(address.prefix for address in self.held.memories).most_common()

    @property
    def choices(self) -> dict[str, tuple[object, ownership.Owner]]:
        """The ambiguous memories and conversations, under the tokens by which somebody decides to erase them."""
        held = self.held
        items = [*held.ambiguous_memories.items(), *held.ambiguous_conversations.items()]
        return {_token(item): (item, owner) for item, owner in items}

    @property
    def fingerprint(self) -> str:
        return values.digest(sorted([*map(_token, [*self.held.memories, *self.held.conversations]), *self.choices]))


@dataclass(frozen=True)
class Result:
    person: str
    record: Erasure
    suggestions: list[Person]


def preview(actor: Actor, people: Sequence[str]) -> list[Plan]:
    attachment = _prepare(actor, people)
    spellings = holdings.live_spellings(attachment, people)
    plans = [plan for batch in _batches(people) for plan in _plans(attachment, batch, spellings)]
    for plan in plans:
        if not plan.found:
            plan.suggestions = people_service.suggest(attachment, plan.person)
    return plans


def erase(
    actor: Actor, people: Sequence[str], *, previewed: str = "", decided: Collection[str] = ()
) -> Iterator[Result]:
    """With `previewed`, a plan's fingerprint, nothing is erased if the person has gained or lost rows since.

    `decided` has tokens from the plan's `choices`. Any other ambiguous row stays, and the erasure is incomplete.
    """
    attachment = _prepare(actor, people)
    checkpoints = attachment.checkpoints
    tables.require_privileges([*attachment.store.all, *(checkpoints.all if checkpoints else [])])
    # Read once: deleting one person's conversations must not make their twin's label look unambiguous.
    spellings = holdings.live_spellings(attachment, people)
    for batch in _batches(people):
        if checkpoints and checkpoints.alias != database.MAIN:
            # Two databases cannot commit together, so the intent is on record first. A second run finishes the job.
            with transaction.atomic():
                for person in batch:
                    audit.record(actor, Action.ERASURE_BEGUN, person=person)
        records = database.retrying(lambda batch=batch: _erase(actor, batch, spellings, previewed, decided))  # type: ignore[misc]
        yield from _recount(actor, records, spellings)


def not_reached(actor: Actor) -> list[str]:
    """What an erasure leaves, for the person who has to answer for it."""
    actor.require(Permission.ERASE)
    attachment = attach()
    notes = []
    if count := CatalogEntry.objects.filter(status=Status.UNASSIGNED).count():
        note = ngettext(
            "%(count)d memory that no layout gives to anyone.",
            "%(count)d memories that no layout gives to anyone.",
            count,
        )
        notes.append(note % {"count": count})
    if count := Conversation.objects.filter(status=Status.UNASSIGNED).count():
        note = ngettext(
            "%(count)d conversation with no owner on record.", "%(count)d conversations with no owner on record.", count
        )
        notes.append(note % {"count": count})
    used = attachment.checkpoints and attachment.checkpoints.checkpoints.schema
    if others := [schema for schema in tables.checkpoint_schemas() if schema != used]:
        notes.append(
            _("Conversations in another schema (%(names)s); see [threads] schema.") % {"names": ", ".join(others)}
        )
    if own := [source.table.title for source in (attachment.directory, attachment.conversation_owners) if source]:
        notes.append(_("Your application's own tables, such as %(names)s.") % {"names": ", ".join(own)})
    return [
        *notes,
        _("Mentions of the person in other people's or shared memories and conversations."),
        _("Backups, replicas' logs, and PostgreSQL's write-ahead log and dead rows, until they are overwritten."),
        _("Traces, and whatever the model provider keeps."),
    ]


def records(actor: Actor, *, person: str = "", cursor: str = "") -> paging.Page[Erasure]:
    actor.require(Permission.READ_ERASURES)
    rows = Erasure.objects.filter(person_hash=audit.person_hash(person)) if person else Erasure.objects.all()
    return paging.newest_first(rows, "at", cursor=cursor)


def _prepare(actor: Actor, people: Sequence[str]) -> Attachment:
    actor.require(Permission.ERASE)
    for person in people:
        ownership.check_id(person)
    attachment = attach()
    attachment.require_confirmed()
    return attachment


def _batches(people: Sequence[str]) -> list[list[str]]:
    unique = list(dict.fromkeys(people))
    return [unique[start : start + PEOPLE_PER_BATCH] for start in range(0, len(unique), PEOPLE_PER_BATCH)]


def _token(item: object) -> str:
    return values.digest(item.id if isinstance(item, conversations.Thread) else list(item))  # type: ignore[call-overload]


def _plans(attachment: Attachment, people: list[str], spellings: Spellings) -> list[Plan]:
    return _planned(attachment, list(holdings.survey(attachment, people, spellings).values()))


def _planned(attachment: Attachment, surveyed: list[Holdings]) -> list[Plan]:
    ours = {eraser: eraser.find(surveyed) for eraser in ERASERS}
    embedded = vectors.counts(attachment.store, (address for held in surveyed for address in held.memories))
    return [
        Plan(
            held,
            {eraser: rows[held.person] for eraser, rows in ours.items()},
            sum(embedded[at] for at in held.memories),
        )
        for held in surveyed
    ]


def _erase(
    actor: Actor, people: list[str], spellings: Spellings, previewed: str, decided: Collection[str]
) -> dict[str, Erasure]:
    attachment = attach()
    checkpoints = attachment.checkpoints
    apart = checkpoints and checkpoints.alias != database.MAIN
    with attachment.writing(), transaction.atomic(using=database.CHECKPOINTS) if apart else nullcontext():
        plans = _plans(attachment, people, spellings)
        if previewed and [plan.fingerprint for plan in plans] != [previewed]:
            raise PreviewOutdated(_("This person's data changed after the preview, so nothing was erased. Look again."))
        if decided:
            plans = _planned(attachment, [_with_decisions(plan.held, decided) for plan in plans])
        _delete(attachment, plans, spellings)
        return {plan.person: _record(actor, plan) for plan in plans}


def _with_decisions(held: Holdings, decided: Collection[str]) -> Holdings:
    for address in [address for address in held.ambiguous_memories if _token(address) in decided]:
        held.memories[address] = held.ambiguous_memories.pop(address)
    for thread in [thread for thread in held.ambiguous_conversations if _token(thread) in decided]:
        held.conversations[thread] = held.ambiguous_conversations.pop(thread)
    return held


def _delete(attachment: Attachment, plans: list[Plan], spellings: Spellings) -> None:
    doomed = {address: owner for plan in plans for address, owner in plan.held.memories.items()}
    threads = [thread.id for plan in plans for thread in plan.held.conversations]
    # Our own rows first: that can take a while, and the agents must not wait for it.
    for eraser in ERASERS:
        eraser.delete([row_id for plan in plans for row_id in plan.ours[eraser]])
    database.never_wait()
    for header in memories.headers(attachment.store, attachment.rules, doomed, lock=True):
        if attachment.rules.of_memory(*header.address, header.fields, spellings) != doomed[header.address]:
            raise database.Contended
    if threads and (checkpoints := attachment.checkpoints):
        database.never_wait(checkpoints.alias)
        conversations.lock(checkpoints, threads)
        conversations.delete(checkpoints, threads)
    writes.delete(attachment.store, doomed)


def _record(actor: Actor, plan: Plan) -> Erasure:
    deleted = plan.counts
    if any(deleted.values()) or not plan.found:
        action = Action.ERASED if plan.found else Action.NOTHING_TO_ERASE
        audit.record(actor, action, person=plan.person, counts=_nonzero(deleted))
    return Erasure.objects.create(
        person_hash=audit.person_hash(plan.person),
        account=actor.name,
        at=timezone.now(),
        outcome=Erasure.Outcome.UNVERIFIED if plan.found else Erasure.Outcome.NOTHING_FOUND,
        deleted=deleted,
        remaining={},
    )


def _recount(actor: Actor, records: dict[str, Erasure], spellings: Spellings) -> list[Result]:
    attachment = attach()
    erased = [person for person, record in records.items() if record.outcome == Erasure.Outcome.UNVERIFIED]
    plans = _plans(attachment, erased, spellings) if erased else []
    with transaction.atomic():
        for plan in plans:
            record = records[plan.person]
            record.remaining = _nonzero(plan.counts | plan.undecided)
            record.outcome = Erasure.Outcome.INCOMPLETE if plan.found else Erasure.Outcome.ERASED
            record.save(update_fields=["remaining", "outcome"])
            audit.record(
                actor, Action.RECOUNTED, person=plan.person, counts={"remaining": sum(record.remaining.values())}
            )
    return [
        Result(person, record, [] if person in erased else people_service.suggest(attachment, person))
        for person, record in records.items()
    ]


def _nonzero(counts: dict[str, int]) -> dict[str, int]:
    return {category: count for category, count in counts.items() if count}
