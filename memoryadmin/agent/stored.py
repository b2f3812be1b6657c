"""A value as PostgreSQL will hold it, so that the guard and the dashboard see the same facts."""

import hashlib
import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from memoryadmin.rules import values
from memoryadmin.rules.values import Json


def _as_jsonb(digits: str) -> int | Decimal:
    plain = format(Decimal(digits), "f")
    return Decimal(plain) if "." in plain else int(plain)


_ENCODER = json.JSONEncoder(default=str)
_SORTING = json.JSONEncoder(ensure_ascii=False, sort_keys=True)
_DECODER = json.JSONDecoder(parse_float=_as_jsonb)


def text_of(value: Mapping[str, Any]) -> str:
    return _ENCODER.encode(dict(value))


def parsed(text: str) -> Json:
    return _DECODER.decode(text)


def digest(value: Json) -> str:
    """`values.digest`, without making an encoder each time."""
    try:
        return hashlib.sha256(_SORTING.encode(value).encode()).hexdigest()[:32]
    except TypeError:  # it holds a Decimal
        return values.digest(value)


def writable(value: Json) -> dict[str, Any]:
    """`put` takes no Decimal."""
    plain: dict[str, Any] = json.loads(json.dumps(value, default=float))
    return plain
