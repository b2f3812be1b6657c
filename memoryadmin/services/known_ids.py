"""With `[people] dots`: which ids stand behind each label, read live from every place where an id keeps its dots."""

from collections.abc import Collection, Iterator

from django.db.models import Q

from memoryadmin.models import Outcome, Protection, Request, ThreadOwner
from memoryadmin.rules import facts, patterns, values
from memoryadmin.rules.ownership import ids_in, no_spellings
from memoryadmin.services import holdings
from memoryadmin.services.attachment import Attachment
from memoryadmin.store import memories


class KnownIds:
    """Called with a label, it gives the ids that the agents would write so. `asked` count as known."""

    def __init__(self, attachment: Attachment, asked: Collection[str] = ()) -> None:
        self._rules = attachment.rules
        # Nearly all have one id, and a set would double the memory.
        self._by_label: dict[str, tuple[str, ...]] = {}
        # Ids with dots that only the asking vouches for.
        self.unconfirmed: set[str] = set()
        if attachment.config.people.dots:
            for people in _exact_ids(attachment):
                self._add(people)
            if unheard_of := self._unknown_among(asked):
                self._add(_declared_in_rows(attachment, unheard_of))
            self.unconfirmed = self._unknown_among(asked)
            for people in (asked, *_taken_away(attachment)):
                self._add(people)

    def __call__(self, label: str) -> Collection[str]:
        return self._by_label.get(label, ())

    def _add(self, people: Collection[str]) -> None:
        for person in people:
            label = self._rules.label(person)
            if str(self._rules.config.people.dots) in label and person not in self(label):
                self._by_label[label] = (*self(label), person)

    def _unknown_among(self, people: Collection[str]) -> set[str]:
        return {person for person in people if "." in person and person not in self(self._rules.label(person))}


def _exact_ids(attachment: Attachment) -> Iterator[Collection[str]]:
    for table in (attachment.directory, attachment.conversation_owners):
        if table:
            yield table.ids()
    for layout in attachment.config.layouts:
        if layout.keyed_by_person or layout.person_field:
            for key, held in memories.exact_ids(attachment.store, layout):
                yield ids_in(held) | ids_in(patterns.bind(layout.key or "", key))
    # Staff may have assigned a conversation by a label, which does not make that an id.
    by_hand = ThreadOwner.objects.filter(origin=ThreadOwner.Origin.HAND).exclude(person__contains=".")
    labels = dict(by_hand.values_list("thread_id", "person")) if attachment.stored else {}
    for batch in holdings.all_conversations(attachment):
        yield from (owner.candidates - {labels.get(thread_id, "")} for thread_id, owner in batch.items())


def _taken_away(attachment: Attachment) -> Iterator[Collection[str]]:
    """We removed the conversations that named these people. What they left must not pass to a twin."""
    if attachment.stored:
        unsettled = Q(state=Request.State.APPROVED) | (Q(receipt__isnull=False) & ~Q(outcome=Outcome.ERASED))
        yield from Request.objects.filter(unsettled).values_list("people", flat=True)
        yield list(Protection.objects.values_list("person", flat=True))


def _declared_in_rows(attachment: Attachment, people: set[str]) -> set[str]:
    """The ids that the rows under these people's labels give for themselves."""
    rules = attachment.rules
    labels = set(map(rules.label, people))
    paths = list(map(values.field_path, [*facts.PERSON_FIELDS, *attachment.config.people.contact_fields]))
    addresses = [header.address for header in memories.candidates(attachment.store, rules, people)]
    named = (
        ids_in(values.get(row.memory.value, path)) for row in attachment.read(addresses, no_spellings) for path in paths
    )
    return {person for ids in named for person in ids if rules.label(person) in labels}
