"""Running the detectors over what has changed. Detection holds no lock; only storing its results does."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from memoryadmin.models import CatalogEntry, Finding, MemoryScan, Person, PersonScan, ScanState, Tally
from memoryadmin.rules import values
from memoryadmin.rules.detectors import REVISION, one_memory, one_person, strangers
from memoryadmin.rules.detectors.hits import JUDGED, Hit, Row
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.review import Rule
from memoryadmin.services import background, catalog, findings, judge, known_people, standings, sync
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, attach, write_lock
from memoryadmin.store import database, neighbours

MEMORIES_AT_ONCE = 500
PEOPLE_AT_ONCE = 200
JUDGE_RESTS = timedelta(minutes=15)

EVERYTHING_IS_DUE = (
    """INSERT INTO memoryadmin_memoryscan (entry_id, due) SELECT id, 'epoch' FROM memoryadmin_catalogentry
       ON CONFLICT (entry_id) DO UPDATE SET due = 'epoch'""",
    "INSERT INTO memoryadmin_personscan SELECT id FROM memoryadmin_person ON CONFLICT DO NOTHING",
)
SCANNED = """
    INSERT INTO memoryadmin_memoryscan SELECT * FROM jsonb_populate_recordset(NULL::memoryadmin_memoryscan, %s::jsonb)
    ON CONFLICT (entry_id) DO UPDATE SET due = excluded.due, suspects = excluded.suspects
"""
# Other people's memories that name somebody who may only now have become known.
SUSPECTS_ARE_DUE = """
    UPDATE memoryadmin_memoryscan SET due = 'epoch' WHERE entry_id IN (
        SELECT m.entry_id FROM unnest(%s::bigint[], %s::text[]) AS known(hash, person),
        LATERAL (SELECT entry_id FROM memoryadmin_memoryscan
                 WHERE suspects IS NOT NULL AND suspects @> ARRAY[known.hash] OFFSET 0) m
        JOIN memoryadmin_catalogentry c ON c.id = m.entry_id WHERE c.person <> known.person)
"""


@dataclass
class Scanned:
    memories: int = 0
    people: int = 0
    # The built-in rules ran all the same.
    judge_failed: bool = False


Progress = Callable[[Scanned], None]


@dataclass(frozen=True)
class Status:
    finished_at: datetime | None
    behind: bool
    judge_failed: bool


def scan(progress: Progress = lambda scanned: None, *, rest_judge: bool = False) -> Scanned:
    """Of the catalog as it stands. What changes meanwhile stays due. Safe to run in two processes at once."""
    failed_at = _state().judge_failed_at
    scanned = Scanned(judge_failed=bool(rest_judge and failed_at and timezone.now() - failed_at < JUDGE_RESTS))
    resting = scanned.judge_failed
    while True:
        attachment = attach()
        try:
            _notice_new_settings(attachment)
            for people in _people_due():
                _scan_people(attachment, people, scanned)
                progress(scanned)
            for entries in _memories_due():
                _scan_memories(attachment, entries)
                scanned.memories += len(entries)
                progress(scanned)
            break
        except database.Contended:
            continue  # the configuration changed
    now = timezone.now()
    judged = {} if resting else {"judge_failed_at": now if scanned.judge_failed else None}
    with write_lock():
        ScanState.objects.update_or_create(pk=1, defaults={"finished_at": now, **judged})
        waiting = Finding.objects.filter(severity__gt=0).exclude(state=Finding.State.DISMISSED)
        Tally.objects.update_or_create(day=now.date(), defaults={"findings": waiting.count()})
    return scanned


def scan_now(actor: Actor, progress: Progress = lambda scanned: None, *, everything: bool = False) -> Scanned:
    actor.require(Permission.SWEEP)
    judge.check()
    if everything:
        ScanState.objects.update(settings="")
    sync.sync()
    return scan(progress)


def scan_soon(actor: Actor) -> bool:
    """At once for a small store, so that the next page is complete; otherwise by the worker. Says which."""
    actor.require(Permission.SWEEP)
    if at_once := sync.is_small() and not settings.JUDGE:
        scan_now(actor)
    else:
        background.request(background.SYNC)
    return at_once


def status() -> Status:
    state = _state()
    behind = MemoryScan.objects.filter(due__lte=timezone.now()).exists()
    return Status(state.finished_at, behind, bool(settings.JUDGE and state.judge_failed_at))


def _state() -> ScanState:
    return ScanState.objects.first() or ScanState()


def _digest(attachment: Attachment) -> str:
    return values.digest([REVISION, attachment.config.review.model_dump(mode="json"), settings.JUDGE])


def _notice_new_settings(attachment: Attachment) -> None:
    if _state().settings != _digest(attachment):
        with attachment.writing():
            for statement in EVERYTHING_IS_DUE:
                database.execute(statement)
            ScanState.objects.update_or_create(pk=1, defaults={"settings": _digest(attachment)})


def _require_same_settings(attachment: Attachment) -> None:
    if _state().settings != _digest(attachment):
        raise database.Contended


def _memories_due() -> Iterator[dict[int, Address]]:
    due = MemoryScan.objects.filter(due__lte=timezone.now()).order_by("entry_id")
    last = 0
    while ids := list(due.filter(entry_id__gt=last).values_list("entry_id", flat=True)[:MEMORIES_AT_ONCE]):
        listed = CatalogEntry.objects.filter(id__any=ids).order_by("id").values_list("id", "prefix", "key")
        yield {entry_id: Address(prefix, key) for entry_id, prefix, key in listed}
        last = ids[-1]


def _people_due() -> Iterator[list[Person]]:
    """A batch ends once it holds enough memories, so that its size in memory is bounded by its largest person."""
    last = 0
    while due := list(Person.objects.filter(personscan__isnull=False, id__gt=last).order_by("id")[:PEOPLE_AT_ONCE]):
        batch, size = [], 0
        while due and size < 2 * MEMORIES_AT_ONCE:
            batch.append(due.pop(0))
            size += batch[-1].memories
        yield batch
        last = batch[-1].pk


def _scan_memories(attachment: Attachment, entries: dict[int, Address]) -> None:
    rules, review, now = attachment.rules, attachment.config.review, timezone.now()
    found = attachment.read(entries.values())
    rows = standings.rows(found)
    suspects = {
        row.address: [
            one for numbered in row.numbered.values() for _n, text in numbered for one in strangers.suspects(text)
        ]
        for row, examined in zip(rows, found, strict=True)
        if examined.owner.person
    }
    known = known_people.KnownPeople(rules, (suspect for listed in suspects.values() for suspect in listed))
    results: dict[Address, tuple[list[Finding], datetime | None]] = {}
    for row, examined in zip(rows, found, strict=True):
        hits = one_memory.examine(row, review, is_foreign=known.foreign_to(examined.owner.person), now=now)
        built = [findings.build(hit, examined, Finding.Origin.MEMORY) for hit in hits]
        results[row.address] = built, one_memory.next_look(row, review, now=now)
    with attachment.writing():
        _require_same_settings(attachment)
        # An entry is replaced whenever its memory changes, and deleted when its person is erased.
        current = {pk: entries[pk] for pk in CatalogEntry.objects.filter(id__any=entries).values_list("id", flat=True)}
        old = catalog.at(Finding.objects.filter(origin=Finding.Origin.MEMORY), current.values())
        findings.replace(old, (one for address in current.values() for one in results.get(address, ([],))[0]))
        done = [
            {
                "entry_id": pk,
                "due": (due := results.get(address, ([], None))[1]) and due.isoformat(),
                "suspects": known_people.hashes_of_suspects(rules, suspects.get(address, ())) or None,
            }
            for pk, address in current.items()
        ]
        database.execute(SCANNED, [values.dumps(done)])


def _scan_people(attachment: Attachment, people: list[Person], scanned: Scanned) -> None:
    entries = _entries_of(people)
    found = {one.address: one for one in attachment.read(at for listed in entries.values() for at in listed.values())}
    by_person: dict[str, list[Row]] = defaultdict(list)
    for row in standings.rows(list(found.values())):
        by_person[found[row.address].owner.person].append(row)
    similar = _similar(attachment, found, [by_person[person.person] for person in people])
    results, unjudged = {}, set()
    for person in people:
        rows = by_person[person.person]
        hits = one_person.examine(rows, attachment.config.review, similar=similar[person.person])
        if (opinion := _opinion(attachment, rows, scanned)) is None:
            unjudged.add(person.person)
        results[person.person] = [
            findings.build(hit, found[hit.place.address], Finding.Origin.PERSON) for hit in (*hits, *(opinion or ()))
        ]
    with attachment.writing():
        _require_same_settings(attachment)
        now_listed = _entries_of(people)
        current = [person for person in people if now_listed[person.person] == entries[person.person]]
        _store_for_people(attachment, current, results, unjudged)
    scanned.people += len(current)


def _store_for_people(
    attachment: Attachment, people: list[Person], results: dict[str, list[Finding]], unjudged: set[str]
) -> None:
    """Whoever the judge did not see keeps its earlier opinions, and stays due."""
    ids = [person.person for person in people]
    new = [finding for person in ids for finding in results[person]]
    # The built-in rule's finding stands for both.
    local = Finding.objects.filter(
        origin=Finding.Origin.MEMORY, token__any=[one.token for one in new if one.reason == JUDGED]
    )
    taken = set(local.values_list("token", flat=True))
    old = Finding.objects.filter(origin=Finding.Origin.PERSON, person__any=ids)
    findings.replace(old.exclude(reason=JUDGED, person__any=unjudged), (one for one in new if one.token not in taken))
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
