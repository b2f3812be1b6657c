"""A profile's closed JSON Schema: the fields that it declares, and what it refuses."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from memoryadmin.i18n import gettext as _
from memoryadmin.rules import library_messages, values
from memoryadmin.rules.values import Json, Path

Schema: TypeAlias = dict[str, Any]

MAX_NESTING = 6


def check_definition(schema: Json) -> None:
    """Raise ValueError unless `schema` can build a form."""
    from jsonschema import Draft202012Validator, SchemaError  # slow to import, and few layouts have a schema

    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise ValueError(_("is not a JSON Schema: %(cause)s") % {"cause": error.message}) from None
    if not isinstance(schema, dict) or not schema.get("properties"):
        raise ValueError(_('must list the fields of the profile under "properties"'))
    for path, target in values.leaves(schema):
        if path[-1] in ("$ref", "$dynamicRef") and isinstance(target, str) and not _referenced(schema, target):
            raise ValueError(_("refers to %(target)s, which is not inside the schema") % {"target": target})


def declared_fields(schema: Schema) -> dict[Path, Schema]:
    """The rule for each field of the form, with nested objects flattened."""
    return dict(_fields(schema, schema, ()))


def no_such_field() -> str:
    return _("the profile's schema has no such field")


def violations(schema: Schema, document: Json) -> set[tuple[Path, str]]:
    """What is wrong with a profile, and where. A field that the schema does not declare is always wrong."""
    from jsonschema import Draft202012Validator
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # An empty registry: by default, jsonschema would fetch references over the network.
    validator = Draft202012Validator(schema, registry=Registry(), format_checker=Draft202012Validator.FORMAT_CHECKER)
    found = {(path, no_such_field()) for path in _unknown(schema, schema, document, ())}
    try:
        for error in validator.iter_errors(document):
            if error.validator != "additionalProperties":
                # Under "this or null", what matters is why it is not this.
                cause = next((inner for inner in error.context or () if inner.validator_value != "null"), error)
                found.add((tuple(cause.absolute_path), library_messages.translated(cause.message)))
    except (Unresolvable, RecursionError):
        found.add(((), _("the profile's schema refers to itself without end")))
    return found


def _referenced(root: Schema, target: str) -> Schema | None:
    found = values.get(root, tuple(target.split("/")[1:])) if target.split("/")[0] == "#" else None
    return found if isinstance(found, dict) else None


def _plain(root: Schema, rule: Json) -> Schema:
    """A rule with its reference followed and Pydantic's way of saying "or null" unwrapped."""
    if not isinstance(rule, dict):
        return {}
    choices = [choice for choice in rule.get("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) == 1 and isinstance(choices[0], dict):
        rule = choices[0] | rule
    referenced = _referenced(root, rule["$ref"]) if "$ref" in rule else None
    return {**(referenced or {}), **rule}


def _fields(root: Schema, rule: Schema, path: Path) -> Iterator[tuple[Path, Schema]]:
    for name, inner in rule["properties"].items():
        inner = _plain(root, inner)
        if inner.get("properties") and len(path) < MAX_NESTING:
            yield from _fields(root, inner, (*path, name))
        else:
            yield (*path, name), inner


def _unknown(root: Schema, rule: Schema, value: Json, path: Path) -> Iterator[Path]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _unknown(root, _plain(root, rule.get("items")), item, (*path, index))
    elif isinstance(value, dict) and "properties" in rule:
        for name, item in value.items():
            if name in rule["properties"]:
                yield from _unknown(root, _plain(root, rule["properties"][name]), item, (*path, name))
            else:
                yield (*path, name)
