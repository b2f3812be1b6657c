"""Sending what the outbox holds, at least once. No transaction is open while a receiver is being waited for."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

from django.db import connections, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from memoryadmin.models.notifications import Delivery, Webhook
from memoryadmin.services import outbox, payloads, posting

State, Problem = Delivery.State, Delivery.Problem
# Between one attempt and the next: ten attempts in about 27 hours.
PAUSES = tuple(timedelta(minutes=minutes) for minutes in (0.5, 2, 10, 30, 60, 120, 240, 480, 720))
# Far longer than an attempt can take. After it, the process that claimed a delivery is taken for dead.
CLAIM = timedelta(minutes=2)
TURN_SECONDS = 5
KEPT_DAYS = 30
PURGE_BATCH = 5000
WEBHOOKS_AT_ONCE = 8


def wake_due() -> None:
    outbox.wake(*_with_work())


def take_turn(webhook_id: int) -> None:
    """A short one, after which the webhook queues behind the worker's other jobs."""
    if _send_for_a_while(webhook_id):
        outbox.wake(webhook_id)


def send_all() -> None:
    """What is due, without a worker."""

    def drain(webhook_id: int) -> None:
        try:
            while _send_for_a_while(webhook_id):
                pass
        finally:
            connections.close_all()

    with ThreadPoolExecutor(WEBHOOKS_AT_ONCE) as pool:
        list(pool.map(drain, _with_work()))


def attempt(delivery: Delivery, *, last: bool = False) -> None:
    """The caller has claimed it."""
    if text := payloads.body(delivery):
        answer = posting.post(delivery.webhook.url, text, payloads.headers(delivery, text))
    else:
        answer, last = posting.Answer(problem=Problem.EXPIRED), True
    now = timezone.now()
    if answer.accepted:
        delivery.state = State.DONE
    elif last or delivery.attempts >= len(PAUSES):
        delivery.state = State.FAILED
    else:
        delivery.next_at = now + PAUSES[delivery.attempts]
    delivery.attempts, delivery.status, delivery.problem = delivery.attempts + 1, answer.status, answer.problem
    result = {name: getattr(delivery, name) for name in ("state", "next_at", "attempts", "status", "problem")}
    still_ours = Delivery.objects.filter(pk=delivery.pk, claimed_until=delivery.claimed_until)
    still_ours.update(claimed_until=None, tried_at=now, **result)


def unclaimed(now: datetime) -> QuerySet[Delivery]:
    return Delivery.objects.filter(Q(claimed_until=None) | Q(claimed_until__lt=now))


def purge() -> None:
    """Those that wait for a paused webhook stay, however old."""
    oldest = timezone.now() - timedelta(days=KEPT_DAYS)
    old = Delivery.objects.filter(at__lt=oldest, tried_at__lt=oldest).exclude(state=State.PENDING)
    orphaned = Delivery.objects.filter(state=State.PENDING).exclude(webhook_id__in=Webhook.objects.values("id"))
    for rows in (old, orphaned):
        while ids := list(rows.values_list("id", flat=True)[:PURGE_BATCH]):
            rows.filter(id__any=ids).delete()


def _send_for_a_while(webhook_id: int) -> bool:
    """Whether to go on at once. A receiver that does not answer gets no more until the next look."""
    ends = time.monotonic() + TURN_SECONDS
    while delivery := _claim(webhook_id):
        attempt(delivery)
        if delivery.problem == Problem.TIMEOUT:
            return False
        if time.monotonic() >= ends:
            return True
    return False


@transaction.atomic
def _claim(webhook_id: int) -> Delivery | None:
    now = timezone.now()
    waiting = _due(now).filter(webhook_id=webhook_id, webhook__paused=False).select_related("webhook")
    if delivery := waiting.select_for_update(skip_locked=True, of=["self"]).order_by("next_at", "id").first():
        delivery.claimed_until = now + CLAIM
        delivery.save(update_fields=["claimed_until"])
    return delivery


def _due(now: datetime) -> QuerySet[Delivery]:
    return unclaimed(now).filter(state=State.PENDING, next_at__lte=now)


def _with_work() -> list[int]:
    has_work = Exists(_due(timezone.now()).filter(webhook=OuterRef("pk")))
    return list(Webhook.objects.filter(has_work, paused=False).order_by("id").values_list("id", flat=True))
