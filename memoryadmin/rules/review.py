"""The vocabulary of the review queue, and its part of the configuration."""

from enum import StrEnum, auto
from typing import Annotated, Self

from pydantic import Field, model_validator

from memoryadmin.i18n import gettext as _
from memoryadmin.rules.sections import ANY_CASE, Kind, Name, Section

MAX_DAYS = 36500
MAX_POLICIES = 100

Days = Annotated[int, Field(ge=0, le=MAX_DAYS)]


class Rule(StrEnum):
    """The most severe first."""

    SECRET = auto()
    INSTRUCTION = auto()
    FOREIGN_PERSON = auto()
    CONTRADICTION = auto()
    STALE = auto()
    SCHEMA = auto()
    TRANSIENT = auto()
    DUPLICATE = auto()
    LOW_CONFIDENCE = auto()
    OVERSIZE = auto()


class Act(StrEnum):
    """What can be done to one fact, by hand, in bulk or by a policy."""

    CONFIRM = auto()
    PIN = auto()
    ASK = auto()
    EXPIRE = auto()
    REDACT = auto()
    MERGE = auto()
    SUPERSEDE = auto()
    QUARANTINE = auto()
    DELETE = auto()
    PURGE = auto()
    DELETE_CONVERSATION = auto()
    PRUNE = auto()


# These take a fact from the agent, now or later.
REMOVING = frozenset({Act.EXPIRE, Act.MERGE, Act.SUPERSEDE, Act.QUARANTINE, Act.DELETE})
ON_CONVERSATIONS = frozenset({Act.DELETE_CONVERSATION, Act.PRUNE})
# These are done only by a policy, to something other than a fact in the store.
NOT_ON_FACTS = ON_CONVERSATIONS | {Act.PURGE}
_SUITED_TO = {
    Act.CONFIRM: {Rule.STALE, Rule.LOW_CONFIDENCE},
    Act.ASK: set(Rule) - {Rule.SECRET},
    Act.REDACT: {Rule.SECRET, Rule.FOREIGN_PERSON, Rule.INSTRUCTION},
    Act.MERGE: {Rule.DUPLICATE},
    Act.SUPERSEDE: {Rule.CONTRADICTION, Rule.DUPLICATE},
    **{act: set[Rule]() for act in NOT_ON_FACTS},
}


def acts_for(rule: str) -> list[Act]:
    """`oversize` is about a person, so nothing that is done to one fact answers it."""
    return [act for act in Act if rule in _SUITED_TO.get(act, {rule}) and rule != Rule.OVERSIZE]


class ReviewSection(Section):
    stale_days: Days = 180
    stale_days_by_kind: dict[Annotated[Kind, ANY_CASE], Days] = {}
    min_confidence: float = Field(default=0.5, ge=0, le=1)
    budget_characters: int = Field(default=40_000, ge=1)
    similarity: float = Field(default=0.95, ge=0.5, le=1)
    rules_off: tuple[Annotated[Rule, ANY_CASE], ...] = ()

    def days_until_stale(self, kind: Kind) -> int:
        """Zero is never."""
        return self.stale_days_by_kind.get(kind, 0 if kind is Kind.DOCUMENTS else self.stale_days)


class Subject(StrEnum):
    """What a policy looks for."""

    NO_EXPIRY = auto()
    UNCONFIRMED = auto()
    BEYOND_NEWEST = auto()
    FINDING = auto()
    OLD_QUARANTINE = auto()
    OLD_HISTORY = auto()
    IDLE_CONVERSATIONS = auto()
    OLD_CHECKPOINTS = auto()


_AUTOMATIC = (Act.QUARANTINE, Act.DELETE, Act.EXPIRE, Act.REDACT, Act.MERGE, Act.SUPERSEDE, Act.ASK)
# The first is the default.
POLICY_ACTS = {
    Subject.NO_EXPIRY: (Act.EXPIRE,),
    Subject.UNCONFIRMED: (Act.QUARANTINE, Act.DELETE),
    Subject.BEYOND_NEWEST: (Act.QUARANTINE, Act.DELETE),
    Subject.FINDING: _AUTOMATIC,
    Subject.OLD_QUARANTINE: (Act.PURGE,),
    Subject.OLD_HISTORY: (Act.PURGE,),
    Subject.IDLE_CONVERSATIONS: (Act.DELETE_CONVERSATION,),
    Subject.OLD_CHECKPOINTS: (Act.PRUNE,),
}


class Policy(Section):
    name: Annotated[Name, Field(max_length=100)]
    applies_to: Annotated[Subject, ANY_CASE]
    action: Annotated[Act, ANY_CASE] | None = None
    days: Annotated[int, Field(ge=1, le=MAX_DAYS)] | None = None
    keep: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    rule: Annotated[Rule, ANY_CASE] | None = None
    kind: Annotated[Kind, ANY_CASE] | None = None
    layout: Name | None = None
    enabled: bool = False

    @property
    def act(self) -> Act:
        return self.action or POLICY_ACTS[self.applies_to][0]

    @model_validator(mode="after")
    def _complete(self) -> Self:
        on_finding, by_count = self.applies_to is Subject.FINDING, self.applies_to is Subject.BEYOND_NEWEST
        wanted = {"rule": on_finding, "keep": by_count, "days": self.act is Act.EXPIRE or not (on_finding or by_count)}
        if self.act in ON_CONVERSATIONS:
            wanted |= {"kind": False, "layout": False}
        allowed = [act for act in POLICY_ACTS[self.applies_to] if not (on_finding and self.rule) or self._suits(act)]
        if not allowed:
            raise ValueError(_("cannot act on %(rule)s, which is about a whole person") % {"rule": self.rule})
        if self.act not in allowed:
            raise ValueError(_("needs one of these actions: %(acts)s") % {"acts": ", ".join(allowed)})
        for name, needed in wanted.items():
            if needed != (getattr(self, name) is not None):
                raise ValueError((_("needs %(key)s") if needed else _("has no use for %(key)s")) % {"key": name})
        return self

    def _suits(self, act: Act) -> bool:
        return act in acts_for(self.rule or "")


class RetentionSection(Section):
    every_hours: int = Field(default=24, ge=1, le=24 * 366)
    sweep_expired: bool = False
    approval_share: float = Field(default=0.1, ge=0, le=1)
    approval_floor: int = Field(default=20, ge=0)
    captured_days: int = Field(default=90, ge=1, le=MAX_DAYS)
    oversized_kilobytes: int = Field(default=1024, ge=1)

    @property
    def oversized_bytes(self) -> int:
        return self.oversized_kilobytes * 1024
