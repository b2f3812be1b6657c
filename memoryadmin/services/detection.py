"""Running the detectors over one batch. Detection holds no lock; only storing its results does."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.utils import timezone

from memoryadmin.backend import arrays
from memoryadmin.models import CatalogEntry, Finding, MemoryScan, Person, PersonScan
from memoryadmin.models.base import among
from memoryadmin.rules import lazy
from memoryadmin.rules.detectors import one_memory, one_person
from memoryadmin.rules.detectors.hits import JUDGED, Hit, Row
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.review import Rule
from memoryadmin.services import catalog, findings, judge, known_people, standings
from memoryadmin.services.attachment import Attachment, Examined
from memoryadmin.services.findings import Columns
from memoryadmin.store import database, many_rows, neighbours

DUE_AMONG = """
    SELECT entry_id FROM (SELECT * FROM memoryadmin_memoryscan WHERE entry_id = ANY(%s::bigint[]) OFFSET 0) wanted
    WHERE due <= %s ORDER BY entry_id
"""
# Other people's memories that name somebody who may only now have become known.
SUSPECTS_ARE_DUE = """
    UPDATE memoryadmin_memoryscan SET due = 'epoch' WHERE entry_id = ANY(ARRAY(
        SELECT m.entry_id FROM unnest(%s::bigint[], %s::text[]) AS known(hash, person),
        LATERAL (SELECT entry_id FROM memoryadmin_memoryscan
                 WHERE suspects IS NOT NULL AND suspects @> ARRAY[known.hash] OFFSET 0) m
        WHERE (SELECT person FROM memoryadmin_catalogentry WHERE id = m.entry_id) <> known.person))
"""

# Takes the write lock, unless the settings have changed.
Storing = Callable[[], AbstractContextManager[None]]


@dataclass
class Scanned:
    memories: int = 0
    people: int = 0
    # The built-in rules ran all the same.
    judge_failed: bool = False

    def __add__(self, other: "Scanned") -> "Scanned":
        return Scanned(
            self.memories + other.memories, self.people + other.people, self.judge_failed or other.judge_failed
        )


@dataclass(slots=True)
class Result:
    """Of one memory."""

    findings: list[Columns]
    due: datetime | None
    suspects: list[int] | None


NOTHING = Result([], None, None)


@lazy.collecting_afterwards()
def of_memories(attachment: Attachment, entry_ids: list[int], scanned: Scanned, storing: Storing) -> None:
    listed = CatalogEntry.objects.filter(id__any=_due_among(entry_ids)).order_by("id")
    entries = {pk: Address(prefix, key) for pk, prefix, key in listed.values_list("id", "prefix", "key")}
    found = {one.address: one for one in attachment.read(entries.values())}
    results = _examine(attachment, standings.rows(list(found.values())), found)
    with storing():
        # An entry is replaced whenever its memory changes, and deleted when its person is erased.
        current = {pk: entries[pk] for pk in CatalogEntry.objects.filter(id__any=entries).values_list("id", flat=True)}
        _store_for_memories(current, results)
    scanned.memories += len(entries)


@lazy.collecting_afterwards()
def of_people(attachment: Attachment, people: list[Person], scanned: Scanned, storing: Storing) -> None:
    """Compares each one's facts. Those of their memories that are due are examined too, as they are read anyway."""
    entries = _entries_of(people)
    addresses = {pk: address for listed in entries.values() for pk, address in listed.items()}
    due = {pk: addresses[pk] for pk in _due_among(addresses)}
    found = {one.address: one for one in attachment.read(addresses.values())}
    rows = {row.address: row for row in standings.rows(list(found.values()))}
    results = _examine(attachment, [rows[address] for address in due.values() if address in rows], found)
    compared, unjudged = _compare(attachment, people, rows.values(), found, scanned)
    with storing():
        now_listed = _entries_of(people)
        _store_for_memories({pk: due[pk] for listed in now_listed.values() for pk in listed if pk in due}, results)
        current = [person for person in people if now_listed[person.person] == entries[person.person]]
        _store_for_people(attachment, current, compared, unjudged)
    scanned.memories += len(due)
    scanned.people += len(current)


def _due_among(entry_ids: Collection[int]) -> list[int]:
    return [pk for (pk,) in database.rows(DUE_AMONG, [arrays.whole_numbers(entry_ids), timezone.now()])]


def _examine(attachment: Attachment, rows: list[Row], found: dict[Address, Examined]) -> dict[Address, Result]:
    rules, review, now = attachment.rules, attachment.config.review, timezone.now()
    lazy.in_stages(rows, "texts", "numbered", "telling", "secrets")
    suspects = {row.address: [one for *_place, one in row.suspects] for row in rows if found[row.address].owner.person}
    different = {(one.kind, one.spelling): one for listed in suspects.values() for one in listed}.values()
    known, hashes = known_people.KnownPeople(rules, different), known_people.hashes_of_suspects(rules, different)
    found_in = [
        one_memory.examine(
            row, review, is_foreign=known.foreign_to(found[row.address].owner.person), now=now, words=words
        )
        for row, words in zip(rows, list(one_memory.worded(rows)), strict=True)
    ]
    results = {}
    for row, hits in zip(rows, found_in, strict=True):
        results[row.address] = Result(
            [
                findings.columns(hit, found[row.address], Finding.Origin.MEMORY, has_secret=bool(row.secrets))
                for hit in hits
            ],
            one_memory.next_look(row, review, now=now),
            sorted({hashes[one.kind, one.spelling] for one in suspects.get(row.address, ())}) or None,
        )
    return results


def _compare(
    attachment: Attachment,
    people: list[Person],
    rows: Collection[Row],
    found: dict[Address, Examined],
    scanned: Scanned,
) -> tuple[dict[str, list[Columns]], set[str]]:
    """Each person's findings, and those people whom the judge did not see."""
    by_person: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_person[found[row.address].owner.person].append(row)
    similar = _similar(attachment, found, [by_person[person.person] for person in people])
    results, unjudged = {}, set()
    ids = [one.person for one in people]
    found_in = one_person.examine_each([(by_person[one], similar[one]) for one in ids], attachment.config.review)
    for person, hits in zip(ids, found_in, strict=True):
        if (opinion := _opinion(attachment, by_person[person], scanned)) is None:
            unjudged.add(person)
        results[person] = [
            findings.columns(hit, found[hit.place.address], Finding.Origin.PERSON) for hit in (*hits, *(opinion or ()))
        ]
    return results, unjudged


def _store_for_memories(entries: dict[int, Address], results: dict[Address, Result]) -> None:
    if not entries:
        return
    done = {pk: results.get(address, NOTHING) for pk, address in entries.items()}
    old = catalog.at(Finding.objects.filter(origin=Finding.Origin.MEMORY), entries.values())
    findings.replace(old, (one for result in done.values() for one in result.findings))
    rows = [{"entry_id": pk, "due": result.due, "suspects": result.suspects} for pk, result in done.items()]
    many_rows.upsert(MemoryScan, rows, unique="entry_id", changing=("due", "suspects"))


def _store_for_people(
    attachment: Attachment, people: list[Person], results: dict[str, list[Columns]], unjudged: set[str]
) -> None:
    """Whoever the judge did not see keeps its earlier opinions, and stays due."""
    ids = [person.person for person in people]
    new = [finding for person in ids for finding in results[person]]
    # The built-in rule's finding stands for both.
    judged = [one["token"] for one in new if one["reason"] == JUDGED]
    taken = set(Finding.objects.filter(origin=Finding.Origin.MEMORY, token__in=judged).values_list("token", flat=True))
    old = among(Finding.objects.filter(origin=Finding.Origin.PERSON), person=ids)
    findings.replace(
        old.exclude(reason=JUDGED, person__any=unjudged), (one for one in new if one["token"] not in taken)
    )
    PersonScan.objects.filter(person_id__in=[one.pk for one in people if one.person not in unjudged]).delete()
    known = [
        (one, person.person) for person in people for one in known_people.hashes_of_person(attachment.rules, person)
    ]
    database.execute(SUSPECTS_ARE_DUE, [[one for one, _person in known], [person for _one, person in known]])


def _entries_of(people: Sequence[Person]) -> dict[str, dict[int, Address]]:
    by_person: dict[str, dict[int, Address]] = {person.person: {} for person in people}
    for person, entry_id, prefix, key in catalog.entries_of(by_person):
        by_person[person][entry_id] = Address(prefix, key)
    return by_person


def _similar(
    attachment: Attachment, found: dict[Address, Examined], groups: list[list[Row]]
) -> dict[str, list[tuple[Address, Address]]]:
    review = attachment.config.review
    by_person: dict[str, list[tuple[Address, Address]]] = defaultdict(list)
    if attachment.store.vectors and Rule.DUPLICATE not in review.rules_off:
        whole = [[one.row.address for one in one_person.statements_of(rows) if not one.fact.path] for rows in groups]
        for pair in neighbours.close_pairs(attachment.store, whole, similarity=review.similarity):
            by_person[found[pair[0]].owner.person].append(pair)
    return by_person


def _opinion(attachment: Attachment, rows: list[Row], scanned: Scanned) -> list[Hit] | None:
    """After one failure the judge is left alone for the rest of the scan."""
    if settings.JUDGE and scanned.judge_failed:
        return None
    try:
        return [hit for hit in judge.opinion(rows) if hit.rule not in attachment.config.review.rules_off]
    except judge.Failed:
        scanned.judge_failed = True
        return None
