"""The list of people: keeping it true to the catalog, and finding somebody in it."""

import json
import operator
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce

from django.db.models import Q, QuerySet

from memoryadmin.models import Person, Protection
from memoryadmin.rules import mentions, search
from memoryadmin.services import audit, paging
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, attach
from memoryadmin.store import database

MAX_SUGGESTIONS = 8
DERIVED_FIELDS = ("name", "contacts", "contact_keys", "search_text", "memories", "conversations", "last_active")

# LATERAL, because these columns keep no statistics and the planner would otherwise scan the whole catalog.
TOTALS = """
    SELECT wanted, m.number, c.number, greatest(m.latest, c.latest), m.identities::text
    FROM unnest(%s::text[]) wanted,
    LATERAL (SELECT count(*) AS number, max(updated_at) AS latest,
                    jsonb_agg(identity ORDER BY updated_at) FILTER (WHERE identity IS NOT NULL) AS identities
             FROM memoryadmin_catalogentry WHERE person = wanted) m,
    LATERAL (SELECT count(*) AS number, max(last_active) AS latest
             FROM memoryadmin_conversation WHERE person = wanted) c
    WHERE m.number + c.number > 0
"""
DUE_FOR_A_SCAN = """
    INSERT INTO memoryadmin_personscan SELECT p.id FROM unnest(%s::text[]) wanted,
    LATERAL (SELECT id FROM memoryadmin_person WHERE person = wanted OFFSET 0) p ON CONFLICT DO NOTHING
"""
WITH_CONTACTS = (
    "SELECT person, key FROM memoryadmin_person, unnest(contact_keys) key WHERE key = ANY(%s) ORDER BY person"
)


def refresh(attachment: Attachment, people: Iterable[str], *, rescan: bool = False) -> None:
    """The caller holds the write lock. Without `rescan`, only those whose row changes become due for a scan."""
    wanted = set(people) - {""}
    if not wanted:
        return
    section = attachment.config.people
    directory = attachment.directory.look_up(wanted) if attachment.directory else {}
    listed = named(wanted)
    # A restricted person has no rows to learn from, and must still be found by name and contact.
    restricted = Protection.objects.filter(kind=Protection.Kind.RESTRICTION, person__any=listed)
    if kept := set(restricted.values_list("person", flat=True)):
        Person.objects.filter(person__any=kept).update(memories=0, conversations=0)
        wanted, listed = wanted - kept, {person: row for person, row in listed.items() if person not in kept}
    changed = []
    for person, memories, conversations, last_active, identities in database.rows(TOTALS, [list(wanted)]):
        held = json.loads(identities or "[]")
        newest = {name: text for identity in held for name, text in identity.items()}
        own_name = " ".join(newest[name] for name in section.name_fields if name in newest)
        listed_name, contacts = directory.get(person, ("", []))
        contacts = [*contacts, *(one[name] for name in section.contact_fields for one in held if name in one)]
        row = Person(
            person=person,
            person_hash=audit.person_hash(person),
            name=listed_name or own_name,
            contacts=list(dict.fromkeys(contacts)),
            contact_keys=sorted(set(map(mentions.contact_key, contacts)) - {""}),
            search_text=search.person_text([person, attachment.rules.label(person), listed_name, own_name, *contacts]),
            memories=memories,
            conversations=conversations,
            last_active=last_active,
        )
        old = listed.pop(person, None)
        if old is None or any(getattr(old, name) != getattr(row, name) for name in DERIVED_FIELDS):
            changed.append(row)
    Person.objects.bulk_create(changed, update_conflicts=True, unique_fields=["person"], update_fields=DERIVED_FIELDS)
    if listed:
        Person.objects.filter(person__any=listed).delete()
    database.execute(DUE_FOR_A_SCAN, [list(wanted if rescan else {row.person for row in changed})])


def named(people: Iterable[str]) -> dict[str, Person]:
    return {row.person: row for row in Person.objects.filter(person__any=set(people))}


def known_among(people: set[str]) -> set[str]:
    return set(Person.objects.filter(person__any=people).values_list("person", flat=True))


def resolve(lines: Iterable[str]) -> dict[str, list[str]]:
    """Who each line means: whoever has that id, or else everyone who has that e-mail or phone."""
    meant: dict[str, list[str]] = {line: [] for line in lines}
    listed = named(meant)
    by_key: dict[str, list[str]] = {}
    for line in meant:
        if line in listed:
            meant[line].append(line)
        elif key := mentions.contact_key(line):
            by_key.setdefault(key, []).append(line)
    for person, key in database.rows(WITH_CONTACTS, [list(by_key)]) if by_key else ():
        for line in by_key[key]:
            meant[line].append(person)
    return meant


def find(actor: Actor, query: str, *, cursor: str = "") -> paging.Page[Person]:
    """By id, name, e-mail or phone. Whoever has exactly that id comes first."""
    actor.require(Permission.READ)
    exact = list(Person.objects.filter(person=query))
    page = paging.newest_first(_matching(attach(), query).exclude(person=query), "last_active", cursor=cursor)
    return replace(page, items=[*([] if cursor else exact), *page.items], total=page.total + len(exact))


def suggest(attachment: Attachment, typed: str) -> list[Person]:
    """Who may be meant by something that is nobody's id."""
    if not search.person_queries(typed):
        return []
    return list(_matching(attachment, typed).exclude(person=typed).order_by("-last_active")[:MAX_SUGGESTIONS])


def _matching(attachment: Attachment, query: str) -> QuerySet[Person]:
    readings = [*search.person_queries(query), *search.person_queries(attachment.rules.label(query))]
    conditions = [Q(*(Q(search_text__contains=piece) for piece in reading)) for reading in readings]
    return Person.objects.filter(reduce(operator.or_, conditions, Q()))
