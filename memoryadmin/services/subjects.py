"""The person whom a page is about."""

from dataclasses import dataclass

from memoryadmin.models import Action, Person
from memoryadmin.rules import ownership
from memoryadmin.services import audit, people
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, attach


@dataclass(frozen=True)
class Subject:
    id: str
    # The id, and its label where that can stand for nobody else. Our own rows may carry either.
    aliases: set[str]
    listed: Person | None

    @property
    def title(self) -> str:
        return (self.listed and self.listed.name) or self.id


def named(attachment: Attachment, person: str) -> Subject:
    ownership.check_id(person)
    label = attachment.rules.label(person)
    aliases = {person, label} if set(attachment.catalogued_spellings(label)) <= {person} else {person}
    return Subject(
        person, aliases, next(iter(people.visible(Person.objects.filter(person__any=aliases).order_by("id"))), None)
    )


def viewed(actor: Actor, person: str) -> Subject:
    actor.require(Permission.READ, honours_limit=True)
    subject = named(attach(), person)
    audit.record(actor, Action.VIEWED, person=person)
    return subject
