"""Checkpoint blobs as plain data. LangGraph's own decoder imports and calls what a blob names, so it is not used."""

import base64
import json
import math
from typing import Any
from uuid import UUID

import ormsgpack

from memoryadmin.rules.values import MAX_PARSED_DEPTH, Json


def decode(encoding: str, blob: bytes | None) -> Json:
    """The blob's data, or `{"unreadable": encoding}` when it is pickled, encrypted or damaged."""
    try:
        if blob is None or encoding in ("null", "empty"):
            return None
        if encoding == "msgpack":
            return _plain(_unpack(blob), 0)
        if encoding == "json":
            return _plain(json.loads(blob), 0)
        if encoding in ("bytes", "bytearray"):
            return _plain(blob, 0)
    except (ValueError, TypeError, RecursionError):
        pass
    return {"unreadable": encoding}


def _unpack(data: bytes) -> Any:
    return ormsgpack.unpackb(data, ext_hook=lambda code, inner: _Packed(inner), option=ormsgpack.OPT_NON_STR_KEYS)


class _Packed:
    """An object in LangGraph's encoding: a module, a class name and its data. Opened later, where depth is counted."""

    def __init__(self, data: bytes) -> None:
        self.data = data


def _plain(item: Any, depth: int) -> Json:
    if depth > MAX_PARSED_DEPTH:
        raise ValueError
    if isinstance(item, _Packed):
        inner = _unpack(item.data)
        described = isinstance(inner, list) and len(inner) >= 3 and all(isinstance(part, str) for part in inner[:2])
        if described and inner[:2] == ["uuid", "UUID"]:
            return str(UUID(str(inner[2])))
        return _plain(inner[2] if described else inner, depth + 1)
    if isinstance(item, dict):
        return {str(_plain(name, depth + 1)): _plain(inner, depth + 1) for name, inner in item.items()}
    if isinstance(item, list | tuple):
        return [_plain(inner, depth + 1) for inner in item]
    if isinstance(item, bytes):
        return {"base64": base64.b64encode(item).decode()}
    if isinstance(item, float) and not math.isfinite(item):
        return str(item)
    return item if item is None or isinstance(item, str | int | float) else str(item)
