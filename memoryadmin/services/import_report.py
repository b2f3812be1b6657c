"""What an import is asked to do, and what it did or would do."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any

from django.utils.translation import gettext_lazy as _

from memoryadmin.rules.transfer.records import Problem

MAX_LISTED = 100


class OnConflict(StrEnum):
    FAIL = auto()
    SKIP = auto()
    OVERWRITE = auto()
    NEWER = auto()


class OnFinding(StrEnum):
    KEEP = auto()
    SKIP = auto()
    REDACT = auto()


class Skip(StrEnum):
    OUTSIDE_NAMESPACE = auto()
    REPEATED = auto()
    EXPIRED = auto()
    ERASED = auto()
    FORGOTTEN = auto()
    ON_HOLD = auto()
    RESTRICTED = auto()
    FINDING = auto()
    CONFLICT = auto()
    NOT_NEWER = auto()
    OTHER_OWNER = auto()
    PINNED = auto()


SKIPS: dict[Skip, Any] = {
    Skip.OUTSIDE_NAMESPACE: _("Outside the namespace"),
    Skip.REPEATED: _("Repeats an earlier line"),
    Skip.EXPIRED: _("Already expired"),
    Skip.ERASED: _("Of an erased person"),
    Skip.FORGOTTEN: _("Forgotten permanently"),
    Skip.ON_HOLD: _("Under a legal hold"),
    Skip.RESTRICTED: _("Of a restricted person"),
    Skip.FINDING: _("Caught by a detector"),
    Skip.CONFLICT: _("Differs from the stored memory"),
    Skip.NOT_NEWER: _("Not newer than the stored memory"),
    Skip.OTHER_OWNER: _("Would replace another person's memory"),
    Skip.PINNED: _("Would remove a pinned fact"),
}
# Nobody asked for these to be left out, and the same import may succeed later.
UNFINISHED = (Skip.ON_HOLD, Skip.RESTRICTED, Skip.OTHER_OWNER, Skip.PINNED)


@dataclass(frozen=True)
class Options:
    on_conflict: OnConflict = OnConflict.FAIL
    on_finding: OnFinding = OnFinding.KEEP
    namespace: str = ""


@dataclass(frozen=True)
class Place:
    """Its key and text have secrets masked."""

    line: int
    namespace: tuple[str, ...]
    key: str
    rule: str = ""
    text: str = ""


@dataclass
class Report:
    options: Options
    is_sqlite: bool = False
    # Each memory that was read is new, overwritten, unchanged, skipped, or a conflict that stops the import.
    read: int = 0
    new: int = 0
    overwritten: int = 0
    unchanged: int = 0
    skipped: Counter[Skip] = field(default_factory=Counter)
    # Whatever the policy then makes of them.
    conflicting: int = 0
    people: int = 0
    findings: Counter[str] = field(default_factory=Counter)
    # Memories that are written without a forgotten fact, or without what a detector found.
    cleaned: int = 0
    unembedded: int = 0
    errors: list[Problem] = field(default_factory=list)
    more_errors: bool = False
    first_conflicts: list[Place] = field(default_factory=list)
    first_findings: list[Place] = field(default_factory=list)
    first_skipped: list[tuple[int, Skip]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Stands for the file, the options and the counts, so that only what was previewed is confirmed.
    seal: str = ""
    imported: bool = False
    scanned: bool = False

    @property
    def stopped(self) -> bool:
        return bool(self.errors or (self.conflicting and self.options.on_conflict is OnConflict.FAIL))

    @property
    def complete(self) -> bool:
        return not (self.stopped or any(self.skipped[cause] for cause in UNFINISHED))

    @property
    def to_write(self) -> int:
        return self.new + self.overwritten

    @property
    def counts(self) -> dict[str, int]:
        counts = {name: getattr(self, name) for name in ("new", "overwritten", "unchanged", "cleaned", "people")}
        return counts | {f"skipped_{cause}": count for cause, count in self.skipped.items()}

    def skip(self, line: int, cause: Skip) -> None:
        """By line alone: an erased person is not named again."""
        self.skipped[cause] += 1
        if cause is not Skip.OUTSIDE_NAMESPACE and len(self.first_skipped) < MAX_LISTED:
            self.first_skipped.append((line, cause))
