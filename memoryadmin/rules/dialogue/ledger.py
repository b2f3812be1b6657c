"""Every message that one channel ever held, each once and in order."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass
from datetime import datetime

from memoryadmin.rules.dialogue.formats import REMOVAL, Said
from memoryadmin.rules.dialogue.history import Change

REMOVE_ALL = "__remove_all__"


@dataclass(eq=False)
class Entry:
    said: Said
    step: int
    at: datetime | None
    # Sorts the entries. It ends in infinity, so that there is always room just before it.
    place: tuple[float, ...]


class Ledger:
    def __init__(self) -> None:
        self._entries: list[Entry] = []
        self._by_id: dict[str, Entry] = {}
        self._wordings: set[tuple[str, ...]] = set()
        # An ordered set: what the channel holds now.
        self.live: dict[Entry, None] = {}

    @property
    def entries(self) -> list[Entry]:
        return sorted(self._entries, key=lambda entry: entry.place)

    def replace(self, messages: list[Said], change: Change) -> None:
        """A new message goes before the next one that we know, as a summary does, or else at the end."""
        matched = self._matched(messages)
        following: list[Entry | None] = [None]
        for entry in matched[:0:-1]:
            following.append(entry or following[-1])
        self.live = {
            self._record(message, entry, change, before=following.pop()): None
            for message, entry in zip(messages, matched, strict=True)
        }

    def update(self, messages: list[Said], change: Change) -> None:
        """As `add_messages` does."""
        for index in reversed(range(len(messages))):
            if messages[index].role == REMOVAL and messages[index].id == REMOVE_ALL:
                if change.kind != "stray":
                    self.replace([message for message in messages[index:] if message.role != REMOVAL], change)
                return
        for message in messages:
            entry = self._by_id.get(message.id)
            if message.role == REMOVAL:
                if entry:
                    self.live.pop(entry, None)
            elif change.kind != "stray" or not (entry or message.wording in self._wordings):
                self.live[self._record(message, entry, change)] = None

    def _record(self, message: Said, entry: Entry | None, change: Change, before: Entry | None = None) -> Entry:
        if entry is None:
            place = (*(before.place[:-1] if before else ()), len(self._entries), math.inf)
            entry = Entry(message, change.step, change.at, place)
            self._entries.append(entry)
        elif entry.said is message:
            return entry
        entry.said = message
        self._wordings.add(message.wording)
        if message.id:
            self._by_id[message.id] = entry
        return entry

    def _matched(self, messages: list[Said]) -> list[Entry | None]:
        """By id, and else by wording: plain lists have no ids, and a write has none until it is reduced."""
        matched: list[Entry | None] = []
        taken: set[Entry | None] = set()
        for message in messages:
            entry = self._by_id.get(message.id)
            matched.append(None if entry in taken else entry)
            taken.add(entry)
        open_places = [index for index, entry in enumerate(matched) if entry is None]
        ids = {message.id for message in messages}
        free = [entry for entry in self.live if entry not in taken and (not entry.said.id or entry.said.id in ids)]
        pairs = _aligned([entry.said.wording for entry in free], [messages[index].wording for index in open_places])
        for old, new in pairs:
            matched[open_places[new]] = free[old]
        return matched


def _aligned(old: list[tuple[str, ...]], new: list[tuple[str, ...]]) -> list[tuple[int, int]]:
    """Which are the same. Usually the new list goes on from the end of the old, even where wordings repeat."""
    if not old or not new:
        return []
    if shared := _overlap(old, new):
        return [(len(old) - shared + index, index) for index in range(shared)]
    places: dict[tuple[str, ...], deque[int]] = defaultdict(deque)
    for index, wording in enumerate(old):
        places[wording].append(index)
    pairs, last = [], -1
    for index, wording in enumerate(new):
        waiting = places[wording]
        while waiting and waiting[0] <= last:
            waiting.popleft()
        if waiting:
            last = waiting.popleft()
            pairs.append((last, index))
    return pairs


def _overlap(old: list[tuple[str, ...]], new: list[tuple[str, ...]]) -> int:
    """The length of the longest end of `old` that begins `new`, by the prefix function."""
    joined = [*new, None, *old]
    border = [0] * len(joined)
    for index in range(1, len(joined)):
        length = border[index - 1]
        while length and joined[index] != joined[length]:
            length = border[length - 1]
        border[index] = length + (joined[index] == joined[length])
    return border[-1]
