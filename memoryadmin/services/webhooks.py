"""What admins do with webhooks."""

import base64
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Count, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidField, NotFound
from memoryadmin.models import Action
from memoryadmin.models.notifications import Delivery, Event, Webhook
from memoryadmin.rules import targets
from memoryadmin.services import audit, deliveries, keys, outbox, paging, posting
from memoryadmin.services.access import Actor, Permission

EVENTS = tuple(event for event in Event if event is not Event.TEST)
RECENT = 20
State = Delivery.State


@dataclass(frozen=True)
class Listed:
    webhook: Webhook
    waiting: int
    failed: int


def listed(actor: Actor) -> list[Listed]:
    actor.require(Permission.CONFIGURE)
    unsent = Delivery.objects.exclude(state=State.DONE).exclude(event=Event.TEST)
    counts = {(pk, state): number for pk, state, number in unsent.values_list("webhook", "state").annotate(Count("id"))}
    return [
        Listed(one, counts.get((one.pk, State.PENDING), 0), counts.get((one.pk, State.FAILED), 0))
        for one in Webhook.objects.order_by("id")
    ]


def recent(actor: Actor, *, webhook_id: int = 0, state: str = "", cursor: str = "") -> paging.Page[Delivery]:
    actor.require(Permission.CONFIGURE)
    wanted = {name: given for name, given in (("webhook_id", webhook_id), ("state", state)) if given}
    rows = Delivery.objects.filter(**wanted).select_related("webhook")
    return paging.newest_first(rows, "at", cursor=cursor, size=RECENT)


def get(actor: Actor, webhook_id: int) -> Webhook:
    actor.require(Permission.CONFIGURE)
    if webhook := Webhook.objects.filter(pk=webhook_id).first():
        return webhook
    raise NotFound(_("There is no such webhook."))


def add(actor: Actor, *, url: str, events: Sequence[str]) -> tuple[Webhook, str]:
    """With its secret, which is not shown again."""
    actor.require(Permission.CONFIGURE)
    _check(url, events)
    secret = _new_secret()
    with transaction.atomic():
        webhook = Webhook.objects.create(url=url, events=list(events), secret=keys.encrypt(secret))
        _log(actor, webhook.pk, added=1)
    return webhook, secret


def change(actor: Actor, webhook_id: int, *, url: str, events: Sequence[str]) -> None:
    """What is waiting goes to the new address."""
    actor.require(Permission.CONFIGURE)
    _check(url, events)
    with transaction.atomic():
        moved = get(actor, webhook_id).url != url
        Webhook.objects.filter(pk=webhook_id).update(url=url, events=list(events))
        _log(actor, webhook_id, new_address=int(moved), events=len(events))


@transaction.atomic
def replace_secret(actor: Actor, webhook_id: int) -> str:
    secret = _new_secret()
    Webhook.objects.filter(pk=get(actor, webhook_id).pk).update(secret=keys.encrypt(secret))
    _log(actor, webhook_id, new_secret=1)
    return secret


@transaction.atomic
def switch(actor: Actor, webhook_id: int, *, paused: bool) -> None:
    if Webhook.objects.filter(pk=get(actor, webhook_id).pk, paused=not paused).update(paused=paused):
        _log(actor, webhook_id, **{"paused" if paused else "resumed": 1})


@transaction.atomic
def remove(actor: Actor, webhook_id: int) -> None:
    get(actor, webhook_id).delete()
    _log(actor, webhook_id, removed=1)


def send_test(actor: Actor, webhook_id: int) -> Delivery:
    """At once and only once, also to a paused webhook."""
    with transaction.atomic():
        claimed_until = timezone.now() + deliveries.CLAIM
        test = Delivery.objects.create(webhook=get(actor, webhook_id), event=Event.TEST, claimed_until=claimed_until)
        _log(actor, webhook_id, tested=1)
    deliveries.attempt(test, last=True)
    return test


def retry(actor: Actor, webhook_id: int, *, delivery_id: int = 0) -> int:
    """One delivery, or all that are undelivered. Returns how many are now due."""
    with transaction.atomic():
        now = timezone.now()
        rows: QuerySet[Delivery] = deliveries.unclaimed(now).filter(webhook=get(actor, webhook_id))
        rows = rows.filter(pk=delivery_id) if delivery_id else rows.exclude(event=Event.TEST)
        count = rows.filter(state=State.PENDING).update(next_at=now)
        count += rows.filter(state=State.FAILED).update(state=State.PENDING, next_at=now, attempts=0)
        if count:
            _log(actor, webhook_id, retried=count)
    outbox.wake(webhook_id)
    return count


def _check(url: str, events: Sequence[str]) -> None:
    """A name that is not found is accepted: the worker may be on a network that knows it, and checks again."""
    if not events or not set(events) <= set(EVENTS):
        raise InvalidField("events", _("Choose at least one of the listed events."))
    posting.addresses(targets.parse(url))


def _new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def _log(actor: Actor, webhook_id: int, **counts: int) -> None:
    audit.record(actor, Action.WEBHOOK_CHANGED, counts={"webhook": webhook_id, **counts})
