"""A conversation's rows, as `store.whole_rows` gives them: reading them, and rewriting their texts."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import TypeAlias

from memoryadmin.rules import blobs, facts, mentions
from memoryadmin.rules.values import Json

# By table name. A blob is spelled in hexadecimal, as PostgreSQL writes it into JSON.
ThreadRows: TypeAlias = dict[str, list[dict[str, Json]]]


def states(rows: ThreadRows) -> list[dict[str, Json]]:
    """The last state of each time that the conversation began afresh, which is once unless it was moved away."""
    top = sorted(
        (row for row in rows["checkpoints"] if not row["checkpoint_ns"]),
        key=lambda row: str(row["checkpoint"].get("id")),
    )
    last = [row for row, following in pairwise(top) if not following.get("parent_checkpoint_id")]
    return [_state(rows, row["checkpoint"]) for row in [*last, *top[-1:]]]


def _state(rows: ThreadRows, latest: dict[str, Json]) -> dict[str, Json]:
    versions = {channel: str(version) for channel, version in latest.get("channel_versions", {}).items()}
    state = dict(latest.get("channel_values", {}))
    for row in rows["checkpoint_blobs"]:
        # The shallow saver keeps one blob per channel, with no version.
        current = row["channel"] in versions and versions[row["channel"]] == row.get(
            "version", versions[row["channel"]]
        )
        if current and not row["checkpoint_ns"] and row["type"] != "empty":
            state[row["channel"]] = blobs.decode(row["type"], blob_of(row))
    return state


def messages(state: dict[str, Json]) -> list[tuple[str, str]]:
    """Who said what, where the state has the usual list of messages."""
    listed = state.get("messages")
    found = (
        [item if isinstance(item, dict) else {"content": item} for item in listed] if isinstance(listed, list) else []
    )
    return [
        (str(item.get("type") or item.get("role") or ""), facts.readable(item.get("content") or item.get("tool_calls")))
        for item in found
    ]


def texts(rows: ThreadRows) -> Iterator[str]:
    """Every string in any checkpoint. Numbers are left out: they are step counters far more often than ids."""
    for row in rows["checkpoints"]:
        for held in (row["checkpoint"].get("channel_values", {}), row["metadata"]):
            yield from mentions.texts_of(list(held.values()), numbers=False)
    for row in [*rows["checkpoint_blobs"], *rows["checkpoint_writes"]]:
        yield from blobs.texts(row["type"], blob_of(row))


def rewrite(rows: ThreadRows, change: Callable[[str], str], *, names_owner: Callable[[str, Json], bool]) -> ThreadRows:
    """Metadata for which `names_owner` holds is dropped, because a placeholder there would become an owner."""

    def changed(held: dict[str, Json]) -> dict[str, Json]:
        return {name: mentions.rewrite(item, change, numbers=False) for name, item in held.items()}

    def checkpoint(row: dict[str, Json]) -> dict[str, Json]:
        metadata = {name: item for name, item in row["metadata"].items() if not names_owner(name, item)}
        inline = {"channel_values": changed(row["checkpoint"].get("channel_values", {}))}
        return row | {"metadata": changed(metadata), "checkpoint": row["checkpoint"] | inline}

    def blob(row: dict[str, Json]) -> dict[str, Json]:
        data = blob_of(row)
        return row if data is None else row | {"blob": "\\x" + blobs.rewrite(row["type"], data, change).hex()}

    return {name: list(map(checkpoint if name == "checkpoints" else blob, held)) for name, held in rows.items()}


def blob_of(row: dict[str, Json]) -> bytes | None:
    return None if row["blob"] is None else bytes.fromhex(row["blob"][2:])
