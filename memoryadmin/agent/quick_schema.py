"""A quick yes for a profile that plainly fits its schema. Anything else gets the full check, which is much slower."""

from collections.abc import Callable
from functools import lru_cache, partial

from jsonschema import Draft202012Validator
from referencing import Registry

from memoryadmin.rules import values
from memoryadmin.rules.profile_schema import Schema
from memoryadmin.rules.values import Json

Check = Callable[[Json], bool]

# These say nothing about how an object's fields go together. The guard does not ask for required fields.
PLAIN = frozenset(
    {"type", "properties", "required", "additionalProperties", "title", "description", "$schema", "$defs"}
)
MAX_CACHED = 256

# By `id`. Each holds its schema, so that no other takes its place.
_checks: dict[int, tuple[Schema, Check]] = {}


def fits(schema: Schema, value: Json) -> bool:
    if not (known := _checks.get(id(schema))):
        if len(_checks) >= MAX_CACHED:
            _checks.clear()
        known = _checks[id(schema)] = schema, _compiled(schema)
    return isinstance(value, dict) and known[1](value)


def _compiled(rule: Json) -> Check:
    if isinstance(rule, dict) and "properties" in rule:
        if rule.keys() <= PLAIN and rule.get("type", "object") == "object":
            return partial(_all_fit, {name: _compiled(inner) for name, inner in rule["properties"].items()})
    elif not any(path[-1:] in (("$ref",), ("$dynamicRef",)) for path, _leaf in values.leaves(rule)):
        validator = Draft202012Validator(rule, registry=Registry(), format_checker=Draft202012Validator.FORMAT_CHECKER)
        scalar = lru_cache(maxsize=MAX_CACHED, typed=True)(validator.is_valid)
        return lambda value: (
            not _holds_object(value) and validator.is_valid(value) if isinstance(value, dict | list) else scalar(value)
        )
    return lambda value: False


def _all_fit(checks: dict[str, Check], value: Json) -> bool:
    return isinstance(value, dict) and all(name in checks and checks[name](item) for name, item in value.items())


def _holds_object(value: Json) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(map(_holds_object, value)))
