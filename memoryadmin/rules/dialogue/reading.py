"""From a thread's rows to its transcript."""

import heapq
from collections import ChainMap, defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import accumulate

from memoryadmin.rules import values
from memoryadmin.rules.dialogue import formats
from memoryadmin.rules.dialogue.formats import REMOVAL, Said, as_dict
from memoryadmin.rules.dialogue.history import Change, History, id_of
from memoryadmin.rules.dialogue.ledger import Entry, Ledger
from memoryadmin.rules.dialogue.parts import Message, Transcript
from memoryadmin.rules.transcripts import ThreadRows
from memoryadmin.rules.values import Json

# In these, even bare strings are messages.
MESSAGE_CHANNELS = ("messages", "chat_history", "conversation", "conversation_history", "dialogue")
MAX_NESTING = 20

# An entry, and whether it was dropped.
Line = tuple[Entry, bool]
# When the calling graphs first held each message, by its id.
Handed = ChainMap[str, datetime | None]


def read(rows: ThreadRows) -> Transcript:
    return _Reader(rows).transcript("", ChainMap(), None)


class _Reader:
    def __init__(self, rows: ThreadRows) -> None:
        by_namespace: dict[str, ThreadRows] = defaultdict(lambda: defaultdict(list))
        for table, held in rows.items():
            for row in held:
                by_namespace[row["checkpoint_ns"]][table].append(row)
        seen: dict[bytes, Json] = {}
        self._histories = {name: History(by_namespace[name], seen) for name in {"", *by_namespace}}
        self._called: dict[str, list[str]] = defaultdict(list)
        for name in sorted(filter(None, self._histories), key=self._started):
            if not self._is_abandoned(name):
                self._called[self._caller(name)].append(name)
        # Every checkpoint repeats the messages before it. The item is kept so that its `id` stays its own.
        self._said: dict[int, tuple[Json, Said]] = {}

    def transcript(self, namespace: str, handed: Handed, waiting: list[Json] | None) -> Transcript:
        history = self._histories[namespace]
        ledgers: list[Ledger] = []
        summaries: list[Line] = []
        state: dict[str, Json] = {}
        for channel in sorted(history.channels, key=lambda name: name != "messages"):
            changes = list(history.changes(channel))
            if _holds_messages(channel, changes):
                ledgers.append(self._ledger(changes))
                continue
            summaries += _summaries(channel, changes)
            if (value := _beside_summary(channel, _latest(history, channel, changes))) is not values.MISSING:
                state[channel] = value
        lines = _merged(ledgers, summaries)
        # A subgraph that was left waiting is no longer asked once its caller has moved on.
        interrupts = [one for one in history.interrupts() if waiting is None or one in waiting]
        onward = handed.new_child({entry.said.id: entry.at for entry, _dropped in lines if entry.said.id})
        own = (line for line in lines if not _was_handed(line[0], handed))
        return Transcript(
            messages=tuple(_message(number, *line) for number, line in enumerate(own, 1)),
            state=state,
            unreadable=tuple(history.unreadable),
            interrupts=tuple(interrupts),
            subgraphs=tuple(
                (_node(name), self.transcript(name, onward, interrupts if history.branch else None))
                for name in self._called[namespace]
            ),
        )

    def _ledger(self, changes: list[Change]) -> Ledger:
        ledger = Ledger()
        for change in changes:
            whole = change.value if change.kind == "value" else formats.overwriting(change.value)
            if whole is values.MISSING:
                # A reducer takes a bare string for the person's words.
                items = [["user", item] if isinstance(item, str) else item for item in _items(change.value)]
                ledger.update(list(map(self._read, items)), change)
            else:
                ledger.replace([said for said in map(self._read, _items(whole)) if said.role != REMOVAL], change)
        return ledger

    def _read(self, item: Json) -> Said:
        if id(item) not in self._said:
            self._said[id(item)] = item, formats.said(item)
        return self._said[id(item)][1]

    def _started(self, namespace: str) -> tuple[str, str]:
        branch = self._histories[namespace].branch
        return id_of(branch[0]) if branch else "", namespace

    def _is_abandoned(self, namespace: str) -> bool:
        branch = self._histories[namespace].branch
        parents = as_dict(as_dict(branch[-1]["metadata"]).get("parents")) if branch else {}
        return str(parents.get("")) in self._histories[""].abandoned

    def _caller(self, namespace: str) -> str:
        parts = _path(namespace)
        callers = ("|".join(parts[:length]) for length in range(min(len(parts) - 1, MAX_NESTING), 0, -1))
        return next((name for name in callers if name in self._histories), "")


def _path(namespace: str) -> list[str]:
    """A namespace is `node:task|node:task`, with a number at the end for a node's second call."""
    parts = namespace.split("|")
    return parts[:-1] if len(parts) > 1 and parts[-1].isdigit() else parts


def _node(namespace: str) -> str:
    return _path(namespace)[-1].partition(":")[0]


def _items(value: Json) -> list[Json]:
    if value is None:
        return []
    return value if isinstance(value, list) and not formats.is_message(value) else [value]


def _holds_messages(channel: str, changes: list[Change]) -> bool:
    whole = [change.value for change in changes if change.kind == "value" and change.value is not None]
    if not all(isinstance(value, list) for value in whole):
        return False
    if channel in MESSAGE_CHANNELS:
        return True
    lists = whole or [_items(change.value) for change in changes]
    return any(value and all(map(formats.is_message, value)) for value in lists)


def _summaries(channel: str, changes: list[Change]) -> Iterator[Line]:
    found: list[Entry] = []
    text = ""
    for change in changes:
        text = formats.running_summary(channel, change.value)
        if text and (not found or found[-1].said.text != text):
            # With no time, it stands for what came before the messages that are left.
            found.append(Entry(Said("summary", text), change.step if change.at else -1, change.at, ()))
    return ((entry, entry is not found[-1] or not text) for entry in found)


def _beside_summary(channel: str, value: Json) -> Json:
    if not formats.running_summary(channel, value):
        return value
    if "running_summary" not in as_dict(value):
        return values.MISSING
    return {name: item for name, item in value.items() if name != "running_summary"} or values.MISSING


def _latest(history: History, channel: str, changes: list[Change]) -> Json:
    if channel in history.delta_channels:
        return _folded(changes)
    if history.branch:
        return history.latest(channel)
    whole = [change for change in changes if change.kind == "value"] or changes
    return whole[-1].value if whole else values.MISSING


def _folded(changes: list[Change]) -> Json:
    """The reducer is the agent's code, so the usual ones are assumed: lists grow and dicts merge."""
    held: Json = values.MISSING
    for change in changes:
        whole = change.value if change.kind == "value" else formats.overwriting(change.value)
        if whole is values.MISSING and isinstance(held, list):
            held.extend(change.value if isinstance(change.value, list) else [change.value])
        elif whole is values.MISSING and isinstance(held, dict) and isinstance(change.value, dict):
            held.update(change.value)
        else:
            value = change.value if whole is values.MISSING else whole
            held = value.copy() if isinstance(value, list | dict) else value
    return held


def _merged(ledgers: list[Ledger], summaries: list[Line]) -> list[Line]:
    """Several channels as one conversation. A channel that copies another, for the model to read, adds nothing."""
    ids: set[str] = set()
    wordings: set[tuple[str, ...]] = set()
    summarised = {entry.said.text for entry, _dropped in summaries}
    columns = []
    for ledger in ledgers:
        entries = [
            entry
            for entry in ledger.entries
            if (entry.said.id not in ids if entry.said.id else entry.said.wording not in wordings)
            and not (entry.said.role == "summary" and entry.said.text.partition(":")[2].strip() in summarised)
        ]
        ids.update(entry.said.id for entry in entries)
        wordings.update(entry.said.wording for entry in entries)
        columns.append([(entry, entry not in ledger.live) for entry in entries])
    columns.append(sorted(summaries, key=lambda line: line[0].step))
    return [line for _step, line in heapq.merge(*map(_by_step, columns), key=lambda placed: placed[0])]


def _by_step(lines: list[Line]) -> list[tuple[int, Line]]:
    """A message that was put before older ones counts as old as they are."""
    steps = list(accumulate((entry.step for entry, _dropped in reversed(lines)), min))
    return list(zip(reversed(steps), lines, strict=True))


def _was_handed(entry: Entry, handed: Handed) -> bool:
    if entry.said.id not in handed:
        return False
    theirs = handed[entry.said.id]
    return theirs is None or entry.at is None or theirs <= entry.at


def _message(number: int, entry: Entry, dropped: bool) -> Message:
    said = entry.said
    return Message(number, said.role, said.text, said.name, said.calls, entry.at, dropped)
