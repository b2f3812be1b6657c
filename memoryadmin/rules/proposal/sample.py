"""What is read from an unknown store, and what is proposed for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memoryadmin.rules.config import Config
from memoryadmin.rules.values import Json


@dataclass(frozen=True)
class SampledRow:
    prefix: str
    key: str
    value: Json  # None when it was too large to sample
    expires: bool = False


@dataclass(frozen=True)
class SampledThread:
    thread_id: str
    metadata: Mapping[str, Json]


@dataclass(frozen=True)
class SampledTable:
    """One of the application's own tables: every column, with values only where `is_id_column` holds."""

    name: str
    columns: Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Sample:
    rows: Sequence[SampledRow]
    threads: Sequence[SampledThread] = ()
    tables: Sequence[SampledTable] = ()
    vector_fields: Sequence[str] = ()


@dataclass(frozen=True)
class Proposal:
    config: Config
    reasons: tuple[str, ...]  # one for each layout, in the same order
    notes: tuple[str, ...]  # what the admin should check
