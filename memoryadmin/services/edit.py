"""Correcting, confirming, expiring and deleting facts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidField, InvalidInput, SetupError
from memoryadmin.models import Action, Revision
from memoryadmin.rules import facts, inputs, masking, removal, values
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.inputs import Input
from memoryadmin.rules.values import Json
from memoryadmin.services import audit, marks, revise, snapshots
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, attach
from memoryadmin.services.revise import Change, Conflict, Ref, Saved
from memoryadmin.store import database


@dataclass(frozen=True)
class Opened:
    """What a form is about. `changed` says that it is no longer what the link was made for."""

    examined: Examined | None
    fact: Fact | None
    changed: bool

    @property
    def ref(self) -> Ref | None:
        """The thing as it is now, if it is still there."""
        if self.examined and self.fact:
            return revise.ref_to(self.examined, self.fact)
        return None


def open_ref(actor: Actor, ref: Ref, *, whole_memory: bool, viewing: bool) -> Opened:
    """The fact as it is now. A whole memory comes as one fact whose value is the row's."""
    actor.require(Permission.EDIT, honours_limit=True)
    examined: Examined | None
    try:
        examined, fact = revise.locate(attach(), ref)
        changed = False
    except Conflict as conflict:
        examined, changed = conflict.current, True
        # What stands at the same place in a list may be an unrelated fact that moved there.
        in_list = bool(ref.path) and isinstance(ref.path[-1], int)
        fact = examined.reading.at(ref.path) if examined and not in_list else None
    if examined and (whole_memory or not (fact or ref.path)):
        fact = whole(examined)
    opened = Opened(examined, fact, changed)
    if viewing and opened.examined and opened.examined.owner.person:
        audit.record(actor, Action.VIEWED, person=opened.examined.owner.person)
    return opened


def whole(examined: Examined) -> Fact:
    return Fact((), examined.memory.value, snapshots.describe(examined), examined.reading.provenance)


def inputs_of(fact: Fact, examined: Examined | None) -> list[Input]:
    def label(part: values.Path) -> str:
        if fact.field:
            return fact.label
        return _("Text") if len(fact.parts) == 1 and fact.text else facts.label(facts.short_name(part)) or _("Value")

    masker = examined.masker if examined else masking.NOTHING
    return [Input("", part, masker.label(label(part)), values.get(fact.value, part), {}, masker) for part in fact.parts]


def parse(typed: Mapping[str, str], fields: Iterable[Input]) -> list[tuple[Input, Json]]:
    """The fields that `typed` changes, with their new values."""
    parsed = []
    for field in (field for field in fields if field.name in typed):
        try:
            parsed.append((field, field.parse(inputs.normalize(typed[field.name]).strip())))
        except InvalidInput as error:
            raise InvalidField(field.name, str(error)) from None
    return [(field, value) for field, value in parsed if not values.same(field.value, value)]


def change_fact(actor: Actor, ref: Ref, *, typed: Mapping[str, str], reason: str) -> Saved:
    """`typed` has only the inputs that were touched, by name. A corrected fact counts as confirmed."""

    def decide(attachment: Attachment) -> list[Change]:
        old, fact = revise.locate(attachment, ref)
        fact = fact or whole(old)
        value = old.memory.value
        for field, new in parse(typed, inputs_of(fact, old)):
            if new == "" and len(fact.parts) == 1 and not fact.field:
                raise InvalidField(field.name, _("The text cannot be empty. To remove the fact, delete it."))
            value = values.put(value, (*fact.path, *field.path), new)
        corrected = replace(fact, value=values.get(value, fact.path))

        def then(revision: Revision) -> None:
            marks.confirm(revision, corrected.fingerprint)
            marks.carry(revision, (old.address, fact), corrected)

        return [replace(change, then=then) for change in _edited(old, value, fact)]

    return revise.commit(actor, decide, reason=reason)


def change_json(actor: Actor, ref: Ref, *, text: str, reason: str) -> Saved:
    def decide(attachment: Attachment) -> list[Change]:
        old = attachment.read_one(ref.address)
        if old is None or old.memory.fingerprint != ref.fingerprint:
            raise Conflict(old)
        value = values.parse_typed(old.masker.unmask(text, original=old.memory.raw, in_json=True))
        return _edited(old, value, None)

    return revise.commit(actor, decide, reason=reason)


def delete(actor: Actor, ref: Ref, *, reason: str) -> Saved:
    """One fact, or the whole memory when that is all it holds. The history keeps it for undo."""

    def decide(attachment: Attachment) -> list[Change]:
        old, fact = revise.locate(attachment, ref)
        value = removal.without(old.memory.value, old.reading, [fact.path if fact else ()])
        return [revise.rewritten(Action.DELETED, old, value, fact=fact)]

    return revise.commit(actor, decide, reason=reason)


def set_expiry(actor: Actor, ref: Ref, *, expires_at: datetime | None, reason: str) -> Saved:
    """A fixed date, or none. With no TTL beside it, the agent's reads do not renew it."""

    def decide(attachment: Attachment) -> list[Change]:
        check_expiry(attachment, expires_at)
        old, _fact = revise.locate(attachment, ref)
        if (old.memory.expires_at, old.memory.ttl_minutes) == (expires_at, None):
            return []
        return [Change(Action.EXPIRY_CHANGED, old.address, old, {"expires_at": expires_at, "ttl_minutes": None})]

    return revise.commit(actor, decide, reason=reason)


def confirm(actor: Actor, ref: Ref) -> Saved:
    """Recorded in our schema alone: the agent's row stays as it is."""

    return revise.commit(actor, lambda attachment: [marks.confirming(*revise.locate(attachment, ref))], reason="")


def check_expiry(attachment: Attachment, expires_at: datetime | None) -> None:
    if not attachment.store.has_expiry:
        raise SetupError(
            _("This store's tables predate expiry. Upgrade the agents' LangGraph and let it run PostgresStore.setup().")
        )
    if expires_at:
        check_future(expires_at)


def check_future(expires_at: datetime) -> None:
    if expires_at <= database.now():
        raise InvalidField("expires", _("Choose a date that has not passed. To remove the memory now, delete it."))


def _edited(old: Examined, value: Json, fact: Fact | None) -> list[Change]:
    if values.same(value, old.memory.value):
        return []
    if isinstance(old.memory.value, dict) and not isinstance(value, dict):
        raise InvalidInput(_("The value must stay a JSON object in { }: anything else breaks the agent's searches."))
    return [revise.rewritten(Action.EDITED, old, value, fact=fact)]
