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
        if _is_described(inner):
            return ormsgpack.Ext(item.code, _pack([*inner[:2], _rewritten(inner[2], change), *inner[3:]]))
        return ormsgpack.Ext(item.code, _pack(_rewritten(inner, change)))
    if isinstance(item, dict):
        return {_rewritten(name, change): _rewritten(inner, change) for name, inner in item.items()}
    if isinstance(item, list):
        return [_rewritten(inner, change) for inner in item]
    return change(item) if isinstance(item, str) else item


def _is_described(inner: Any) -> bool:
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


def _plain(item: Any, depth: int) -> Json:
    if depth > MAX_PARSED_DEPTH:
        raise ValueError
    if isinstance(item, _Packed):
        inner = _unpack(item.data)
        described = _is_described(inner)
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
