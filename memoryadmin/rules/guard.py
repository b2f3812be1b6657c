"""What the guard lets an agent write."""

from enum import StrEnum, auto
from typing import Annotated

from pydantic import Field

from memoryadmin.rules.review import Days, Rule
from memoryadmin.rules.sections import ANY_CASE, Kind, Section


class OnSecret(StrEnum):
    REFUSE = auto()
    REDACT = auto()


class Reason(StrEnum):
    """Why the guard stepped in. The dashboard learns this and nothing else."""

    SECRET = auto()
    REDACTED = auto()
    INSTRUCTION = auto()
    LOW_CONFIDENCE = auto()
    SCHEMA = auto()
    RESTRICTED = auto()
    CONSENT_WITHDRAWN = auto()
    ERASED = auto()
    NOT_THEIRS = auto()
    UNAVAILABLE = auto()


class GuardSection(Section):
    secrets: Annotated[OnSecret, ANY_CASE] = OnSecret.REFUSE
    # Left to the review queue. Those in `[review] rules_off` are off here too.
    rules_off: tuple[Annotated[Rule, ANY_CASE], ...] = ()
    # For a write that brings no expiry of its own. Zero is never.
    expiry_days: dict[Annotated[Kind, ANY_CASE], Days] = {}
    cache_seconds: float = Field(default=5, ge=0, le=300)
