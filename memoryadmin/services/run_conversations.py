"""The part of a run that is about conversations. An item's key is the conversation's id."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from memoryadmin.models import Conversation, RunItem
from memoryadmin.rules.ownership import Status
from memoryadmin.rules.review import Act, Policy
from memoryadmin.services import holdings, keys, people
from memoryadmin.services.attachment import Attachment, attribution
from memoryadmin.store import conversations, pruning

BATCH = 500
Outcome = RunItem.Outcome
CANNOT_PRUNE = {pruning.DELTA: Outcome.DELTA, pruning.SHALLOW: Outcome.SHALLOW}


def targets(attachment: Attachment, policy: Policy, now: datetime) -> Iterator[list[RunItem]]:
    """One with no date is never taken for idle."""
    tables, cutoff = attachment.checkpoints, now - timedelta(days=policy.days or 0)
    pruned = policy.act is Act.PRUNE
    listed = Conversation.objects.filter(last_active__lt=cutoff, checkpoints__gt=int(pruned)).order_by("id")
    last = 0
    while tables and (batch := list(listed.filter(id__gt=last).values_list("id", "thread_id")[:BATCH])):
        found = conversations.describe(tables, [thread_id for _id, thread_id in batch])
        idle = {thread.id: thread for thread in found if thread.last_active and thread.last_active < cutoff}
        owners = holdings.conversation_owners(attachment, idle, people.known_among)
        obstacles = pruning.why_not(tables, list(idle)) if pruned and idle else {}
        items = []
        for thread in idle.values():
            shared = pruned and owners[thread.id].status is Status.AMBIGUOUS
            outcome = Outcome.SHARED if shared else CANNOT_PRUNE.get(obstacles.get(thread.id, ""), Outcome.PENDING)
            place = {"prefix": "", "key": thread.id, "fingerprint": thread.version, "token": keys.token(thread.id)}
            items.append(RunItem(**attribution(owners[thread.id]), **place, outcome=outcome))
        yield items
        last = batch[-1][0]
