"""Erasing a list of people: who the lines mean, and how far the erasure has got."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet
from django.utils.translation import gettext as _

from memoryadmin.errors import NotFound
from memoryadmin.models import Action, Receipt, Request
from memoryadmin.rules import mentions
from memoryadmin.services import approval, audit, erasure_plan, limits, paging, people, requests, side_by_side
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.erasure_plan import Plan

REQUESTS_IN_A_PART = 500


@dataclass(frozen=True)
class Line:
    typed: str
    request: Request
    plan: Plan
    # The people who share this e-mail or phone, when there are several.
    sharers: Sequence[str] = ()
    # Of an earlier erasure, when nothing is stored now.
    receipt: Receipt | None = None

    @property
    def status(self) -> str:
        if self.sharers:
            return "several_people"
        if self.plan.on_hold:
            return "on_hold"
        if self.plan.found or self.request.approved_at:
            return "would_erase"
        return "already_erased" if self.receipt else "nothing_found"


@dataclass(frozen=True)
class Batch:
    number: int
    counts: dict[str, int]
    page: paging.Page[Request]


def preview(
    actor: Actor,
    typed: Sequence[str],
    details: requests.Details,
    *,
    resolving: Sequence[str] = (),
    with_loose_ends: bool = False,
    roughly: bool = False,
) -> list[Line]:
    """A line among `resolving` that is nobody's id may be an e-mail or a phone. A person named twice comes once."""
    typed = list(dict.fromkeys(typed))
    meant = {line: [line] for line in typed}
    if contacts := [line for line in resolving if mentions.contact_key(line)]:
        literal = erasure_plan.preview(actor, approval.drafts(actor, contacts, details), with_loose_ends=False)
        unknown = [plan.person for plan in literal if not plan.found]
        meant |= {line: found for line, found in people.resolve(unknown).items() if found}
    first_lines: dict[str, str] = {}
    for line, found in meant.items():
        first_lines.setdefault(found[0] if len(found) == 1 else line, line)
    drafts = approval.drafts(actor, list(first_lines), details)
    plans = erasure_plan.preview(actor, drafts, with_loose_ends=with_loose_ends, roughly=roughly)
    earlier = _earlier_receipts([plan.person for plan in plans if not plan.found])
    return [
        Line(
            line := first_lines[plan.person],
            request,
            plan,
            meant[line] if len(meant[line]) > 1 else (),
            earlier.get(plan.person),
        )
        for request, plan in zip(drafts, plans, strict=True)
    ]


def tally(lines: Sequence[Line]) -> dict[str, int]:
    return dict(Counter(line.status for line in lines))


def note_unknown(actor: Actor, lines: Sequence[Line]) -> None:
    """No request is made for them: it would keep something that may be a mistyped e-mail of a real person."""
    audit.record_each(
        actor, Action.NOTHING_TO_ERASE, [(line.typed, {}) for line in lines if line.status == "nothing_found"]
    )


def batch(actor: Actor, number: int, *, cursor: str = "") -> Batch:
    actor.require(Permission.ERASE, honours_limit=True)
    rows = requests.visible().filter(batch=number)
    by_state = {state: Count("id", filter=Q(state=state)) for state in Request.State.values}
    counts = rows.aggregate(total=Count("id"), deleted_from=Count("id", filter=~Q(deleted={})), **by_state)
    if not counts["total"]:
        raise NotFound(_("There is no such list. Its records may have expired."))
    return Batch(number, counts, paging.numbered(rows.order_by("-state", "id"), cursor))


def in_batch(number: int, state: Request.State) -> list[Request]:
    return list(requests.visible().filter(batch=number, state=state).order_by("id"))


def approved_in(number: int) -> QuerySet[Request]:
    return Request.objects.filter(batch=number, state=Request.State.APPROVED)


def parts(number: int) -> list[tuple[int, int]]:
    """Ranges of its requests, for several workers to share."""
    return side_by_side.ranges(approved_in(number), "id", REQUESTS_IN_A_PART)


def _earlier_receipts(ids: list[str]) -> dict[str, Receipt]:
    by_hash = {audit.person_hash(person): person for person in ids}
    found = (
        limits.begun_inside(Receipt.objects.all())
        .filter(people__hold_any=list(by_hash), document__scope="person")
        .order_by("at")
        if ids
        else ()
    )
    return {by_hash[one]: receipt for receipt in found for one in receipt.people if one in by_hash}
