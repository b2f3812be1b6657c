"""Accounts: the people who sign in."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.db.models import F
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidField, InvalidInput, NotFound
from memoryadmin.models import Account, Action, Role, Token
from memoryadmin.rules import values
from memoryadmin.services import audit, limits, tokens
from memoryadmin.services.access import COMMAND_LINE, Actor, Permission

FIRST_ADMIN = "admin"
MAX_ADDRESS_LENGTH = 254


@transaction.atomic
def add(
    actor: Actor,
    *,
    name: str,
    roles: Sequence[str],
    password: str | None,
    email: str = "",
    namespaces: Sequence[str] = (),
) -> Account:
    """Without a password, nobody can sign in to it yet."""
    actor.require(Permission.CONFIGURE)
    values.check_text(name + (password or ""))
    if exists(name):
        raise InvalidInput(_("There is already an account called %(name)s.") % {"name": name})
    account = Account(
        username=name, roles=list(dict.fromkeys(roles)), email=email, namespaces=limits.checked(namespaces, roles)
    )
    if password is None:
        account.set_unusable_password()
    else:
        set_password(account, password)
    try:
        account.full_clean()
    except ValidationError as error:
        raise InvalidInput(" ".join(error.messages)) from None
    account.save()
    limit_counts = {"namespaces": len(account.namespaces)} if namespaces else {}
    audit.record(
        actor, Action.ACCOUNT_ADDED, counts={"account": account.pk} | dict.fromkeys(account.roles, 1) | limit_counts
    )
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
    with keeping_an_admin(actor):
        account = _set_active(actor, name, active=False)
    made = list(Token.objects.filter(made_by=account.username, revoked_at=None).values_list("pk", flat=True))
    for token_id in made:
        tokens.revoke(actor, token_id)
    return account, len(made)


@transaction.atomic
def enable(actor: Actor, name: str) -> Account:
    return _set_active(actor, name, active=True)


@transaction.atomic
def change(
    actor: Actor, account_id: int, *, roles: Sequence[str], email: str, namespaces: Sequence[str] | None = None
) -> None:
    """New roles and namespaces hold from the account's next request. Without `namespaces`, they stay."""
    with keeping_an_admin(actor):
        account = get(actor, account_id)
        if not (roles or account.issuer) or not set(roles) <= set(Role.values):
            raise InvalidField("roles", _("Choose at least one role."))
        if account.issuer and set(roles) != set(account.roles):
            raise InvalidField("roles", _("This account's roles come from its groups at the provider."))
        if email and not is_address(email):
            raise InvalidField("email", _("“%(address)s” is not an e-mail address.") % {"address": email[:80]})
        wanted = limits.checked(account.namespaces if namespaces is None else namespaces, roles)
        # In this order, so that it is at no moment both limited and an admin.
        if not wanted:
            _set_namespaces(actor, account, wanted)
        set_roles(actor, account, roles)
        _set_namespaces(actor, account, wanted)
    if Account.objects.filter(pk=account.pk).exclude(email=email).update(email=email):
        audit.record(actor, Action.EMAIL_CHANGED, counts={"account": account.pk})


def set_roles(actor: Actor, account: Account, roles: Sequence[str]) -> None:
    actor.require(Permission.CONFIGURE)
    if set(roles) != set(account.roles):
        account.roles = [role for role in Role.values if role in roles]
        account.save(update_fields=["roles"])
        audit.record(actor, Action.ROLES_CHANGED, counts={"account": account.pk} | dict.fromkeys(account.roles, 1))


def set_preferences(account: Account, *, language: str, time_zone: str) -> None:
    account.language, account.time_zone = language, time_zone
    account.save(update_fields=["language", "time_zone"])


def end_sessions(account: Account) -> None:
    Account.objects.filter(pk=account.pk).update(session_epoch=F("session_epoch") + 1)
    account.refresh_from_db(fields=["session_epoch"])


@contextmanager
def keeping_an_admin(actor: Actor) -> Iterator[None]:
    """Undoes a change that leaves no admin who can sign in. The command line may, since it can add another."""
    actor.require(Permission.CONFIGURE)
    admins = Account.objects.filter(roles__contains=[Role.ADMIN]).order_by("pk")
    with transaction.atomic():
        # Locked, or two admins could remove each other at once.
        had_one = any(map(can_sign_in, admins.select_for_update(no_key=True)))
        yield
        if had_one and actor != COMMAND_LINE and not any(map(can_sign_in, admins.all())):
            raise InvalidInput(_("This is the last admin who can sign in. Make somebody else an admin first."))


def can_sign_in(account: Account) -> bool:
    if not account.is_active:
        return False
    if account.issuer:
        provider = settings.SINGLE_SIGN_ON
        return bool(provider and account.issuer == provider.issuer and account.subject)
    return settings.PASSWORD_SIGN_IN and account.has_usable_password()


def get(actor: Actor, account_id: int) -> Account:
    actor.require(Permission.CONFIGURE)
    if account := Account.objects.filter(pk=account_id).first():
        return account
    raise NotFound(_("There is no such account."))


def named(actor: Actor, name: str) -> Account:
    actor.require(Permission.CONFIGURE)
    values.check_text(name)
    if account := Account.objects.filter(username__iexact=name).first():
        return account
    raise NotFound(_("There is no account called %(name)s.") % {"name": name})


def every(actor: Actor) -> list[Account]:
    actor.require(Permission.CONFIGURE)
    return list(Account.objects.order_by("-is_active", "username"))


def is_address(text: str) -> bool:
    try:
        validate_email(text)
    except ValidationError:
        return False
    return len(text) <= MAX_ADDRESS_LENGTH and text.isprintable()


def any_exist() -> bool:
    return Account.objects.exists()


def exists(name: str) -> bool:
    return Account.objects.filter(username__iexact=name).exists()


def note_failed_sign_in(typed_name: str) -> None:
    """What was typed is not kept, because people type their password there by mistake."""
    name = Account.objects.filter(username__iexact=typed_name).values_list("username", flat=True).first()
    audit.record(Actor(name or ""), Action.SIGN_IN_FAILED)


def _set_namespaces(actor: Actor, account: Account, namespaces: list[str]) -> None:
    if namespaces != account.namespaces:
        added, removed = set(namespaces) - set(account.namespaces), set(account.namespaces) - set(namespaces)
        account.namespaces = namespaces
        account.save(update_fields=["namespaces"])
        counts = {"namespaces": len(namespaces), "added": len(added), "removed": len(removed)}
        audit.record(actor, Action.LIMIT_CHANGED, counts={"account": account.pk} | counts)


def _set_active(actor: Actor, name: str, *, active: bool) -> Account:
    account = named(actor, name)
    to_change = Account.objects.filter(pk=account.pk, is_active=not active)
    if to_change.update(is_active=active, link_hash="", link_expires_at=None):
        # Or enabling would revive the sessions that were not used in between.
        end_sessions(account)
        action = Action.ACCOUNT_ENABLED if active else Action.ACCOUNT_DISABLED
        audit.record(actor, action, counts={"account": account.pk})
    return account


def set_password(account: Account, password: str) -> None:
    try:
        validate_password(password, account)
    except ValidationError as error:
        raise InvalidInput(" ".join(error.messages)) from None
    account.set_password(password)
