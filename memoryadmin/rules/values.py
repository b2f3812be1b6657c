"""JSON values that survive a round trip exactly, and paths into them."""

import hashlib
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from json.encoder import encode_basestring as _quoted
from typing import Any, Final, TypeAlias

import simplejson

from memoryadmin.errors import InvalidInput
from memoryadmin.i18n import gettext as _
from memoryadmin.rules import lazy

Json: TypeAlias = Any
Path: TypeAlias = tuple[str | int, ...]

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 32
MAX_EXPONENT = 1000
# A stored value deeper than this is kept as text, so that no walk over it can overflow the stack.
MAX_PARSED_DEPTH = 100

_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)
_ONLY_STRINGS = frozenset({str})
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class _Missing:
    def __repr__(self) -> str:
        return "MISSING"


MISSING: Final = _Missing()


def loads(text: str) -> Json:
    """Parse JSON that PostgreSQL produced, keeping every digit of its numbers."""
    if _deeper_than(text, MAX_PARSED_DEPTH):
        return simplejson.RawJSON(text)
    return (_DECODER if len(text) <= MAX_EXPONENT else _LONG_DECODER).decode(text)


def dumps(value: Json, *, indent: int | None = None, sort_keys: bool = False) -> str:
    if type(value) is tuple and indent is None and _ONLY_STRINGS.issuperset(map(type, value)):
        return f"[{', '.join(map(_quoted, value))}]"  # the same, several times faster
    return _encoder(indent, sort_keys).encode(value)


def digest(value: Json) -> str:
    """A hash that ignores the order of keys, as PostgreSQL does."""
    if type(value) is dict and _ONLY_STRINGS.issuperset(map(type, (*value, *value.values()))):
        # The commonest shape, spelt as `dumps` spells it but several times faster.
        text = "{" + ", ".join([f"{_quoted(name)}: {_quoted(value[name])}" for name in sorted(value)]) + "}"
    else:
        text = "" if value is MISSING else dumps(value, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def same(one: Json, other: Json) -> bool:
    """Equality that tells 1 from true and 1.0 from 1.00."""
    return digest(one) == digest(other)


def parse_typed(text: str) -> Json:
    """Parse JSON that somebody typed, refusing whatever could not be stored as it was meant."""
    _check_size_and_depth(text)
    try:
        value = simplejson.loads(text, parse_float=_typed_decimal, parse_int=_typed_integer, object_pairs_hook=_object)
    except simplejson.JSONDecodeError as error:
        check_text(text)
        raise InvalidInput(
            _("This is not valid JSON: check line %(line)d, column %(column)d.")
            % {"line": error.lineno, "column": error.colno}
        ) from None
    check_storable(value)
    return value


def check_text(text: str) -> None:
    if found := UNSTORABLE.search(text):
        if found.group() == "\x00":
            raise InvalidInput(_("The text holds a NUL character, which PostgreSQL cannot store. Remove it."))
        raise InvalidInput(_("The text holds a broken Unicode character. Remove it."))


def check_storable(value: Json) -> None:
    for path, leaf in leaves(value):
        for part in (*path, leaf):
            if isinstance(part, str):
                check_text(part)
    _check_size_and_depth(dumps(value))


def leaves(value: Json, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    """Every scalar and empty container in a value, with its path."""
    if isinstance(value, (dict, list)) and value:
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(item, str):
                yield (*path, step), item
            else:
                yield from leaves(item, (*path, step))
    else:
        yield path, value


@lazy.per_word(1024)
def field_path(field: str) -> Path:
    """The path that a configured field such as `customer.id` names."""
    return tuple(field.split("."))


def get(value: Json, path: Path) -> Json:
    """What stands at `path`, or MISSING."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step, MISSING)
        elif isinstance(value, list) and isinstance(step, int) and 0 <= step < len(value):
            value = value[step]
        else:
            return MISSING
    return value


def put(value: Json, path: Path, new: Json) -> Json:
    """A copy of `value` with `new` at `path`. MISSING removes what is there; absent objects on the way are made."""
    if not path:
        return new
    step = path[0]
    copy: Any = list(value) if isinstance(value, list) else dict(value) if isinstance(value, dict) else {}
    inner = put(get(copy, (step,)), path[1:], new)
    if inner is not MISSING:
        copy[step] = inner
    elif get(copy, (step,)) is not MISSING:
        del copy[step]
    return copy


def is_number(value: Json) -> bool:
    return isinstance(value, (int, float, Decimal)) and not isinstance(value, bool)


def as_text(value: Json) -> str:
    """A string as it is, and anything else as JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, Decimal):
        return format(value, "f")
    return str(value) if type(value) is int else dumps(value)


def _integer(digits: str) -> int | Decimal:
    # Python refuses to convert very long integers, which jsonb accepts.
    return int(digits) if len(digits) <= MAX_EXPONENT else Decimal(digits)


_DECODER = simplejson.JSONDecoder(parse_float=Decimal)
_LONG_DECODER = simplejson.JSONDecoder(parse_float=Decimal, parse_int=_integer)


@cache
def _encoder(indent: int | None, sort_keys: bool) -> simplejson.JSONEncoder:
    return simplejson.JSONEncoder(ensure_ascii=False, indent=indent, sort_keys=sort_keys)


def _typed_decimal(digits: str) -> Decimal:
    exponent = digits.lower().partition("e")[2]
    if len(digits) > MAX_EXPONENT or abs(int(exponent or 0)) > MAX_EXPONENT:
        raise InvalidInput(_("A number is too long: the limit is %(limit)d digits.") % {"limit": MAX_EXPONENT})
    return Decimal(digits)


def _typed_integer(digits: str) -> int:
    return int(_typed_decimal(digits))


def _object(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    result: dict[str, Json] = {}
    for name, item in pairs:
        if name in result:
            raise InvalidInput(_("The field %(name)r appears twice in one object.") % {"name": name})
        result[name] = item
    return result


def _check_size_and_depth(text: str) -> None:
    if len(text.encode(errors="replace")) > MAX_BYTES:
        raise InvalidInput(_("The value is too large: the limit is %(limit)d KB.") % {"limit": MAX_BYTES // 1024})
    if _deeper_than(text, MAX_DEPTH):
        raise InvalidInput(_("The value is nested too deeply: the limit is %(limit)d levels.") % {"limit": MAX_DEPTH})


def depths(text: str, start: int = 0) -> Iterator[tuple[int, int]]:
    """How deeply JSON is nested after each of its strings and brackets, and where that ends."""
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text, start):
        character = text[token.start()]
        depth += (character in "[{") - (character in "]}")
        yield depth, token.end()


def _deeper_than(text: str, limit: int) -> bool:
    return text.count("[") + text.count("{") > limit and any(depth > limit for depth, _end in depths(text))
