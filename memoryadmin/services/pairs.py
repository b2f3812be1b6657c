"""Settling two facts that repeat or contradict each other."""

from dataclasses import replace

from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidField
from memoryadmin.models import Action, Revision
from memoryadmin.rules import removal, values
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.inputs import Input
from memoryadmin.services import edit, marks, revise, snapshots, standings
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
    room = snapshots.MAX_SUMMARY_LENGTH // 2 - 2
    summary = " → ".join(snapshots.describe(*side)[:room] for side in (leaving, staying))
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
    if outlasts(leaving, staying):
        if other.path:
            raise InvalidField("keep", _("That one expires sooner. Keep the other fact instead."))
        ends = marks.ends(old, fact)
        columns |= {
            "expires_at": ends,
            "ttl_minutes": old.memory.ttl_minutes if ends == old.memory.expires_at else None,
        }
    if old.address == kept.address:
        columns["raw"] = values.dumps(removal.without(value, old.reading, [fact.path]))
        return [Change(Action.MERGED, old.address, old, columns, fact, then=then)]
    gone = replace(revise.without(Action.MERGED, old, fact), then=then)
    return [gone, Change(Action.MERGED, kept.address, kept, columns, other)] if columns else _with_witness(gone, kept)


def outlasts(one: Located, other: Located) -> bool:
    ends, other_ends = marks.ends(*one), marks.ends(*other)
    return bool(other_ends and (ends is None or ends > other_ends))


def says_more(one: Located, other: Located) -> bool:
    """Whether a copy has details, beside its text, that the other lacks."""
    return bool(one[1].text and set(one[1].details) - set(other[1].details))


_SHARED = ("person", "candidates", "at", "entry", "account")


def _with_witness(change: Change, kept: Examined) -> list[Change]:
    """The fact that stays must still be there when the other goes, or both would be lost."""
    return [replace(change, witnesses=() if kept.address == change.address else (kept,))]
