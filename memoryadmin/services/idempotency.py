"""Opening a request once, however often a client sends it."""

from collections.abc import Callable
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput
from memoryadmin.models import Request
from memoryadmin.models.tokens import IdempotencyKey
from memoryadmin.rules.values import Json
from memoryadmin.services import keys
from memoryadmin.services.access import Actor, Permission
from memoryadmin.store import database

LIFETIME = timedelta(hours=24)


class KeyReused(InvalidInput):
    """The key was first sent with another body."""


def once(actor: Actor, key: str, body: Json, open_request: Callable[[], Request]) -> tuple[Request, bool]:
    """The request, and whether an earlier call opened it. Each actor has keys of its own."""
    actor.require(Permission.OPEN_REQUESTS, honours_limit=True)
    drop_expired()
    key_hash = keys.token("idempotency", actor.name, key)
    body_hash = keys.token(key_hash, body)
    with transaction.atomic():
        # A concurrent retry waits here, and then finds what the first call committed.
        database.execute("SELECT pg_advisory_xact_lock(%s)", [int(key_hash[:15], 16)])
        if earlier := IdempotencyKey.objects.filter(key_hash=key_hash).select_related("request").first():
            if earlier.body_hash != body_hash:
                raise KeyReused(_("This Idempotency-Key was first sent with another body. Use a new key."))
            return earlier.request, True
        request = open_request()
        IdempotencyKey.objects.create(
            key_hash=key_hash, body_hash=body_hash, request=request, expires_at=timezone.now() + LIFETIME
        )
    return request, False


def drop_expired() -> None:
    IdempotencyKey.objects.filter(expires_at__lte=timezone.now()).delete()
