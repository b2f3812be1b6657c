"""A delivery's body and signature. Ids are looked up at each attempt, so that the outbox keeps none."""

import json
from typing import Any

from django.utils import timezone
from standardwebhooks.webhooks import Webhook as Signer

from memoryadmin.models import Person, Request, Revision
from memoryadmin.models.notifications import Delivery
from memoryadmin.services import keys

FORMAT = 1


def body(delivery: Delivery) -> str | None:
    """None when its request has expired, and with it the id that the receiver would need."""
    data: dict[str, Any] = dict(delivery.details)
    if delivery.request_id:
        if not (named := Request.objects.filter(pk=delivery.request_id).values("people", "reference").first()):
            return None
        data |= named
    elif delivery.revision_id:
        data["people"] = _ids(Revision.objects.filter(pk=delivery.revision_id))
    elif delivery.person_hash:
        data["people"] = _ids(Person.objects.filter(person_hash=delivery.person_hash))
    return json.dumps({"type": delivery.event, "timestamp": delivery.at.isoformat(), "format": FORMAT, "data": data})


def headers(delivery: Delivery, text: str) -> dict[str, str]:
    message_id, now = f"msg_{delivery.message_id.hex}", timezone.now()
    return {
        "Content-Type": "application/json",
        "User-Agent": "memoryadmin",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Signer(str(keys.decrypt(delivery.webhook.secret))).sign(message_id, now, text),
    }


def _ids(rows: Any) -> list[str]:
    return list(rows.exclude(person="").values_list("person", flat=True))
