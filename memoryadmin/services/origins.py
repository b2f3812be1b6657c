"""Which conversation a fact came from: the one that its source names, or else the likeliest."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Q, QuerySet

from memoryadmin.models import Action, Conversation
from memoryadmin.rules import dialogue, origins
from memoryadmin.rules.dialogue import Message
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.ownership import Status
from memoryadmin.services import audit, captured, citations, echoes, edit, holdings, limits, reach, revise, threads
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, attach

# A fact may be extracted some time after its conversation has ended.
LATER = timedelta(hours=1)
MAX_READ = 12
QUOTED = 3


@dataclass(frozen=True)
class Origin:
    examined: Examined
    fact: Fact
    thread_id: str = ""
    # The fact's own source, or the guard, names the conversation. Otherwise it is inferred, on this basis.
    named: bool = False
    basis: str = ""
    message: int = 0
    quoted: tuple[Message, ...] = ()


def trace(actor: Actor, ref: revise.Ref) -> Origin:
    actor.require(Permission.READ, honours_limit=True)
    attachment = attach()
    examined, fact = revise.locate(attachment, ref)
    fact = fact or edit.whole(examined)
    if not attachment.checkpoints or reach.of(attachment, examined.owner.candidates) is not reach.Reach.ALL:
        return Origin(examined, fact)
    named = citations.named_by([(examined, fact)]).get((examined.owner.person, fact.provenance.source), "")
    moments = _written_at(examined, fact)
    if seen := citations.recorded(attachment, [examined.address]).get((examined.address, fact.fingerprint)):
        named, moments = named or seen.conversation, [seen.first_seen, *moments]
    theirs, unassigned = ([named], []) if named else _candidates(attachment, examined, fact, moments)
    plain = examined.unmasked.at(fact.path) or fact
    transcripts = {thread_id: threads.transcript_of(attachment, thread_id)[0] for thread_id in (*theirs, *unassigned)}
    said = plain.text or plain.details_line, examined.address.key, moments
    guess = origins.infer(*said, transcripts)
    # Nothing but the writing call itself ties a conversation without an owner to this person.
    if guess and guess.thread_id in unassigned and guess.basis != "tool_call":
        guess = origins.infer(*said, {thread_id: transcripts[thread_id] for thread_id in theirs})
    if guess is None:
        return Origin(examined, fact, named, bool(named))
    audit.record(actor, Action.CONVERSATION_VIEWED, person=examined.owner.person)
    messages = dialogue.masked(
        transcripts[guess.thread_id], threads.known_secrets(attachment, guess.thread_id, examined)
    ).messages
    quoted = messages[max(guess.message - QUOTED + 1, 0) : guess.message + 1]
    return Origin(examined, fact, guess.thread_id, bool(named), guess.basis, guess.message, quoted)


def _written_at(examined: Examined, fact: Fact) -> list[datetime]:
    recorded = captured.by_agent().filter(**examined.address._asdict()).order_by("-at").values_list("at", flat=True)
    memory = examined.memory
    return [*dict.fromkeys(filter(None, (fact.provenance.dated, memory.updated_at, memory.created_at, *recorded[:5])))]


def _candidates(
    attachment: Attachment, examined: Examined, fact: Fact, moments: list[datetime]
) -> tuple[list[str], list[str]]:
    """The person's conversations that hold the text or were going on then, and those of nobody that were."""
    going_on = Q(pk=None)
    for moment in (moment for moment in moments if 1970 < moment.year < 9000):
        going_on |= Q(started__lte=moment, last_active__gte=moment - LATER)
    active = limits.conversations().filter(going_on)
    theirs = _earliest(active.filter(thread_id__any=holdings.listed_conversations(examined.owner.candidates)))
    holding = echoes.of_facts(attachment, [(examined, fact)])[:MAX_READ]
    unassigned = [one for one in _earliest(active.filter(status=Status.UNASSIGNED)) if one not in holding]
    return list(dict.fromkeys([*holding, *theirs])), unassigned


def _earliest(rows: QuerySet[Conversation]) -> list[str]:
    """Found before they are ordered, or the planner would walk all conversations in that order."""
    found = Conversation.objects.filter(id__any=ArraySubquery(rows.values("id")))
    return list(found.order_by("last_active").values_list("thread_id", flat=True)[:MAX_READ])
