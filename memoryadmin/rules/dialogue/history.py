"""What each channel of one graph held, checkpoint by checkpoint."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple, TypeAlias

from memoryadmin.rules import blobs, dates, values
from memoryadmin.rules.dialogue.formats import as_dict, as_list
from memoryadmin.rules.transcripts import ThreadRows, blob_of
from memoryadmin.rules.values import Json

Row: TypeAlias = dict[str, Json]

INTERRUPT = "__interrupt__"
# A task that wrote only these has not finished.
UNFINISHED = (INTERRUPT, "__resume__", "__error__", "__error_source_node__")
INTERNAL_PREFIXES = ("__", "branch:", "start:", "join:")
# The state of a graph whose schema is one value, and of the functional API.
WHOLE_STATES = ("__root__", "__previous__")


class Change(NamedTuple):
    step: int
    at: datetime | None
    # "value": the whole of it. "write": an update for its reducer. "stray": a write that may be in a value already.
    kind: str
    value: Json


class History:
    """The rows of one checkpoint namespace."""

    def __init__(self, rows: ThreadRows, seen: dict[bytes, Json]) -> None:
        self._seen = seen
        self.unreadable: dict[tuple[str, str], None] = {}
        self.branch = _branch(rows["checkpoints"])
        self.abandoned = set(map(id_of, rows["checkpoints"])) - set(map(id_of, self.branch))
        # The shallow saver keeps one blob per channel, with no version.
        self._blobs: dict[str, dict[str | None, Row]] = defaultdict(dict)
        for row in rows["checkpoint_blobs"]:
            self._blobs[row["channel"]][row.get("version")] = row
        self._writes: dict[str, dict[str, list[Row]]] = defaultdict(dict)
        for row in sorted(rows["checkpoint_writes"], key=_write_order):
            self._writes[row["channel"]].setdefault(row["checkpoint_id"], []).append(row)
        self._moves = _moves(self.branch)
        self._times = [dates.parse(_part(row).get("ts")) for row in self.branch]
        self.delta_channels = {
            channel
            for row in self.branch
            for channel in as_dict(as_dict(row["metadata"]).get("counters_since_delta_snapshot"))
        }

    @property
    def channels(self) -> list[str]:
        named = {*self._moves, *self._writes, *(() if self.branch else self._blobs)}
        return sorted(name for name in named if name in WHOLE_STATES or not name.startswith(INTERNAL_PREFIXES))

    def changes(self, channel: str) -> Iterator[Change]:
        """Where a version has no blob, as in a DeltaChannel, the writes that led to it stand in."""
        if not self.branch:
            yield from self._remains(channel)
            return
        # Whether we know what the channel held just before, and so what is new in it.
        known = _is_beginning(self.branch[0])
        for step, version in self._moves.get(channel, ()):
            at = self._times[step]
            if (value := self._value(self.branch[step], channel, version)) is not values.MISSING:
                yield Change(step, at if known else None, "value", value)
                known = True
            elif written := self._written(channel, self.branch[step].get("parent_checkpoint_id")):
                yield from (Change(step, at, "write", write) for write in written)
            else:
                known = False
        for write in self._written(channel, id_of(self.branch[-1])):
            yield Change(len(self.branch), None, "write", write)

    def latest(self, channel: str) -> Json:
        """MISSING when the last checkpoint does not hold it, or not readably."""
        last = self.branch[-1]
        version = as_dict(_part(last).get("channel_versions")).get(channel)
        value = self._value(last, channel, str(version))
        # Before 0.4, each node had a channel that held its name.
        return values.MISSING if value == channel and channel in as_dict(_part(last).get("versions_seen")) else value

    def interrupts(self) -> list[Json]:
        if not self.branch:
            return []
        last = id_of(self.branch[-1])
        finished = {
            row["task_id"]
            for channel, by_checkpoint in self._writes.items()
            if channel not in UNFINISHED
            for row in by_checkpoint.get(last, ())
        }
        waiting = (row for row in self._writes.get(INTERRUPT, {}).get(last, ()) if row["task_id"] not in finished)
        raised = (held for held in map(self._decoded, waiting) if held is not values.MISSING)
        return [as_dict(one).get("value", one) for held in raised for one in as_list(held) or [held]]

    def _remains(self, channel: str) -> Iterator[Change]:
        """An interrupted delete, or a run that outlived one, leaves blobs and writes with no checkpoint."""
        for _version, row in sorted(self._blobs.get(channel, {}).items(), key=lambda held: _version_order(held[0])):
            if (value := self._decoded(row)) is not values.MISSING:
                yield Change(0, None, "value", value)
        kind = "stray" if self._blobs.get(channel) else "write"
        for checkpoint_id in self._writes.get(channel, {}):
            yield from (Change(0, None, kind, write) for write in self._written(channel, checkpoint_id))

    def _value(self, checkpoint: Row, channel: str, version: str) -> Json:
        by_version = self._blobs.get(channel, {})
        row = by_version.get(version) or by_version.get(None)
        if row and row["type"] != "empty":
            return self._decoded(row)
        inline = as_dict(_part(checkpoint).get("channel_values")).get(channel, values.MISSING)
        # `true` marks a snapshot, whose blob was left out.
        return values.MISSING if inline is True and channel in self.delta_channels else inline

    def _written(self, channel: str, checkpoint_id: str | None) -> list[Json]:
        rows = self._writes.get(channel, {}).get(checkpoint_id or "", ())
        return [write for write in map(self._decoded, rows) if write is not values.MISSING]

    def _decoded(self, row: Row) -> Json:
        if row["type"] == "empty":
            return values.MISSING
        try:
            return blobs.parse(row["type"], blob_of(row), self._seen)
        except blobs.Unreadable:
            self.unreadable[row["channel"], row["type"] or ""] = None
            return values.MISSING


def id_of(checkpoint: Row) -> str:
    return str(checkpoint.get("checkpoint_id") or _part(checkpoint).get("id"))


def _part(row: Row) -> dict[str, Json]:
    return as_dict(row["checkpoint"])


def _branch(checkpoints: list[Row]) -> list[Row]:
    """The newest checkpoint's ancestors, oldest first. Where the thread began afresh, what came before is included."""
    ordered = sorted(checkpoints, key=id_of)
    places = {id_of(row): place for place, row in enumerate(ordered)}
    branch, place = [], len(ordered) - 1
    while place >= 0:
        branch.append(ordered[place])
        place = min(places.get(ordered[place].get("parent_checkpoint_id") or "", place), place - 1)
    return branch[::-1]


def _moves(branch: list[Row]) -> dict[str, list[tuple[int, str]]]:
    """For each channel, the steps at which it got a new version."""
    moves: dict[str, list[tuple[int, str]]] = {}
    for step, row in enumerate(branch):
        inline = dict.fromkeys(as_dict(_part(row).get("channel_values")))
        for channel, version in (inline | as_dict(_part(row).get("channel_versions"))).items():
            held = moves.setdefault(channel, [])
            if not held or held[-1][1] != str(version):
                held.append((step, str(version)))
    return moves


def _is_beginning(checkpoint: Row) -> bool:
    step = as_dict(checkpoint["metadata"]).get("step")
    return isinstance(step, int) and step <= 0


def _write_order(row: Row) -> tuple[str, str, str, int]:
    return row["checkpoint_id"], row.get("task_path") or "", row["task_id"], row["idx"]


def _version_order(version: str | None) -> str:
    return (version or "").partition(".")[0].zfill(32)
