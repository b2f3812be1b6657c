"""Accounts: the people who sign in."""

import secrets
from collections.abc import Sequence

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput, NotFound
from memoryadmin.models import Account, Action, Role, Token
from memoryadmin.rules import values
from memoryadmin.services import audit, tokens
from memoryadmin.services.access import Actor, Permission

FIRST_ADMIN = "admin"


@transaction.atomic
def add(actor: Actor, *, name: str, roles: Sequence[str], password: str) -> Account:
    actor.require(Permission.CONFIGURE)
    values.check_text(name + password)
    if exists(name):
        raise InvalidInput(_("There is already an account called %(name)s.") % {"name": name})
    account = Account(username=name, roles=list(dict.fromkeys(roles)))
    _set_password(account, password)
    try:
        account.full_clean()
    except ValidationError as error:
        raise InvalidInput(" ".join(error.messages)) from None
    account.save()
    audit.record(actor, Action.ACCOUNT_ADDED, counts={"account": account.pk} | dict.fromkeys(account.roles, 1))
    return account


def add_first_admin(actor: Actor) -> str | None:
    """The new admin's password, or None when there is an account already."""
    if any_exist():
        return None
    password = secrets.token_urlsafe(12)
    add(actor, name=FIRST_ADMIN, roles=[Role.ADMIN], password=password)
    return password


@transaction.atomic
def disable(actor: Actor, name: str) -> tuple[Account, int]:
    """With the number of its tokens that were revoked. The account stays, because the audit log names it."""
    account = _set_active(actor, name, active=False)
    made = list(Token.objects.filter(made_by=account.username, revoked_at=None).values_list("pk", flat=True))
    for token_id in made:
        tokens.revoke(actor, token_id)
    return account, len(made)


@transaction.atomic
def enable(actor: Actor, name: str) -> Account:
    return _set_active(actor, name, active=True)


def any_exist() -> bool:
    return Account.objects.exists()


def exists(name: str) -> bool:
    return Account.objects.filter(username__iexact=name).exists()


def note_failed_sign_in(typed_name: str) -> None:
    """What was typed is not kept, because people type their password there by mistake."""
    name = Account.objects.filter(username__iexact=typed_name).values_list("username", flat=True).first()
    audit.record(Actor(name or ""), Action.SIGN_IN_FAILED)


def _set_active(actor: Actor, name: str, *, active: bool) -> Account:
    actor.require(Permission.CONFIGURE)
    values.check_text(name)
    if not (account := Account.objects.filter(username__iexact=name).first()):
        raise NotFound(_("There is no account called %(name)s.") % {"name": name})
    if Account.objects.filter(pk=account.pk, is_active=not active).update(is_active=active):
        action = Action.ACCOUNT_ENABLED if active else Action.ACCOUNT_DISABLED
        audit.record(actor, action, counts={"account": account.pk})
    return account


def _set_password(account: Account, password: str) -> None:
    try:
        validate_password(password, account)
    except ValidationError as error:
        raise InvalidInput(" ".join(error.messages)) from None
    account.set_password(password)
