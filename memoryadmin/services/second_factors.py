"""Authenticator apps and recovery codes. django-allauth makes and checks them."""

from allauth.mfa.models import Authenticator
from cryptography.fernet import InvalidToken, MultiFernet
from django.db import transaction
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput, NotAllowed
from memoryadmin.models import Account, Action
from memoryadmin.services import accounts, audit, factor_secrets, keyring
from memoryadmin.services.access import Actor, Permission


def is_set_up(account: Account) -> bool:
    return bool(Authenticator.objects.filter(user=account, type=Authenticator.Type.TOTP).exists())


def holders(actor: Actor) -> set[int]:
    actor.require(Permission.CONFIGURE)
    return set(Authenticator.objects.filter(type=Authenticator.Type.TOTP).values_list("user_id", flat=True))


def unused_recovery_codes(account: Account) -> int:
    codes = Authenticator.objects.filter(user=account, type=Authenticator.Type.RECOVERY_CODES).first()
    return len(codes.wrap().get_unused_codes()) if codes else 0


@transaction.atomic
def reset(actor: Actor, account_id: int) -> None:
    """The sessions end too, because the lost phone may hold one."""
    account = accounts.get(actor, account_id)
    if not Authenticator.objects.filter(user=account).delete()[0]:
        raise InvalidInput(_("%(name)s has no second factor.") % {"name": account.username})
    accounts.end_sessions(account)
    audit.record(actor, Action.SECOND_FACTOR_RESET, counts={"account": account.pk})


def encrypt(secret: str) -> str:
    return _cipher().encrypt(secret.encode()).decode()


def decrypt(stored: str) -> str:
    try:
        return _cipher().decrypt(stored).decode()
    except InvalidToken:
        message = _(
            "This second factor was set up with another %(key)s than this server has. "
            "An admin can restore that key, or reset the second factor."
        )
        raise NotAllowed(message % {"key": factor_secrets.KEY}) from None


def _cipher() -> MultiFernet:
    return factor_secrets.cipher(keyring.secret(factor_secrets.KEY))
