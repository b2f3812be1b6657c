"""Propose a configuration from a sample of a store that somebody else's agents wrote."""

from collections.abc import Sequence

from memoryadmin.rules.config import Config
from memoryadmin.rules.proposal.sample import Proposal, Sample, SampledRow, SampledTable, SampledThread

__all__ = [
    "Proposal",
    "Sample",
    "SampledRow",
    "SampledTable",
    "SampledThread",
    "is_id_column",
    "is_table_of_interest",
    "propose",
]


def propose(sample: Sample) -> Proposal:
    return Proposal(Config(), (), ())


def is_id_column(name: str) -> bool:
    return name == "id" or name.endswith("_id")


def is_table_of_interest(name: str, columns: Sequence[str]) -> bool:
    return any(map(is_id_column, columns))
