"""The sample data as plain records, before anything is written."""

import uuid
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from random import Random
from typing import Any

LANGUAGES = ("en", "ru")
TURN_LENGTH = timedelta(seconds=75)


@dataclass
class Customer:
    id: str
    language: str
    female: bool
    joined: datetime
    # About how many facts the agent has learnt. Every other kind of memory scales with it.
    activity: int
    # The groups of phrases that suit this customer, such as "tea" or "courier".
    traits: list[str]
    # Chosen once, so that all texts about one customer name the same city, beans and brewer.
    slots: dict[str, str]
    topics: set[str] = field(default_factory=set)

    def namespace(self, label: str) -> tuple[str, ...]:
        return ("customers", self.id, label)

    def suits(self, phrase: dict[str, Any]) -> bool:
        return phrase.get("needs", "general") in self.traits and phrase.get("topic") not in self.topics

    def take(self, phrase: dict[str, Any]) -> None:
        """Close the phrase's topic, so that nothing else repeats or contradicts it by accident."""
        if "topic" in phrase:
            self.topics.add(phrase["topic"])


@dataclass(frozen=True)
class Memory:
    namespace: tuple[str, ...]
    key: str
    value: dict[str, Any]
    created: datetime
    updated: datetime
    ttl: timedelta | None = None


@dataclass(frozen=True)
class ToolUse:
    name: str
    arguments: dict[str, str]
    result: str
    writes: Memory | None = None


@dataclass(frozen=True)
class Turn:
    """One run of the agent. A `summary` replaces the messages of the turns before it."""

    person: str
    says: str
    reply: str
    tool: ToolUse | None = None
    summary: str | None = None


@dataclass
class Conversation:
    id: str
    started: datetime
    # Whether the caller puts `user_id` in `configurable`, which LangGraph records, or only in `context`.
    records_user: bool
    turns: list[Turn] = field(default_factory=list)


@dataclass
class Shop:
    """No draw from `random` may depend on `now`: the same keys on any day are what makes seeding repeatable."""

    now: datetime
    random: Random
    customers: list[Customer] = field(default_factory=list)
    memories: list[Memory] = field(default_factory=list)
    conversations: list[Conversation] = field(default_factory=list)

    def new_key(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def days_ago(self, days: float) -> datetime:
        return self.now - timedelta(seconds=round(days * 86400))

    def moment_after(self, start: datetime) -> datetime:
        return self.days_ago((self.now - start) / timedelta(days=1) * self.random.random())

    def speakers(self, language: str) -> list[Customer]:
        return [customer for customer in self.customers if customer.language == language]

    def add(
        self,
        namespace: tuple[str, ...],
        value: dict[str, Any],
        created: datetime,
        *,
        key: str | None = None,
        updated: datetime | None = None,
        ttl: timedelta | None = None,
    ) -> None:
        self.memories.append(Memory(namespace, key or self.new_key(), value, created, updated or created, ttl))

    def written_in_conversations(self) -> list[Memory]:
        tools = [turn.tool for conversation in self.conversations for turn in conversation.turns]
        return [tool.writes for tool in tools if tool and tool.writes]
