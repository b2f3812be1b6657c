"""The record of a privacy request: opening it, its deadline and notes, and what an erasure keeps in it."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidField, InvalidInput, NotFound
from memoryadmin.models import Action, Request, RequestFact, RequestNote
from memoryadmin.models.notifications import Event
from memoryadmin.rules import deadlines, ownership
from memoryadmin.rules.config import PrivacySection
from memoryadmin.rules.mentions import Sought
from memoryadmin.rules.patterns import Address
from memoryadmin.services import audit, limits, outbox, people, revise
from memoryadmin.services.access import SYSTEM, Actor, Permission, colleagues_who_can
from memoryadmin.services.attachment import attach
from memoryadmin.services.revise import Ref
from memoryadmin.store import many_rows

MAX_IDS = 20
FREE_TEXT = ("reference", "extension_reason", "closing_reason")
EVENTS = {
    Action.REQUEST_OPENED: Event.OPENED,
    Action.REQUEST_EXTENDED: Event.EXTENDED,
    Action.REQUEST_REFUSED: Event.REFUSED,
    Action.REQUEST_CLOSED: Event.CLOSED,
}
State = Request.State


@dataclass(frozen=True)
class Details:
    """How a request came in. What is left empty takes the configured default, or today."""

    kind: str = Request.Kind.ERASURE
    regime: str = ""
    ground: str = deadlines.Ground.REQUEST
    received_on: date | None = None
    reference: str = ""
    assignee: str = ""
    identity: str = ""


def draft(actor: Actor, ids: Sequence[str], details: Details, privacy: PrivacySection) -> Request:
    """Not saved."""
    today = timezone.localdate()
    if details.received_on and details.received_on > today + timedelta(days=1):
        raise InvalidField("received_on", _("A request cannot have been received in the future."))
    fields = vars(details) | {"regime": details.regime or privacy.regime, "received_on": details.received_on or today}
    request = Request(people=list(ids), opened_by=actor.name, namespaces=list(actor.limit.namespaces), **fields)
    request.due_on = due(request, privacy, extended=False)
    return request


@transaction.atomic
def open_request(
    actor: Actor,
    ids: Sequence[str],
    details: Details,
    *,
    note: str = "",
    facts: Sequence[Ref] = (),
    resolve: bool = True,
) -> Request:
    """An e-mail or phone that is exactly one person's stands for their id."""
    actor.require(Permission.OPEN_REQUESTS, honours_limit=True)
    if not 0 < len(ids) <= MAX_IDS:
        raise InvalidField("people", _("Give between 1 and %(limit)d ids of one person.") % {"limit": MAX_IDS})
    for person in ids:
        ownership.check_id(person)
    attachment = attach()
    meant = people.resolve(ids) if resolve else {}
    if shared := next((typed for typed, found in meant.items() if len(found) > 1), None):
        names = {"contact": shared, "ids": ", ".join(meant[shared][:MAX_IDS])}
        raise InvalidField("people", _("Several people have %(contact)s: %(ids)s. Give the id.") % names)
    ids = list(dict.fromkeys(meant[typed][0] if len(meant.get(typed, ())) == 1 else typed for typed in ids))
    request = draft(actor, ids, details, attachment.config.privacy)
    if facts and actor.limit and not limits.people_inside(ids).issuperset(ids):
        raise InvalidField("people", _("Nothing is stored under this id."))
    request.only_facts = bool(facts)
    request.save()
    for ref in facts:
        if revise.locate(attachment, ref)[0].owner.person not in ids:
            raise InvalidInput(_("One of the chosen facts is not this person's."))
        fields = {"path": ref.path, "fingerprint": ref.fingerprint, **ref.address._asdict()}
        RequestFact.objects.create(request=request, person=request.person, **fields)
    if note:
        RequestNote.objects.create(request=request, person=request.person, account=actor.name, text=note)
    log(actor, Action.REQUEST_OPENED, request)
    return request


def visible() -> QuerySet[Request]:
    return limits.begun_inside(Request.objects.all())


def get(actor: Actor, request_id: int) -> Request:
    actor.require(Permission.OPEN_REQUESTS, honours_limit=True)
    if request := visible().filter(pk=request_id).first():
        return request
    raise NotFound(_("There is no such request. Its record may have expired."))


def assignees() -> list[str]:
    return colleagues_who_can(Permission.ERASE)


def refs(request: Request) -> list[Ref]:
    return [Ref(Address(one.prefix, one.key), tuple(one.path), one.fingerprint) for one in request.facts.order_by("id")]


@transaction.atomic
def add_note(actor: Actor, request_id: int, text: str) -> None:
    request = get(actor, request_id)
    if request.closed_at:
        raise InvalidInput(_("This request is closed."))
    RequestNote.objects.create(request=request, person=request.person, account=actor.name, text=text)
    log(actor, Action.REQUEST_UPDATED, request)


def expire() -> None:
    """With them goes the last copy of an erased person's id. Receipts stay."""
    oldest = timezone.now() - timedelta(days=attach().config.privacy.request_days)
    expired = Request.objects.filter(closed_at__lt=oldest, watch_until=None)
    while ids := list(expired.values_list("id", flat=True)[:1000]):
        with transaction.atomic():
            Request.objects.filter(id__any=ids).delete()
            audit.record(SYSTEM, Action.REQUESTS_EXPIRED, counts={"requests": len(ids)})


def save(changed: Sequence[Request], *fields: str) -> None:
    """Many in one statement. The caller holds the write lock, so none has been deleted."""
    many_rows.update(changed, fields)


def approved(request_ids: Iterable[int]) -> list[Request]:
    return list(Request.objects.filter(id__any=request_ids, state=State.APPROVED).order_by("id"))


def count_deleted(request_id: int, category: str, number: int) -> None:
    """In the transaction that deleted them, under the write lock."""
    request = Request.objects.get(pk=request_id)
    request.deleted = dict(Counter(request.deleted) + Counter({category: number}))
    request.save(update_fields=["deleted"])


def scrub(cases: Sequence[tuple[Collection[str], Sought]]) -> None:
    """Take each person's contacts out of what staff typed into any of their requests."""
    by_id = {person: sought for ids, sought in cases for person in ids}
    under_limit = Q(state=State.APPROVED, namespaces__len__gt=0)
    theirs = Request.objects.filter(~Q(**dict.fromkeys(FREE_TEXT, "")) | under_limit, people__hold_any=list(by_id))
    typed = list(theirs.only("people", "state", "namespaces", *FREE_TEXT))
    limited = {
        person: set(one.namespaces)
        for one in typed
        if one.state == State.APPROVED and one.namespaces
        for person in one.people
    }
    for request in typed:
        # An erasure under a limit leaves alone the requests that it cannot see.
        if any(not set() < set(request.namespaces) <= limited[one] for one in request.people if one in limited):
            continue
        sought = next(by_id[person] for person in request.people if person in by_id)
        scrubbed = {name: sought.redact(getattr(request, name)) for name in FREE_TEXT}
        if any(getattr(request, name) != text for name, text in scrubbed.items()):
            Request.objects.filter(pk=request.pk).update(**scrubbed)


def withdraw_approval(stopped: Sequence[Request]) -> None:
    Request.objects.filter(id__any=[request.pk for request in stopped]).update(state=State.OPEN)


def due(request: Request, privacy: PrivacySection, *, extended: bool) -> date:
    name = deadlines.rule_name(request.regime, request.ground, request.kind)
    rule = privacy.deadlines.get(name, deadlines.DEFAULTS[name])
    return deadlines.due(rule, request.received_on, extended=extended, country=privacy.country)


def log(actor: Actor, action: Action, request: Request) -> None:
    audit.record(actor, action, person=request.person, counts={"request": request.pk})
    if action in EVENTS:
        outbox.about_requests(EVENTS[action], [request])
