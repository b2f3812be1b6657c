"""Recording events for the webhooks, in the transaction of their cause. With no webhook, each call costs one query."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db import transaction

from memoryadmin.models import Receipt, Request, Revision, Run
from memoryadmin.models.notifications import Delivery, Event, Webhook
from memoryadmin.services import background

ALERTS = {Revision.Alert.OVERWROTE: Event.OVERWROTE, Revision.Alert.QUARANTINED_AGAIN: Event.QUARANTINED_AGAIN}


def listeners(event: Event) -> list[int]:
    return list(Webhook.objects.filter(events__contains=[event]).values_list("id", flat=True))


def record(event: Event, subjects: Iterable[Mapping[str, Any]]) -> None:
    """Each subject is the references and details of a delivery. They are not read when nobody listens."""
    if not (webhook_ids := listeners(event)):
        return
    rows = [Delivery(webhook_id=pk, event=event, **subject) for subject in subjects for pk in webhook_ids]
    Delivery.objects.bulk_create(rows, batch_size=1000)
    # Only for promptness: the worker also looks by itself.
    if rows:
        transaction.on_commit(lambda: wake(*webhook_ids), robust=True)


def wake(*webhook_ids: int) -> None:
    for webhook_id in webhook_ids:
        background.request(background.WEBHOOK, side_by_side=True, webhook_id=webhook_id)


def about_requests(event: Event, requests: Sequence[Request]) -> None:
    if requests:
        record(event, map(_request, requests))


def about_receipts(receipts: Sequence[Receipt]) -> None:
    """Their requests are already as the erasure left them."""
    closed = [receipt for receipt in receipts if receipt.request and receipt.request.closed_at]
    left_open = [receipt for receipt in receipts if receipt.request and not receipt.request.closed_at]
    for event, some in ((Event.ERASED, closed), (Event.CLOSED, closed), (Event.INCOMPLETE, left_open)):
        if some:
            record(event, map(_receipt, some))


def about_writes(revisions: Sequence[Revision]) -> None:
    """Those of the agent's writes that raised an alert."""
    for alert, event in ALERTS.items():
        if raised := [revision for revision in revisions if revision.alert == alert]:
            record(event, ({"revision_id": one.pk, "details": {"change_id": one.pk}} for one in raised))


def about_waiting(run: Run, items: int) -> None:
    record(Event.RUN_WAITING, [{"details": {"run_id": run.pk, "action": run.act, "items": items}}])


def _request(request: Request, **more: object) -> dict[str, Any]:
    details = {
        "request_id": request.pk,
        "kind": request.kind,
        "scope": "facts" if request.only_facts else "person",
        "regime": request.regime,
        "received_on": request.received_on.isoformat(),
        "due_on": request.due_on.isoformat(),
        "outcome": request.outcome or None,
    }
    return {"request_id": request.pk, "details": details | more}


def _receipt(receipt: Receipt) -> dict[str, Any]:
    assert receipt.request
    return _request(receipt.request, receipt_id=receipt.pk, replay_up_to=receipt.document["replay_up_to"])
