"""Carrying out what was decided about a loose end. Each is a transaction of its own, and safe to repeat."""

from collections.abc import Callable
from typing import Any

from memoryadmin.models import Action, Confirmation, Conversation, Quarantined, Revision, ThreadOwner
from memoryadmin.models.guard import ABOUT_FACTS
from memoryadmin.rules import mentions, removal, transcripts, values
from memoryadmin.rules.mentions import Sought
from memoryadmin.rules.ownership import ids_in
from memoryadmin.services import audit, catalog, loose_ends, people, protections, revise
from memoryadmin.services.access import Actor
from memoryadmin.services.attachment import Attachment, Examined, attach
from memoryadmin.services.holdings import Holdings
from memoryadmin.services.loose_ends import Category, Decision, LooseEnd
from memoryadmin.store import conversations, database, whole_rows


def carry_out(
    actor: Actor, held: Holdings, sought: Sought, end: LooseEnd, decision: Decision, done: Callable[[], None]
) -> None:
    """`done` runs in the transaction, if anything was changed. Raises Protected for somebody under a hold."""
    if isinstance(end.subject, str):
        database.retrying(lambda: _conversation(actor, held, sought, end, decision, done))
        return
    address = end.subject
    if end.spellings:
        sought = Sought({held.person: end.spellings}, {})

    def decide(attachment: Attachment) -> list[revise.Change]:
        protections.refuse_changes(end.owner.candidates, attachment.rules, removing=True)
        old = None if end.category is Category.HISTORY else attachment.read_one(address)
        if old is None:
            return []
        if decision is Decision.REDACT:
            value = mentions.rewrite(old.memory.value, sought.redact)
        else:
            value = values.MISSING if end.category is Category.AMBIGUOUS_MEMORIES else _without(attachment, old, sought)
        if values.same(value, old.memory.value):
            return []
        action = Action.REDACTED if decision is Decision.REDACT else Action.FORGOTTEN
        # Nobody told the agent anything new, so the order of its recall stays.
        columns = None if value is values.MISSING else {"raw": values.dumps(value)}
        return [revise.Change(action, address, old, columns)]

    def finish(saved: revise.Saved) -> None:
        about_it: tuple[Any, ...] = (Revision, Confirmation, *ABOUT_FACTS)
        removed = [catalog.at(model.objects.all(), [address]).delete()[0] for model in about_it]
        for model in loose_ends.OUR_WORDS:
            rows = catalog.at(loose_ends.worded(model), [address])
            naming = [row.pk for row in rows if sought.people_in(loose_ends.words_of(row))]
            removed.append(model.objects.filter(id__any=naming).delete()[0])
        Quarantined.objects.filter(**address._asdict()).update(vectors={}, vectors_of="")
        if any(removed):
            if not saved.revisions:
                audit.record(actor, Action.FORGOTTEN, person=end.owner.person, counts={"revisions": removed[0]})
            done()

    revise.commit(actor, decide, reason="", finish=finish)


def _without(attachment: Attachment, old: Examined, sought: Sought) -> values.Json:
    """Only the facts that mention the person go, unless the rest of the memory does too."""
    paths = {fact.path for fact in old.reading.facts if sought.people_in(mentions.texts_of(fact.value))}
    value = removal.without(old.memory.value, old.reading, paths)
    rest = [] if value is values.MISSING else [*loose_ends.address_texts(attachment, old), *mentions.texts_of(value)]
    return values.MISSING if sought.people_in(rest) else value


def _conversation(
    actor: Actor, held: Holdings, sought: Sought, end: LooseEnd, decision: Decision, done: Callable[[], None]
) -> None:
    attachment, thread_id = attach(), str(end.subject)
    tables, owner_keys = attachment.checkpoints, attachment.config.threads.metadata_keys
    assert tables
    with attachment.writing(), attachment.in_checkpointer():
        protections.refuse_changes(end.owner.candidates, attachment.rules, removing=True)
        database.never_wait(tables.alias)
        conversations.lock(tables, [thread_id])
        rows = whole_rows.of_thread(tables, thread_id, remove=True)
        changed = any(rows.values())
        if decision is Decision.REDACT:
            redacted = transcripts.rewrite(
                rows, sought.redact, names_owner=lambda name, item: name in owner_keys and ids_in(item) <= held.aliases
            )
            whole_rows.put_thread(tables, redacted)
            changed = redacted != rows
        recorded = ThreadOwner.objects.filter(thread_id=thread_id)
        disowned, _by_model = (
            recorded.filter(person__any=held.aliases) if decision is Decision.REDACT else recorded
        ).delete()
        if disowned or changed:
            Conversation.objects.filter(thread_id=thread_id).delete()
            people.refresh(attachment, end.owner.candidates - held.aliases)
            audit.record(actor, Action.CONVERSATION_DECIDED, person=held.person, counts={decision: 1})
            done()
