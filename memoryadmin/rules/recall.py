"""Which of a person's memories an agent is given, in what order, and what is left out."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum, auto
from typing import Annotated, NamedTuple

from pydantic import Field

from memoryadmin.rules.patterns import Address
from memoryadmin.rules.sections import ANY_CASE, Kind, Section

MAX_LIMIT = 1000
# Rough averages over current tokenizers.
ASCII_PER_TOKEN = 4
OTHERS_PER_TOKEN = 2.5


class Strategy(StrEnum):
    NEWEST = auto()
    MEANING = auto()


class RecallSection(Section):
    strategy: Annotated[Strategy, ANY_CASE] = Strategy.NEWEST
    # LangGraph's own default.
    limit: int = Field(default=10, ge=0, le=MAX_LIMIT)
    always: tuple[Annotated[Kind, ANY_CASE], ...] = ()
    never: tuple[Annotated[Kind, ANY_CASE], ...] = ()
    budget_tokens: int | None = Field(default=None, ge=1)
    min_score: float | None = Field(default=None, ge=-1, le=1)
    # For staff's own search by meaning.
    cutoff: float = Field(default=0.35, ge=-1, le=1)


class Why(StrEnum):
    ALWAYS = auto()
    CHOSEN = auto()
    BEYOND_LIMIT = auto()
    OVER_BUDGET = auto()
    LOW_SCORE = auto()
    NO_EMBEDDING = auto()
    NEVER = auto()


class Candidate(NamedTuple):
    address: Address
    kind: Kind
    updated_at: datetime | None
    score: float | None = None


class Pick(NamedTuple):
    candidate: Candidate
    why: Why
    # Zero for one that was not read.
    tokens: int = 0


@dataclass(frozen=True)
class Selection:
    given: list[Pick]
    # The nearest to being given first.
    left_out: list[Pick]

    @property
    def tokens(self) -> int:
        return sum(pick.tokens for pick in self.given)


def tokens_in(text: str) -> int:
    """An estimate."""
    plain = len(text.encode("ascii", "ignore"))
    return math.ceil(plain / ASCII_PER_TOKEN + (len(text) - plain) / OTHERS_PER_TOKEN)


def select(
    candidates: Iterable[Candidate], settings: RecallSection, read: Callable[[Sequence[Address]], Mapping[Address, str]]
) -> Selection:
    """`read` is asked once, for the texts of those that the limit lets in. One that does not fit is passed over."""
    newest = sorted(candidates, key=lambda one: (-(one.updated_at.timestamp() if one.updated_at else 0), one.address))
    always = [one for kind in dict.fromkeys(settings.always) for one in newest if one.kind is kind]
    rest = [one for one in newest if one.kind not in settings.always]
    if settings.strategy is Strategy.MEANING:
        rest.sort(key=lambda one: math.inf if one.score is None else -one.score)
    barred = {one.address: why for one in rest if (why := _barred(one, settings))}
    eligible = [one for one in rest if one.address not in barred]
    wanted = [Pick(one, Why.ALWAYS) for one in always] + [Pick(one, Why.CHOSEN) for one in eligible[: settings.limit]]
    texts = read([pick.candidate.address for pick in wanted])
    given, left_out, room = [], [], settings.budget_tokens or math.inf
    for pick in (pick for pick in wanted if pick.candidate.address in texts):
        pick = pick._replace(tokens=tokens_in(texts[pick.candidate.address]))
        if pick.tokens <= room:
            given.append(pick)
            room -= pick.tokens
        else:
            left_out.append(pick._replace(why=Why.OVER_BUDGET))
    left_out += [Pick(one, Why.BEYOND_LIMIT) for one in eligible[settings.limit :]]
    return Selection(given, left_out + [Pick(one, barred[one.address]) for one in rest if one.address in barred])


def _barred(candidate: Candidate, settings: RecallSection) -> Why | None:
    if candidate.kind in settings.never:
        return Why.NEVER
    if settings.strategy is Strategy.NEWEST:
        return None
    if candidate.score is None:
        return Why.NO_EMBEDDING
    return Why.LOW_SCORE if settings.min_score is not None and candidate.score < settings.min_score else None
