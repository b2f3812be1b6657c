"""Work is written once, as a generator that yields what it needs. A driver answers, synchronously or not."""

from collections.abc import Generator, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple, TypeAlias, TypeVar

from langgraph.store.base import Op

T = TypeVar("T")


class When(Enum):
    NOW = auto()
    # Outside the agent's transactions, which would keep our locks and might roll our work back.
    APART = auto()
    # The same, while the agent may be using the connection from another thread or task.
    IN_BACKGROUND = auto()


class Sql(NamedTuple):
    """Answered with its rows, as tuples."""

    text: str
    params: Sequence[Any] = ()
    when: When = When.NOW


class Batch(NamedTuple):
    """Answered by the agent's own store."""

    ops: Sequence[Op]


class Embed(NamedTuple):
    text: str


class Ready(NamedTuple):
    """Answered with whether a statement would be run at present, and not postponed."""

    when: When


class Postponed(Exception):
    """The connection is inside a transaction of the agent's."""


Request: TypeAlias = Sql | Batch | Embed | Ready
Steps: TypeAlias = Generator[Request, Any, T]
