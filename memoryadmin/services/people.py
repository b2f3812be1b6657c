"""The list of people: keeping it true to the catalog, and finding somebody in it."""

import json
import operator
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import reduce
from typing import Any

from django.db.models import BooleanField, Count, Max, Q, QuerySet
from django.db.models.expressions import RawSQL

from memoryadmin.backend import arrays
from memoryadmin.models import CatalogEntry, LedgerEntry, Person, Protection, direct
from memoryadmin.models.base import among
from memoryadmin.rules import mentions, search
from memoryadmin.services import audit, census, limits, listing, paging, totals
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, attach
from memoryadmin.store import database, many_rows

MAX_SUGGESTIONS = 8
TRIGRAM = 3
# Under a limit, a search looks at this many of the people who may match.
MAX_RECHECKED = 1000
RECHECKED_AT_ONCE = 100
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
# Not for somebody who is new or has no memory left, or whose newest went: those are counted again.
ADJUST = """
    WITH adjusted AS (
        UPDATE memoryadmin_person p SET memories = p.memories + c.memories,
            conversations = p.conversations + c.conversations, last_active = greatest(p.last_active, c.added)
        FROM json_to_recordset(%s::json)
                 AS c(person text, memories int, conversations int, added timestamptz, removed timestamptz),
             LATERAL (SELECT ctid FROM memoryadmin_person WHERE person = c.person OFFSET 0) found
        WHERE p.ctid = found.ctid AND p.memories > 0 AND p.memories + c.memories > 0
          AND (c.removed IS NULL OR c.removed < p.last_active OR c.added >= c.removed)
        RETURNING p.id, p.person
    ), due AS (INSERT INTO memoryadmin_personscan SELECT id FROM adjusted WHERE %s ON CONFLICT DO NOTHING)
    SELECT person FROM adjusted
"""
WITH_CONTACTS = """
    SELECT p.person, key FROM unnest(%s::text[]) key,
    LATERAL (SELECT person FROM memoryadmin_person WHERE contact_keys @> ARRAY[key] OFFSET 0) p ORDER BY p.person
"""
NAMES = """
    SELECT p.* FROM unnest(%s::text[]) wanted,
    LATERAL (SELECT id, person, name FROM memoryadmin_person WHERE person = wanted OFFSET 0) p
"""
WITH_TRIGRAMS = "id = ANY(ARRAY(SELECT person_id FROM memoryadmin_persontrigrams WHERE {}))"


@dataclass
class Change:
    memories: int = 0
    conversations: int = 0
    # The dates of the newest that came and of the newest that went.
    added: datetime | None = None
    removed: datetime | None = None
    names_them: bool = False


class Changes(dict[str, Change]):
    """What came into the catalog and left it, by person."""

    def note(
        self, person: str, newest: datetime, *, memories: int = 0, conversations: int = 0, names_them: bool = False
    ) -> None:
        change = self.setdefault(person, Change())
        change.memories += memories
        change.conversations += conversations
        change.names_them |= names_them
        if memories + conversations > 0:
            change.added = max(newest, change.added or newest)
        else:
            change.removed = max(newest, change.removed or newest)


def follow(attachment: Attachment, changes: Changes, *, rescan: bool = False) -> None:
    """Like `refresh`, but by arithmetic for those whose other rows need not be read."""
    simple = [{"person": person, **vars(one)} for person, one in changes.items() if person and not one.names_them]
    adjusted = database.rows(ADJUST, [many_rows.as_json(simple), rescan]) if simple else []
    refresh(attachment, changes.keys() - {person for (person,) in adjusted}, rescan=rescan)


def refresh(attachment: Attachment, people: Iterable[str], *, rescan: bool = False) -> None:
    """The caller holds the write lock. Without `rescan`, only those whose row changes become due for a scan."""
    wanted = set(people) - {""}
    if not wanted:
        return
    # A restricted person has no rows to learn from, and must still be found by name and contact.
    restricted = Protection.objects.filter(kind=Protection.Kind.RESTRICTION, person__any=wanted)
    if kept := set(restricted.values_list("person", flat=True)):
        among(Person.objects.all(), person=kept).update(memories=0, conversations=0)
        wanted -= known_among(kept)
    directory = attachment.directory.look_up(wanted) if attachment.directory else {}
    rows = [_row(attachment, directory, *counted) for counted in database.rows(TOTALS, [list(wanted)])]
    changed = many_rows.upsert(Person, rows, unique="person", changing=DERIVED_FIELDS)
    if changed:
        erased = LedgerEntry.objects.filter(people__hold_any=[row["person_hash"] for row in rows])
        erased.filter(may_be_back=False).update(may_be_back=True)
    if gone := wanted - {row["person"] for row in rows}:
        among(Person.objects.all(), person=gone).delete()
    if due := wanted if rescan else changed:
        database.execute(DUE_FOR_A_SCAN, [list(due)])


def named(people: Iterable[str]) -> dict[str, Person]:
    return {row.person: row for row in visible(among(Person.objects.all(), person=set(people)))}


def titled(people: Iterable[str]) -> dict[str, Person]:
    """Like `named`, for a list that shows only their ids and names."""
    if limits.current():
        return named(people)
    return {row.person: row for row in direct.rows(Person, NAMES, [arrays.texts(set(people))])}


def visible(rows: Iterable[Person]) -> list[Person]:
    """As the limit in force shows them: whoever also has data elsewhere is made anew, and must not be saved."""
    rows = list(rows)
    if not (rows and limits.current()):
        return rows
    inside = limits.people_inside([row.person for row in rows])
    partly = limits.people_outside(inside)
    remade = _remade(partly) if partly else {}
    return [remade.get(row.person, row) for row in rows if row.person in inside]


def with_memories() -> QuerySet[Person]:
    """Inside the limit in force."""
    return Person.objects.filter(limits.has_memories())


def known_among(people: set[str]) -> set[str]:
    return set(among(Person.objects.all(), person=people).values_list("person", flat=True))


def with_contacts(contact_keys: Collection[str]) -> list[tuple[str, str]]:
    """Each person who has one of these, with it. No limit applies."""
    return database.rows(WITH_CONTACTS, [arrays.texts(contact_keys)]) if contact_keys else []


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
    found = with_contacts(by_key)
    if limits.current():
        shown = named(person for person, _key in found)
        found = [(person, key) for person, key in found if person in shown and key in shown[person].contact_keys]
    for person, key in found:
        for line in by_key[key]:
            meant[line].append(person)
    return meant


def find(actor: Actor, query: str, *, cursor: str = "", estimating: bool = False) -> paging.Page[Person]:
    """By id, name, e-mail or phone. Whoever has exactly that id comes first."""
    actor.require(Permission.READ, honours_limit=True)
    exact = visible(Person.objects.filter(person=query))
    page = _page(attach(), query, cursor, estimating=estimating)
    return replace(page, items=[*([] if cursor else exact), *page.items], total=page.total + len(exact))


def suggest(attachment: Attachment, typed: str) -> list[Person]:
    """Who may be meant by something that is nobody's id."""
    if not search.person_queries(typed):
        return []
    return list(_page(attachment, typed, "", estimating=True).items[:MAX_SUGGESTIONS])


def _page(attachment: Attachment, query: str, cursor: str, *, estimating: bool) -> paging.Page[Person]:
    """Without whoever has exactly that id."""
    readings = [*search.person_queries(query), *search.person_queries(attachment.rules.label(query))]
    conditions = [Q(*(Q(search_text__contains=piece) for piece in reading)) for reading in readings]
    matching = Q(reduce(operator.or_, conditions, Q()), ~Q(person=query))
    indexed = Q()
    if readings and all(max(map(len, reading)) >= TRIGRAM for reading in readings):
        either = " OR ".join(["hashes @> memoryadmin_trigrams(%s::text[])"] * len(readings))
        indexed = Q(RawSQL(WITH_TRIGRAMS.format(either), readings, BooleanField()))
    if limits.current():
        # By id, since the stored dates may come from outside the limit.
        inside = with_memories().filter(matching, indexed).order_by("person")
        if readings:
            likely = inside if indexed and census.has_many_people() else limits.narrowed(inside)
            return _rechecked(likely, readings, cursor, estimating=estimating)
        total = census.count_by_person(with_memories()) if estimating and not query else None
        # One more shows that the list goes on, and another stands in for whoever has exactly that id.
        needed = max(paging.offset(cursor) + paging.PAGE_SIZE, paging.MAX_COUNTED if total is None else 0) + 2
        page = paging.numbered(limits.narrowed(inside, first=needed), cursor, at_most=paging.MAX_COUNTED, total=total)
        return page.of(visible(page.items))
    rows, everybody = Person.objects.filter(matching), totals.people()
    wanted = listing.Wanted(rows, "last_active", everybody, rows.filter(indexed), total=None if readings else everybody)
    return listing.newest_first(wanted, cursor=cursor, estimating=estimating)


def _rechecked(
    rows: QuerySet[Person], readings: list[list[str]], cursor: str, *, estimating: bool
) -> paging.Page[Person]:
    """The stored texts may come from outside the limit. With `estimating`, this stops once another page is certain."""
    likely = list(rows.values_list("id", flat=True)[:MAX_RECHECKED])
    step = RECHECKED_AT_ONCE if estimating else MAX_RECHECKED
    found: list[Person] = []
    for start in range(0, len(likely), step):
        if len(found) > paging.offset(cursor) + paging.PAGE_SIZE:
            return replace(paging.sliced(found, cursor), total=len(found) - 1, capped=True)
        checked = visible(Person.objects.filter(id__any=likely[start : start + step]).order_by("person"))
        found += [row for row in checked if any(all(piece in row.search_text for piece in one) for one in readings)]
    return replace(paging.sliced(found, cursor), capped=len(likely) == MAX_RECHECKED)


def _remade(people: set[str]) -> dict[str, Person]:
    """Without the directory and the conversations, which have no namespace."""
    entries = limits.sifted(CatalogEntry.objects.filter(person__any=people))
    with database.without_table_scans():
        counts = entries.values_list("person").annotate(number=Count("*"), last=Max("updated_at"))
        counted = {row[0]: row[1:] for row in counts}
        named = list(entries.filter(identity__isnull=False).order_by("updated_at").values_list("person", "identity"))
    held: dict[str, list[Any]] = {person: [] for person in people}
    for person, identity in named:
        held[person].append(identity)
    attachment, remade = attach(), {}
    for person in people:
        memories, last_active = counted.get(person, (0, datetime.fromtimestamp(0, UTC)))
        remade[person] = Person(**_row(attachment, {}, person, memories, 0, last_active, json.dumps(held[person])))
    return remade


def _row(
    attachment: Attachment,
    directory: dict[str, tuple[str, list[str]]],
    person: str,
    memories: int,
    conversations: int,
    last_active: datetime,
    identities: str | None,
) -> dict[str, Any]:
    section, held = attachment.config.people, json.loads(identities or "[]")
    newest = {name: text for identity in held for name, text in identity.items()}
    own_name = " ".join(newest[name] for name in section.name_fields if name in newest)
    listed_name, contacts = directory.get(person, ("", []))
    contacts = [*contacts, *(one[name] for name in section.contact_fields for one in held if name in one)]
    # A limited account knows them by the name that is inside its limit, which need not be the newest.
    older = [text for one in held for name, text in one.items() if name in section.name_fields and text != newest[name]]
    return {
        "person": person,
        "person_hash": audit.person_hash(person),
        "name": listed_name or own_name,
        "contacts": list(dict.fromkeys(contacts)),
        "contact_keys": sorted(set(map(mentions.contact_key, contacts)) - {""}),
        "search_text": search.person_text(
            [person, attachment.rules.label(person), listed_name, own_name, *older, *contacts]
        ),
        "memories": memories,
        "conversations": conversations,
        "last_active": last_active,
    }
