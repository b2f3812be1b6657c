"""Deciding what becomes of each memory of an import. This holds no lock and changes nothing."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain

from django.utils.translation import gettext as _

from memoryadmin.models import Protection
from memoryadmin.rules import removal, texts, values
from memoryadmin.rules.detectors import one_memory, strangers
from memoryadmin.rules.detectors.hits import Hit, Standing
from memoryadmin.rules.ownership import Status
from memoryadmin.rules.texts import Text
from memoryadmin.rules.transfer import cleaning
from memoryadmin.rules.transfer.records import Record
from memoryadmin.rules.values import MISSING, Json
from memoryadmin.services import import_barriers, known_people, snapshots, standings
from memoryadmin.services.attachment import Attachment, Examined
from memoryadmin.services.import_report import MAX_LISTED, OnConflict, OnFinding, Place, Report, Skip
from memoryadmin.services.known_ids import KnownIds
from memoryadmin.store.memories import Memory
from memoryadmin.store.spool import Write

# What is left of an instruction may still be one.
CLEANING_PASSES = 4
PROTECTED = {Protection.Kind.HOLD: Skip.ON_HOLD, Protection.Kind.RESTRICTION: Skip.RESTRICTED}


class Skipped(Exception):
    def __init__(self, cause: Skip) -> None:
        self.cause = cause


def version(memory: Memory) -> str:
    """Without the expiry, which the agent's reads move."""
    return values.digest([memory.raw, str(memory.updated_at)])


def loses_a_pin(stored: Examined, row: Examined, said: dict[str, Standing]) -> bool:
    return any(said[one].pinned and one not in row.by_fingerprint for one in said if one in stored.by_fingerprint)


class Planner:
    """Counts into the report as it goes."""

    def __init__(self, attachment: Attachment, report: Report, *, now: datetime) -> None:
        self.attachment, self.report, self.now = attachment, report, now
        self.spellings = KnownIds(attachment)
        self.barriers = import_barriers.load(attachment.rules)
        self._unowned = self._not_objects = 0

    def plan(self, batch: Sequence[Record]) -> list[Write]:
        stored = {one.address: one for one in self.attachment.read((one.address for one in batch), self.spellings)}
        said = standings.of(stored) if stored else {}
        rows = list(map(self.examine, batch))
        held = (
            text for row in rows for text in (Text((), row.address.key), *texts.of(row.address.key, row.memory.value))
        )
        known = known_people.KnownPeople(self.attachment.rules, chain.from_iterable(map(strangers.suspects, held)))
        writes = []
        for record, row in zip(batch, rows, strict=True):
            try:
                if write := self._decide(record, row, stored.get(row.address), said.get(row.address, {}), known):
                    writes.append(write)
            except Skipped as skipped:
                self.report.skip(record.line, skipped.cause)
        return writes

    def examine(self, record: Record) -> Examined:
        rules = self.attachment.rules
        fields = rules.fields_of(values.loads(record.raw)) if rules.deciding_fields else {}
        moments = (record.created_at, record.updated_at, record.expires_at)
        return self.attachment.examine(
            Memory(record.address, record.raw, *moments, record.ttl_minutes, fields), self.spellings
        )

    def notes(self) -> list[str]:
        notes = {
            _("Memories that no layout gives to one person, so that erasure needs a decision or misses them: %d."): (
                self._unowned
            ),
            _("Values that are not objects, which make the agent's searches of their namespace fail: %d."): (
                self._not_objects
            ),
        }
        return [note % count for note, count in notes.items() if count]

    def _decide(
        self,
        record: Record,
        given: Examined,
        stored: Examined | None,
        said: dict[str, Standing],
        known: known_people.KnownPeople,
    ) -> Write | None:
        report = self.report
        if record.expires_at and record.expires_at <= self.now:
            raise Skipped(Skip.EXPIRED)
        if self._is_unchanged(given, stored):
            return None
        if self.barriers.is_erased(given):
            raise Skipped(Skip.ERASED)
        if protection := self.barriers.protection(given, stored):
            raise Skipped(PROTECTED[protection])
        row = given
        if forgotten := self.barriers.forgotten_in(row, stored):
            row = self._with_value(
                record, row, removal.without(row.memory.value, row.unmasked, forgotten), Skip.FORGOTTEN
            )
        row = self._screen(record, row, known)
        if row is not given and self._is_unchanged(row, stored):
            return None
        if stored and not self._overwrites(record, row, stored, said):
            return None
        report.new += stored is None
        report.overwritten += stored is not None
        report.cleaned += row is not given
        self._unowned += not (row.owner.person or row.owner.status is Status.SHARED)
        self._not_objects += not isinstance(row.memory.value, dict)
        return Write(record._replace(raw=row.memory.raw), row.owner.person, version(stored.memory) if stored else "")

    def _is_unchanged(self, row: Examined, stored: Examined | None) -> bool:
        same = stored is not None and stored.memory.fingerprint == row.memory.fingerprint
        self.report.unchanged += same
        return same

    def _overwrites(self, record: Record, row: Examined, stored: Examined, said: dict[str, Standing]) -> bool:
        report, policy = self.report, self.report.options.on_conflict
        report.conflicting += 1
        if len(report.first_conflicts) < MAX_LISTED:
            report.first_conflicts.append(_place(record, row))
        if policy is OnConflict.FAIL:
            return False
        if policy is OnConflict.SKIP:
            raise Skipped(Skip.CONFLICT)
        theirs, ours = record.updated_at or record.created_at, stored.memory.updated_at
        if policy is OnConflict.NEWER and not (theirs and (ours is None or theirs > ours)):
            raise Skipped(Skip.NOT_NEWER)
        # The history of one place must not hold two people's memories as one change.
        if stored.owner.candidates not in (frozenset(), row.owner.candidates):
            raise Skipped(Skip.OTHER_OWNER)
        if loses_a_pin(stored, row, said):
            raise Skipped(Skip.PINNED)
        return True

    def _screen(self, record: Record, row: Examined, known: known_people.KnownPeople) -> Examined:
        report, hits = self.report, self._detect(row, known)
        report.findings.update(hit.rule.value for hit in hits)
        for hit in cleaning.harmful(hits)[: MAX_LISTED - len(report.first_findings)]:
            text = snapshots.describe(row, row.reading.at(hit.place.path))[: snapshots.MAX_SUMMARY_LENGTH]
            report.first_findings.append(replace(_place(record, row), rule=hit.rule.value, text=text))
        if report.options.on_finding is OnFinding.KEEP or not (hits := cleaning.harmful(hits)):
            return row
        clean = cleaning.redacted if report.options.on_finding is OnFinding.REDACT else cleaning.without
        for _pass in range(CLEANING_PASSES):
            row = self._with_value(record, row, clean(standings.row(row), hits), Skip.FINDING)
            if not (hits := cleaning.harmful(self._detect(row, known))):
                return row
        # In the key, for example, where it cannot be covered.
        raise Skipped(Skip.FINDING)

    def _detect(self, row: Examined, known: known_people.KnownPeople) -> list[Hit]:
        review, is_foreign = self.attachment.config.review, known.foreign_to(row.owner.person)
        return one_memory.examine(standings.row(row), review, is_foreign=is_foreign, now=self.now)

    def _with_value(self, record: Record, row: Examined, value: Json, otherwise: Skip) -> Examined:
        if value is not MISSING:
            changed = self.examine(record._replace(raw=values.dumps(value)))
            if changed.owner == row.owner:
                return changed
        raise Skipped(otherwise)


def _place(record: Record, row: Examined) -> Place:
    return Place(record.line, row.memory.namespace, row.masker.text(row.key))
