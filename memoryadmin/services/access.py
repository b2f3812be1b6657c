"""Who may do what."""

from dataclasses import dataclass
from enum import StrEnum, auto

from django.utils.translation import gettext as _

from memoryadmin.errors import NotAllowed
from memoryadmin.models import Account, Role
from memoryadmin.services import limits
from memoryadmin.services.limits import Limit


class Permission(StrEnum):
    READ = auto()
    EDIT = auto()
    SWEEP = auto()
    REVEAL = auto()
    ERASE = auto()
    EXPORT = auto()
    OPEN_REQUESTS = auto()
    READ_RECEIPTS = auto()
    READ_LOG = auto()
    CONFIGURE = auto()


_STAFF = {Permission.READ, Permission.EDIT, Permission.OPEN_REQUESTS}
_STORE_WIDE = {Permission.READ_LOG, Permission.CONFIGURE}
GRANTS: dict[str, set[Permission]] = {
    Role.SUPPORT: _STAFF,
    Role.OPERATOR: _STAFF | {Permission.SWEEP},
    Role.COMPLIANCE: _STAFF | {Permission.REVEAL, Permission.ERASE, Permission.EXPORT, Permission.READ_RECEIPTS},
    Role.AUDITOR: {Permission.READ_LOG, Permission.READ_RECEIPTS},
    Role.ADMIN: set(Permission),
}


@dataclass(frozen=True)
class Actor:
    name: str
    roles: tuple[str, ...] = ()
    # Of a token: who made it.
    made_by: str = ""
    limit: Limit = limits.NONE

    @classmethod
    def of(cls, account: Account) -> "Actor":
        return cls(account.username, tuple(account.roles), limit=Limit.of(account.namespaces))

    @property
    def answerable(self) -> str:
        """Who this counts as where two different people must agree."""
        return self.made_by or self.name

    def can(self, permission: Permission) -> bool:
        if self.limit and permission in _STORE_WIDE:
            return False
        return any(permission in GRANTS.get(role, ()) for role in self.roles)

    def require_no_limit(self) -> None:
        if self.limit:
            message = (
                _("This concerns the whole store, and this token is limited to %(namespaces)s.")
                if self.made_by
                else _("This concerns the whole store, and your account is limited to %(namespaces)s.")
            )
            raise NotAllowed(message % {"namespaces": self.limit})

    def require(self, permission: Permission, *, honours_limit: bool = False) -> None:
        """A limited actor passes only if the caller says that it keeps to the limit, and the limit is in force."""
        if not honours_limit or permission in _STORE_WIDE or limits.current() != self.limit:
            self.require_no_limit()
        if not self.can(permission):
            roles = ", ".join(str(Role(role).label) for role, granted in GRANTS.items() if permission in granted)
            message = (
                _("This token cannot do this. It needs one of these roles: %(roles)s.")
                if self.made_by
                else _("Your account cannot do this. It needs one of these roles: %(roles)s.")
            )
            raise NotAllowed(message % {"roles": roles})


def colleagues_who_can(permission: Permission) -> list[str]:
    """The accounts to which work may be assigned by whoever is under the limit in force."""
    active = map(Actor.of, Account.objects.filter(is_active=True).order_by("username"))
    return [one.name for one in active if one.can(permission) and limits.is_colleague(one.limit.namespaces)]


# Whoever runs commands already holds the database's password. No account can have a name with a space.
COMMAND_LINE = Actor("command line", (Role.ADMIN,))
SYSTEM = Actor("background worker", (Role.ADMIN,))
POLICY = Actor("retention policy", (Role.OPERATOR,))
