"""Checkpoint blobs as plain data. LangGraph's own decoder imports and calls what a blob names, so it is not used."""

import base64
import json
import math
import re
from collections.abc import Callable, Iterator
from typing import Any
from uuid import UUID

import ormsgpack

from memoryadmin.rules import mentions
from memoryadmin.rules.values import MAX_PARSED_DEPTH, Json

# LangGraph's code for a DeltaChannel's whole value, which names no module or class.
DELTA_SNAPSHOT = 7


class Unreadable(Exception):
    """The blob is pickled, encrypted, damaged or in an encoding that we do not know."""


def parse(encoding: str, blob: bytes | None, seen: dict[bytes, Json] | None = None) -> Json:
    """The blob's data. With `seen`, a listed object that recurs from blob to blob is decoded once, and shared."""
    try:
        if blob is None or encoding in ("null", "empty"):
            return None
        if encoding == "msgpack":
            unpacked = _unpack(blob)
            if seen is not None and isinstance(unpacked, list):
                return [_remembered(item, seen) for item in unpacked]
            return _plain(unpacked, 0)
        if encoding == "json":
            return _plain(json.loads(blob), 0)
        if encoding in ("bytes", "bytearray"):
            return _plain(blob, 0)
    except (ValueError, TypeError, RecursionError):
        pass
    raise Unreadable(encoding)


def decode(encoding: str, blob: bytes | None) -> Json:
    """The blob's data, or `{"unreadable": encoding}` when it is pickled, encrypted or damaged."""
    try:
        return parse(encoding, blob)
    except Unreadable:
        return {"unreadable": encoding}


def texts(encoding: str, blob: bytes | None) -> Iterator[str]:
    """The strings in a blob. One that cannot be decoded is searched as it is."""
    decoded = decode(encoding, blob)
    if blob and (decoded == {"unreadable": encoding} or encoding not in ("msgpack", "json")):
        yield re.sub(r"[\x00-\x1f\ufffd]", " ", blob.decode(errors="replace"))
    else:
        yield from mentions.texts_of(decoded, numbers=False)


def rewrite(encoding: str, blob: bytes, change: Callable[[str], str]) -> bytes:
    """The blob with `change` applied to its strings, and LangGraph's objects intact. An unreadable one stays."""
    if all(change(text) == text for text in texts(encoding, blob)) or decode(encoding, blob) == {
        "unreadable": encoding
    }:
        return blob
    if encoding == "json":
        return json.dumps(mentions.rewrite(json.loads(blob), change, numbers=False)).encode()
    return _pack(_rewritten(_unpack(blob), change)) if encoding == "msgpack" else blob


def _rewritten(item: Any, change: Callable[[str], str]) -> Any:
    if isinstance(item, _Packed):
        inner = _unpack(item.data)
        if _is_described(item, inner):
            return ormsgpack.Ext(item.code, _pack([*inner[:2], _rewritten(inner[2], change), *inner[3:]]))
        return ormsgpack.Ext(item.code, _pack(_rewritten(inner, change)))
    if isinstance(item, dict):
        return {_rewritten(name, change): _rewritten(inner, change) for name, inner in item.items()}
    if isinstance(item, list):
        return [_rewritten(inner, change) for inner in item]
    return change(item) if isinstance(item, str) else item


def _is_described(item: "_Packed", inner: Any) -> bool:
    if item.code == DELTA_SNAPSHOT:
        return False
    return isinstance(inner, list) and len(inner) >= 3 and all(isinstance(part, str) for part in inner[:2])


def _pack(item: Any) -> bytes:
    return ormsgpack.packb(item, option=ormsgpack.OPT_NON_STR_KEYS)


def _unpack(data: bytes) -> Any:
    return ormsgpack.unpackb(data, ext_hook=_Packed, option=ormsgpack.OPT_NON_STR_KEYS)


class _Packed:
    """An object in LangGraph's encoding: a module, a class name and its data. Opened later, where depth is counted."""

    def __init__(self, code: int, data: bytes) -> None:
        self.code = code
        self.data = data


def _remembered(item: Any, seen: dict[bytes, Json]) -> Json:
    if not isinstance(item, _Packed):
        return _plain(item, 1)
    if item.data not in seen:
        seen[item.data] = _plain(item, 1)
    return seen[item.data]


def _plain(item: Any, depth: int) -> Json:
    if depth > MAX_PARSED_DEPTH:
        raise ValueError
    if isinstance(item, _Packed):
        inner = _unpack(item.data)
        described = _is_described(item, inner)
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
