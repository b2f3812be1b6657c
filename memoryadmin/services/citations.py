"""The conversations that facts name as their source."""

from collections.abc import Iterable

from memoryadmin.models import Conversation
from memoryadmin.rules import provenance
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.ownership import Status
from memoryadmin.services.attachment import Examined

# A shorter piece of a source, such as a year, may be an ownerless conversation's id by chance.
DISTINCT_LENGTH = 6


def named_by(said: Iterable[tuple[Examined, Fact]]) -> dict[tuple[str, str], str]:
    """By person and source. Somebody else's conversation of the same name is a coincidence."""
    wanted = {(examined.owner.person, fact.provenance.source) for examined, fact in said if fact.provenance.source}
    ids = {thread_id for _person, source in wanted for thread_id in provenance.conversation_ids(source)}
    listed = {row.thread_id: row for row in Conversation.objects.filter(thread_id__any=ids)}
    found = {}
    for person, source in wanted:
        for thread_id in sorted(provenance.conversation_ids(source) & listed.keys(), key=lambda one: (len(one), one)):
            row = listed[thread_id]
            is_theirs = person and person in (row.person, *row.candidates)
            is_distinct = thread_id == source or len(thread_id) >= DISTINCT_LENGTH
            if is_theirs or (is_distinct and (not person or row.status == Status.UNASSIGNED)):
                found[person, source] = thread_id
    return found
