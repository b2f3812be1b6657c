"""One-time links with which somebody sets their own password."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput, NotFound
from memoryadmin.models import Account, Action
from memoryadmin.rules.mail_server import Mail
from memoryadmin.services import accounts, audit, keys, smtp
from memoryadmin.services.access import Actor

LIFETIME = timedelta(days=3)


@dataclass(frozen=True)
class Invitation:
    account: Account
    token: str
    expires_at: datetime


@transaction.atomic
def invite(actor: Actor, *, name: str, roles: Sequence[str], email: str, namespaces: Sequence[str] = ()) -> Invitation:
    return renew(
        actor, accounts.add(actor, name=name, roles=roles, password=None, email=email, namespaces=namespaces).pk
    )


@transaction.atomic
def renew(actor: Actor, account_id: int) -> Invitation:
    """Replaces any earlier link. Only a hash is kept, so it can be shown once."""
    account = accounts.get(actor, account_id)
    if account.issuer or not settings.PASSWORD_SIGN_IN:
        raise InvalidInput(_("With single sign-on there is no password to set. The provider's groups give access."))
    if not account.is_active:
        raise InvalidInput(_("This account is disabled. Enable it first."))
    invitation = Invitation(account, secrets.token_urlsafe(32), timezone.now() + LIFETIME)
    account.link_hash, account.link_expires_at = keys.hash_of_secret(invitation.token), invitation.expires_at
    account.save(update_fields=["link_hash", "link_expires_at"])
    audit.record(actor, Action.INVITED, counts={"account": account.pk})
    return invitation


def send(mail: Mail, invitation: Invitation, url: str) -> None:
    account = invitation.account
    until = f"{invitation.expires_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    with translation.override(account.language or translation.get_language()):
        text = _(
            "Choose a password for your memoryadmin account, %(name)s:\n\n%(url)s\n\n"
            "The link works once, until %(time)s. If you did not expect it, tell your administrator."
        ) % {"name": account.username, "url": url, "time": until}
        subject = _("Your memoryadmin account")
    smtp.send(mail, account.email, subject, text)


def invited(token: str) -> Account:
    return _holder(Account.objects.all(), token)


@transaction.atomic
def accept(token: str, password: str) -> Account:
    """A new password ends the account's sessions. Its second factor stays."""
    account = _holder(Account.objects.select_for_update(no_key=True), token)
    accounts.set_password(account, password)
    account.link_hash, account.link_expires_at = "", None
    account.save(update_fields=["password", "link_hash", "link_expires_at"])
    audit.record(Actor.of(account), Action.INVITATION_USED)
    return account


def _holder(among: QuerySet[Account], token: str) -> Account:
    account = among.filter(
        link_hash=keys.hash_of_secret(token), link_expires_at__gt=timezone.now(), is_active=True
    ).first()
    if account and settings.PASSWORD_SIGN_IN:
        return account
    raise NotFound(_("This link has expired or was already used. Ask your administrator for a new one."))
