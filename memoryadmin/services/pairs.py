"""Settling two facts that repeat or contradict each other."""

from dataclasses import replace

from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidField
from memoryadmin.models import Action, Revision
from memoryadmin.rules import values
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.inputs import Input
from memoryadmin.rules.values import MISSING
from memoryadmin.services import edit, marks, revise, standings
from memoryadmin.services.attachment import Attachment, Examined
from memoryadmin.services.revise import Change, Ref
from memoryadmin.store import database

Located = tuple[Examined, Fact]


def locate(attachment: Attachment, leaving: Ref, staying: Ref) -> tuple[Located, Located]:
    (old, fact), (kept, other) = (revise.locate(attachment, ref) for ref in (leaving, staying))
    same_row = old.address == kept.address
    if not (fact and other) or (same_row and (fact.path == other.path or old.memory.raw != kept.memory.raw)):
        raise revise.Conflict(old)
    return (old, fact), (kept, other)


def superseding(leaving: Located, staying: Located) -> list[Change]:
    """The history remembers the old fact, its source, and what took its place."""
    room = revise.MAX_SUMMARY_LENGTH // 2 - 2
    summary = " → ".join(revise.describe(*side)[:room] for side in (leaving, staying))
    return _with_witness(replace(revise.without(Action.REPLACED, *leaving), summary=summary), staying[0])


def wording(staying: Located) -> Input | None:
    """The text of the fact that stays, if it has one that can be reworded."""
    examined, fact = staying
    first = next(iter(edit.inputs_of(fact, examined)), None)
    return first if first and isinstance(first.value, str) and first.shown.strip() and fact.text else None


def merging(leaving: Located, staying: Located, *, typed: str | None) -> list[Change]:
    """One fact is left: as recent, as lasting and as pinned as either was."""
    (old, fact), (kept, other) = leaving, staying
    value = kept.memory.value
    if typed is not None and (field := wording(staying)):
        if not typed.strip():
            raise InvalidField("text", _("The text cannot be empty."))
        value = values.put(value, (*other.path, *field.path), field.parse(typed.strip()))
    reworded = not values.same(value, kept.memory.value)
    merged = replace(other, value=values.get(value, other.path))
    moments = [row.last_known(one) for row, one in zip(standings.rows([old, kept]), (fact, other), strict=True)]

    def then(revision: Revision) -> None:
        about = Revision(**kept.address._asdict(), **{name: getattr(revision, name) for name in _SHARED})
        if reworded:
            marks.carry(about, (kept.address, other), merged)
        marks.carry(about, (old.address, fact), merged, pin_only=True)
        if reworded or (moments[0] and moments[1] and moments[0] > moments[1]):
            marks.confirm(about, merged.fingerprint, as_of=None if reworded else min(moments[0] or about.at, about.at))

    columns: dict[str, object] = {"raw": values.dumps(value), "updated_at": database.now()} if reworded else {}
    if old.address == kept.address:
        columns["raw"] = values.dumps(values.put(value, fact.path, MISSING))
        return [Change(Action.MERGED, old.address, old, columns, fact, then=then)]
    ends, other_ends = old.memory.expires_at, kept.memory.expires_at
    if other_ends and (ends is None or ends > other_ends):
        if other.path:
            raise InvalidField("keep", _("That list or profile expires sooner. Keep the other fact instead."))
        columns |= {"expires_at": ends, "ttl_minutes": old.memory.ttl_minutes}
    removal = replace(revise.without(Action.MERGED, old, fact), then=then)
    if columns:
        return [removal, Change(Action.MERGED, kept.address, kept, columns, other)]
    return _with_witness(removal, kept)


_SHARED = ("person", "candidates", "at", "entry", "account")


def _with_witness(change: Change, kept: Examined) -> list[Change]:
    """The fact that stays must still be there when the other goes, or both would be lost."""
    return [replace(change, witness=None if kept.address == change.address else kept)]
