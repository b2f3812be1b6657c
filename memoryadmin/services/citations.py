"""The conversations that facts name as their source, or in which the guard saw them written."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

from memoryadmin.models.guard import Sighting
from memoryadmin.rules import provenance
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.ownership import Status
from memoryadmin.rules.patterns import Address
from memoryadmin.services import catalog, limits, reach
from memoryadmin.services.attachment import Attachment, Examined
from memoryadmin.store import conversations

# A shorter piece of a source, such as a year, may be an ownerless conversation's id by chance.
DISTINCT_LENGTH = 6


@dataclass(frozen=True)
class Recorded:
    source: str
    first_seen: datetime
    # Empty when there was none, or it is no longer stored.
    conversation: str


def recorded(attachment: Attachment, addresses: Collection[Address]) -> dict[tuple[Address, str], Recorded]:
    """By address and fingerprint. Conversations are looked up live, since the catalog may not have a new one yet."""
    seen = list(catalog.at(Sighting.objects.all(), addresses))
    ids = list(reach.conversations_among({one.thread_id for one in seen} - {""}))
    stored = conversations.existing(attachment.checkpoints, ids) if ids and attachment.checkpoints else set()
    return {
        (Address(one.prefix, one.key), one.fingerprint): Recorded(
            one.source, one.at, one.thread_id if one.thread_id in stored else ""
        )
        for one in seen
    }


def named_by(said: Iterable[tuple[Examined, Fact]]) -> dict[tuple[str, str], str]:
    """By person and source. Somebody else's conversation of the same name is a coincidence."""
    wanted = {(examined.owner.person, fact.provenance.source) for examined, fact in said if fact.provenance.source}
    ids = {thread_id for _person, source in wanted for thread_id in provenance.conversation_ids(source)}
    listed = {row.thread_id: row for row in limits.conversations().filter(thread_id__any=ids)}
    found = {}
    for person, source in wanted:
        for thread_id in sorted(provenance.conversation_ids(source) & listed.keys(), key=lambda one: (len(one), one)):
            row = listed[thread_id]
            is_theirs = person and person in (row.person, *row.candidates)
            is_distinct = thread_id == source or len(thread_id) >= DISTINCT_LENGTH
            if is_theirs or (is_distinct and (not person or row.status == Status.UNASSIGNED)):
                found[person, source] = thread_id
    return found
