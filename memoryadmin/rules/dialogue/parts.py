"""What a transcript is made of."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from memoryadmin.rules.values import Json


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Json


@dataclass(frozen=True)
class Message:
    number: int
    # person, agent, tool, system, summary or other
    role: str
    text: str
    name: str = ""
    calls: tuple[ToolCall, ...] = ()
    # Of the checkpoint where it first appears. None when the checkpoints before that one are gone.
    at: datetime | None = None
    # Summarised or trimmed away: the agent no longer sees it, but the database still holds it.
    dropped: bool = False


@dataclass(frozen=True)
class Transcript:
    messages: tuple[Message, ...] = ()
    state: dict[str, Json] = field(default_factory=dict)
    # Channel and encoding.
    unreadable: tuple[tuple[str, str], ...] = ()
    interrupts: tuple[Json, ...] = ()
    # One for each call, by the node's name, without the messages that the caller handed to it.
    subgraphs: tuple[tuple[str, "Transcript"], ...] = ()

    def walk(self) -> Iterator["Transcript"]:
        """This transcript and those of its subgraphs, at any depth."""
        yield self
        for _name, inner in self.subgraphs:
            yield from inner.walk()
