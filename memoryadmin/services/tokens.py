"""API tokens: making, listing and revoking them, and recognising one."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidField, MemoryAdminError, NotFound
from memoryadmin.models import Account, Action, Role
from memoryadmin.models.tokens import Token
from memoryadmin.services import audit, keys, limits, paging, rate_limits
from memoryadmin.services.access import Actor, Permission

# Lets a scanner for leaked secrets recognise one.
PREFIX = "madm_"
DAYS, MAX_DAYS = 90, 730
PER_MINUTE, MAX_PER_MINUTE = 600, 100_000
FAILURES_PER_MINUTE = 20
MAX_NAME_LENGTH = 40
LAST_USE_PRECISION = timedelta(minutes=1)


class Unrecognised(MemoryAdminError):
    """No token was given, or none that works."""


@dataclass(frozen=True)
class Issued:
    token: Token
    secret: str


@transaction.atomic
def issue(
    actor: Actor,
    *,
    name: str,
    roles: Sequence[str],
    days: int = DAYS,
    per_minute: int = PER_MINUTE,
    namespaces: Sequence[str] = (),
) -> Issued:
    """Only a hash of the secret is kept, so it can be shown once."""
    actor.require(Permission.CONFIGURE)
    if not re.fullmatch(rf"[\w.-]{{1,{MAX_NAME_LENGTH}}}", name):
        message = _("A name has up to %(limit)d letters, digits, dots, hyphens and underscores.")
        raise InvalidField("name", message % {"limit": MAX_NAME_LENGTH})
    if not roles or not set(roles) <= set(Role.values):
        raise InvalidField("roles", _("Choose at least one of these roles: %(roles)s.") % {"roles": ", ".join(Role)})
    if not 0 < days <= MAX_DAYS:
        raise InvalidField("days", _("A token lasts between 1 and %(limit)d days.") % {"limit": MAX_DAYS})
    if not 0 < per_minute <= MAX_PER_MINUTE:
        raise InvalidField("per_minute", _("Allow between 1 and %(limit)d calls a minute.") % {"limit": MAX_PER_MINUTE})
    secret = PREFIX + secrets.token_urlsafe(32)
    token = Token.objects.create(
        name=name,
        secret_hash=keys.hash_of_secret(secret),
        roles=[role for role in Role.values if role in roles],
        namespaces=limits.checked(namespaces, roles),
        per_minute=per_minute,
        made_by=actor.answerable,
        expires_at=timezone.now() + timedelta(days=days),
    )
    counts = {"token": token.pk, "days": days} | ({"namespaces": len(token.namespaces)} if namespaces else {})
    audit.record(actor, Action.TOKEN_ISSUED, counts=counts | dict.fromkeys(token.roles, 1))
    return Issued(token, secret)


def get(actor: Actor, token_id: int) -> Token:
    if token := every(actor).filter(pk=token_id).first():
        return token
    raise NotFound(_("There is no such token."))


def every(actor: Actor) -> QuerySet[Token]:
    actor.require(Permission.CONFIGURE)
    return Token.objects.order_by("id")


def page(actor: Actor, *, cursor: str = "") -> paging.Page[Token]:
    return paging.newest_first(every(actor), "made_at", cursor=cursor)


@transaction.atomic
def revoke(actor: Actor, token_id: int) -> Token:
    token = get(actor, token_id)
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        audit.record(actor, Action.TOKEN_REVOKED, counts={"token": token.pk})
    return token


def admit(secret: str, *, address: str) -> Actor:
    """Counts the call against its token, or the failure against its address.

    Failures never lock out a good token: behind a proxy every caller has the same address.
    """
    now = timezone.now()
    working = Token.objects.filter(revoked_at=None, expires_at__gt=now).exclude(
        made_by__in=Account.objects.filter(is_active=False).values("username")
    )
    if not (token := working.filter(secret_hash=keys.hash_of_secret(secret)).first()):
        rate_limits.count(keys.token("address", address), limit=FAILURES_PER_MINUTE)
        raise Unrecognised(_("Send a token that has not expired or been revoked, as `Authorization: Bearer TOKEN`."))
    rate_limits.count(f"token {token.pk}", limit=token.per_minute)
    outdated = Q(last_used_at=None) | Q(last_used_at__lt=now - LAST_USE_PRECISION)
    Token.objects.filter(outdated, pk=token.pk).update(last_used_at=now)
    return Actor(token.title, tuple(token.roles), made_by=token.made_by, limit=limits.Limit.of(token.namespaces))
