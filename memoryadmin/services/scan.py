"""Finding what is due for the detectors, and going through it in parts."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from memoryadmin.models import CatalogEntry, Finding, MemoryScan, Person, PersonScan, ScanState, Tally
from memoryadmin.rules import values
from memoryadmin.rules.detectors import REVISION
from memoryadmin.services import (
    background,
    detection,
    judge,
    pace,
    side_by_side,
    sync,
    totals,
)
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, attach, write_lock
from memoryadmin.services.detection import Scanned as Scanned
from memoryadmin.store import database

MEMORIES_AT_ONCE = 500
PEOPLE_AT_ONCE = 100
JUDGE_RESTS = timedelta(minutes=15)

# Of ids, in a part. At 20 memories a person, each takes a few seconds.
PEOPLE_IN_A_PART = 1000
MEMORIES_IN_A_PART = 20_000

MEMORIES_ARE_DUE = """
    INSERT INTO memoryadmin_memoryscan (entry_id, due)
    SELECT id, 'epoch' FROM memoryadmin_catalogentry WHERE id BETWEEN %(first)s AND %(last)s
    ON CONFLICT (entry_id) DO UPDATE SET due = 'epoch'
"""
PEOPLE_ARE_DUE = """
    INSERT INTO memoryadmin_personscan SELECT id FROM memoryadmin_person WHERE id BETWEEN %(first)s AND %(last)s
    ON CONFLICT DO NOTHING
"""


Progress = Callable[[Scanned], None]


class Part(NamedTuple):
    """A range of ids: of people, who are scanned with their memories, or of single memories."""

    of_people: bool
    first: int
    last: int


@dataclass(frozen=True)
class Status:
    finished_at: datetime | None
    behind: bool
    judge_failed: bool


def scan(progress: Progress = lambda scanned: None, *, rest_judge: bool = False) -> Scanned:
    """Of the catalog as it stands. What changes meanwhile stays due. Safe to run in two processes at once."""
    resting = rest_judge and _judge_rests()
    scanned = Scanned(judge_failed=resting)
    while True:
        attachment = attach()
        try:
            _notice_new_settings(attachment)
            for part in _parts_of_people():
                _scan_part(attachment, part, scanned, progress)
            for part in _parts_of_memories():
                _scan_part(attachment, part, scanned, progress)
            break
        except database.Contended:
            continue  # the configuration changed
    now = timezone.now()
    judged = {} if resting else {"judge_failed_at": now if scanned.judge_failed else None}
    with write_lock():
        ScanState.objects.update_or_create(pk=1, defaults={"finished_at": now, **judged})
        waiting = (
            totals.number(totals.Facet.OPEN) + Finding.objects.filter(state=Finding.State.ASKED, severity__gt=0).count()
        )
        Tally.objects.update_or_create(day=now.date(), defaults={"findings": waiting})
    return scanned


def parts() -> list[Part]:
    """What is due, for several processes to share. `scan` then does what they left, and records the end."""
    with suppress(database.Contended):
        _notice_new_settings(attach())
    return [*_parts_of_people(), *_parts_of_memories()] if _much_is_due() else []


def scan_part(part: Part) -> Scanned:
    scanned = Scanned(judge_failed=(resting := _judge_rests()))
    with suppress(database.Contended):
        _scan_part(attach(), part, scanned, lambda scanned: None)
    if scanned.judge_failed and not resting:
        ScanState.objects.update(judge_failed_at=timezone.now())
    return scanned


def scan_now(
    actor: Actor, progress: Progress = lambda scanned: None, *, everything: bool = False, processes: int = 1
) -> Scanned:
    actor.require(Permission.SWEEP)
    judge.check()
    if everything:
        ScanState.objects.update(settings="")
    sync.sync(processes=processes)
    return scan_side_by_side(progress, processes=processes)


def scan_side_by_side(progress: Progress = lambda scanned: None, *, processes: int) -> Scanned:
    shared = Scanned()
    if processes > 1 and (due := parts()):
        for scanned in side_by_side.each(scan_part, due, processes=processes):
            progress(shared := shared + scanned)
    return shared + scan(lambda scanned: progress(shared + scanned))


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
    behind = _memories_due().order_by("due").values("due").first() is not None
    return Status(state.finished_at, behind, bool(settings.JUDGE and state.judge_failed_at))


def _state() -> ScanState:
    return ScanState.objects.first() or ScanState()


def _digest(attachment: Attachment) -> str:
    return values.digest([REVISION, attachment.config.review.model_dump(mode="json"), settings.JUDGE])


def _judge_rests() -> bool:
    failed_at = _state().judge_failed_at
    return bool(failed_at and timezone.now() - failed_at < JUDGE_RESTS)


def _notice_new_settings(attachment: Attachment) -> None:
    if _state().settings == _digest(attachment):
        return
    # Before the first scan, all is due already.
    for model, sql in (
        ((CatalogEntry, MEMORIES_ARE_DUE), (Person, PEOPLE_ARE_DUE)) if ScanState.objects.exists() else ()
    ):
        for first, last in side_by_side.ranges(model.objects.all(), "id", MEMORIES_IN_A_PART):
            with attachment.writing():
                database.execute(sql, {"first": first, "last": last})
    with attachment.writing():
        ScanState.objects.update_or_create(pk=1, defaults={"settings": _digest(attachment)})


@contextmanager
def _storing(attachment: Attachment) -> Iterator[None]:
    with attachment.writing():
        if _state().settings != _digest(attachment):
            raise database.Contended
        database.by_index_only()
        database.commit_lazily()
        yield


def _memories_due() -> QuerySet[MemoryScan]:
    return MemoryScan.objects.filter(due__lte=timezone.now())


def _much_is_due() -> bool:
    return PersonScan.objects.all()[PEOPLE_IN_A_PART:].exists() or _memories_due()[MEMORIES_IN_A_PART:].exists()


def _parts_of_people() -> list[Part]:
    return [Part(True, *ids) for ids in side_by_side.ranges(PersonScan.objects.all(), "person_id", PEOPLE_IN_A_PART)]


def _parts_of_memories() -> list[Part]:
    return [Part(False, *ids) for ids in side_by_side.ranges(_memories_due(), "entry_id", MEMORIES_IN_A_PART)]


def _scan_part(attachment: Attachment, part: Part, scanned: Scanned, progress: Progress) -> None:
    storing = partial(_storing, attachment)
    if part.of_people:
        for people in _people_due(part):
            detection.of_people(attachment, people, scanned, storing)
            progress(scanned)
        return
    ids = list(
        _memories_due().filter(entry_id__gte=part.first, entry_id__lte=part.last).values_list("entry_id", flat=True)
    )
    for start in pace.resting(range(0, len(ids), MEMORIES_AT_ONCE)):
        detection.of_memories(attachment, ids[start : start + MEMORIES_AT_ONCE], scanned, storing)
        progress(scanned)


def _people_due(part: Part) -> Iterator[list[Person]]:
    """A batch ends once it holds enough memories, so that its size in memory is bounded by its largest person."""
    due = PersonScan.objects.filter(person_id__gte=part.first, person_id__lte=part.last).order_by("person_id")
    last = 0

    def following() -> list[int]:
        return list(due.filter(person_id__gt=last).values_list("person_id", flat=True)[:PEOPLE_AT_ONCE])

    for ids in pace.resting(iter(following, [])):
        batch, size = [], 0
        for person in Person.objects.filter(id__any=ids).order_by("id"):
            if size < 2 * MEMORIES_AT_ONCE:
                batch.append(person)
                size += person.memories
        if batch:
            yield batch
        last = batch[-1].pk if batch else ids[-1]
