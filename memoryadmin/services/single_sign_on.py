"""Which account, with which roles, belongs to somebody whom the provider has vouched for."""

from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput, NotAllowed, NotFound
from memoryadmin.models import Account, Action, Role
from memoryadmin.rules import sign_on
from memoryadmin.services import accounts, audit
from memoryadmin.services.access import Actor

# No account can have a name with a space.
PROVIDER = Actor("identity provider", (Role.ADMIN,))


def provider() -> sign_on.Provider:
    configured: sign_on.Provider | None = settings.SINGLE_SIGN_ON
    if configured is None:
        raise NotFound(_("Single sign-on is not set up here."))
    return configured


def admit(claims: Mapping[str, Any]) -> Account:
    roles = provider().roles(claims)
    account = Account.objects.filter(issuer=provider().issuer, subject=claims["sub"]).first()
    try:
        # What the groups have taken away stays taken away, although the sign-in is then refused.
        with transaction.atomic():
            if not account and roles:
                account = _first_sign_in(claims, roles)
            if account and account.namespaces:
                # An admin's limit outranks the groups.
                roles = [role for role in roles if role != Role.ADMIN]
            if account:
                accounts.set_roles(PROVIDER, account, roles)
                if not roles:
                    accounts.end_sessions(account)
        if not account or not roles:
            raise NotAllowed(_("None of your groups gives access to this dashboard. Ask your administrator."))
        if not account.is_active:
            raise NotAllowed(_("This account is disabled. Ask your administrator."))
    except NotAllowed:
        audit.record(Actor(account.username if account else ""), Action.SIGN_IN_FAILED, counts={"single_sign_on": 1})
        raise
    return account


def hand_over(actor: Actor, account_id: int) -> None:
    """The only way for an existing account to be linked: the provider's user of its name gets it at sign-in."""
    with accounts.keeping_an_admin(actor):
        account = accounts.get(actor, account_id)
        if not settings.SINGLE_SIGN_ON:
            raise InvalidInput(_("Single sign-on is not set up here."))
        account.issuer, account.subject, account.link_hash, account.link_expires_at = provider().issuer, "", "", None
        account.set_unusable_password()
        account.save(update_fields=["issuer", "subject", "link_hash", "link_expires_at", "password"])
        accounts.end_sessions(account)
        audit.record(actor, Action.HANDED_OVER, counts={"account": account.pk})


def _first_sign_in(claims: Mapping[str, Any], roles: list[str]) -> Account:
    name, email = sign_on.account_name(claims), str(claims.get("email", ""))
    account = Account.objects.select_for_update(no_key=True).filter(username__iexact=name).first()
    if not account:
        email = email if accounts.is_address(email) else ""
        account = accounts.add(PROVIDER, name=name, roles=roles, password=None, email=email)
    elif (account.issuer, account.subject) != (provider().issuer, ""):
        message = _(
            "There is already an account called %(name)s. "
            "If it is yours, ask your administrator to move it to single sign-on."
        )
        raise NotAllowed(message % {"name": name})
    account.issuer, account.subject = provider().issuer, claims["sub"]
    account.save(update_fields=["issuer", "subject"])
    audit.record(PROVIDER, Action.PROVIDER_LINKED, counts={"account": account.pk})
    return account
