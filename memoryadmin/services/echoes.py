"""The conversations that still hold what is being taken out of memory."""

import re
from collections.abc import Iterable, Sequence

from memoryadmin.rules import provenance, transcripts
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.masking import Masker
from memoryadmin.services import holdings, reach
from memoryadmin.services.attachment import Attachment, Examined
from memoryadmin.store import conversations, whole_rows

# Shorter texts would be found in any conversation by chance.
MIN_SEARCHED_LENGTH = 6
SCANNED_UP_TO = 50_000


def of_facts(attachment: Attachment, chosen: Sequence[tuple[Examined, Fact]]) -> list[str]:
    """Those that hold one of the texts word for word."""
    facts = [one for examined, fact in chosen for one in examined.unmasked.facts if fact.path in ((), one.path)]
    texts = [fact.text for fact in facts if len(fact.text) >= MIN_SEARCHED_LENGTH]
    if not (texts and attachment.checkpoints):
        return []
    candidates = _candidates(attachment, (examined for examined, _fact in chosen))
    return sorted(conversations.holding_text(attachment.checkpoints, candidates, texts))


def of_secrets(attachment: Attachment, examined: Examined, masker: Masker) -> list[str]:
    """A number is found however it is grouped."""
    if not (tables := attachment.checkpoints):
        return []

    def holds(thread_id: str) -> bool:
        said = transcripts.texts(whole_rows.of_thread(tables, thread_id))
        return any(masker.spans(text) or masker.regrouped(text) for text in said if not _is_id(text))

    return sorted(filter(holds, _candidates(attachment, [examined])))


def _candidates(attachment: Attachment, memories: Iterable[Examined]) -> set[str]:
    """Their people's conversations, and those that they name as a source."""
    assert attachment.checkpoints
    memories = list(memories)
    people = {person for examined in memories for person in examined.owner.candidates}
    sources = {fact.provenance.source for examined in memories for fact in examined.unmasked.facts} - {""}
    named = {thread_id for source in sources for thread_id in provenance.conversation_ids(source)}
    theirs = holdings.listed_conversations(people)
    # Where it is quick, the newest ones are found without waiting for a sync.
    if attachment.checkpoints.checkpoints.estimated_rows < SCANNED_UP_TO:
        theirs.update(thread_id for person in people for thread_id in holdings.conversations_of(attachment, person))
    return reach.conversations_among(
        theirs | (conversations.existing(attachment.checkpoints, list(named)) if named else set())
    )


def _is_id(text: str) -> bool:
    """A checkpoint's own ids, versions and times are full of short numbers."""
    return bool(
        re.fullmatch(
            r"[\w-]*[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}[\w-]*|\d{32}\.[\d.e-]+|\d{4}-\d\d-\d\dT\S+", text
        )
    )
