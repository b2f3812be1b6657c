"""Editing a profile as one form, whether it is one document or one row per field."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidField, InvalidInput, NotFound
from memoryadmin.models import Action
from memoryadmin.rules import facts, profile_schema, shapes, values
from memoryadmin.rules.config import Kind
from memoryadmin.rules.inputs import Input
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.values import MISSING, Json, Path
from memoryadmin.services import audit, edit, revise
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, attach
from memoryadmin.services.revise import Change, Conflict, Saved
from memoryadmin.store import database, memories

MAX_FIELDS = 500


@dataclass(frozen=True)
class Profile:
    # The row that the form was opened from, and all rows of the profile by key.
    first: Examined
    rows: dict[str, Examined]
    inputs: list[Input]

    @property
    def closed(self) -> bool:
        return bool(self.first.owner.layout and self.first.owner.layout.json_schema)

    @property
    def row_per_field(self) -> bool:
        return self.first.reading.document is None


def open_profile(actor: Actor, address: Address, *, viewing: bool) -> Profile:
    actor.require(Permission.EDIT, honours_limit=True)
    profile = _load(attach(), address)
    if viewing and profile.first.owner.person:
        audit.record(actor, Action.VIEWED, person=profile.first.owner.person)
    return profile


def save(
    actor: Actor,
    address: Address,
    *,
    typed: Mapping[str, str],
    seen: Mapping[str, str],
    new_field: tuple[str, str] | None = None,
    reason: str,
) -> Saved:
    """`typed` has the touched inputs by name, and `seen` the fingerprints that they were shown with.

    A field that the agent changed meanwhile is a conflict only if it was touched here too.
    """

    def decide(attachment: Attachment) -> list[Change]:
        profile = _load(attachment, address)
        current = {field.name: field.fingerprint for field in profile.inputs}
        if any(current.get(name) != seen.get(name) for name in typed):
            raise Conflict(profile.first)
        edits = edit.parse(typed, profile.inputs)
        if new_field:
            edits.append((_new_input(profile, new_field[0]), new_field[1]))
        by_key: dict[str, list[tuple[Input, Json]]] = {}
        for field, value in edits:
            by_key.setdefault(field.key, []).append((field, value))
        return [change for key, changed in by_key.items() for change in _changes(profile, key, changed)]

    return revise.commit(actor, decide, reason=reason)


def _load(attachment: Attachment, address: Address) -> Profile:
    first = attachment.read_one(address)
    if first is None or first.kind is not Kind.PROFILE:
        raise NotFound(_("This profile no longer exists."))
    rows = [first]
    if first.reading.document is None:
        beside = attachment.read(memories.in_namespace(attachment.store, address.prefix, limit=MAX_FIELDS + 1))
        rows = [row for row in beside if (row.owner, row.kind, row.reading.document) == (first.owner, first.kind, None)]
    schema = first.owner.layout.json_schema if first.owner.layout else None
    declared = profile_schema.declared_fields(schema) if schema else {}
    by_key = {row.address.key: row for row in rows}
    inputs = {name: _input(first, by_key, name, rule) for name, rule in declared.items()}
    for row in rows:
        for fact in row.reading.facts:
            # Parts of a declared field are edited with it.
            if not any(fact.field[: len(name)] == name or name[: len(fact.field)] == fact.field for name in declared):
                inputs[fact.field] = _input(first, by_key, fact.field, {})
    if len(inputs) > MAX_FIELDS:
        raise InvalidInput(_("This profile has over %(limit)d fields. Edit them one by one.") % {"limit": MAX_FIELDS})
    return Profile(first, by_key, list(inputs.values()))


def _input(first: Examined, rows: dict[str, Examined], name: Path, rule: profile_schema.Schema) -> Input:
    if first.reading.document is not None:
        key, path = first.address.key, (*first.reading.document, *name)
    else:
        key = str(name[0])
        path = (*_wrapper(rows.get(key, first)), *name[1:])
    value = values.get(rows[key].memory.value, path) if key in rows else MISSING
    masker = rows.get(key, first).masker
    return Input(key, path, rule.get("title") or masker.label(facts.label(name)), value, rule, masker)


def _wrapper(row: Examined) -> Path:
    """Where a row of a row-per-field profile keeps its field."""
    fact = row.reading.facts[0]
    return fact.path[:1] or fact.parts[0]


def _new_input(profile: Profile, name: str) -> Input:
    values.check_text(name)
    field = _input(profile.first, profile.rows, (name,), {})
    if field.value is not MISSING:
        raise InvalidField("new_name", _("The profile already has this field."))
    return field


def _changes(profile: Profile, key: str, edits: list[tuple[Input, Json]]) -> list[Change]:
    summary = ", ".join(field.label for field, _value in edits)
    old = profile.rows.get(key)
    value = old.memory.value if old else _blank_row(profile)
    for field, new in edits:
        emptied_row = profile.row_per_field and new is MISSING and old and field.path == _wrapper(old)
        value = MISSING if emptied_row else values.put(value, field.path, new)
    if old is None:
        return [revise.created(Address(profile.first.address.prefix, key), value, summary=summary)]
    return [revise.rewritten(Action.DELETED if value is MISSING else Action.EDITED, old, value, summary=summary)]


def _blank_row(profile: Profile) -> Json:
    first = profile.first
    examples = [values.put(row.memory.value, _wrapper(row), "") for row in [first, *profile.rows.values()]]
    return shapes.imitate(examples, text="", person=first.owner.person, layout=first.owner.layout, now=database.now())
