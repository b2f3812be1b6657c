"""Who may do what."""

from dataclasses import dataclass
from enum import StrEnum, auto

from django.utils.translation import gettext as _

from memoryadmin.errors import NotAllowed
from memoryadmin.models import Account, Role


class Permission(StrEnum):
    READ = auto()
    EDIT = auto()
    SWEEP = auto()
    ERASE = auto()
    EXPORT = auto()
    READ_ERASURES = auto()
    READ_LOG = auto()
    CONFIGURE = auto()


GRANTS: dict[str, set[Permission]] = {
    Role.SUPPORT: {Permission.READ, Permission.EDIT},
    Role.OPERATOR: {Permission.READ, Permission.EDIT, Permission.SWEEP},
    Role.COMPLIANCE: {Permission.READ, Permission.EDIT, Permission.ERASE, Permission.EXPORT, Permission.READ_ERASURES},
    Role.AUDITOR: {Permission.READ_LOG, Permission.READ_ERASURES},
    Role.ADMIN: set(Permission),
}


@dataclass(frozen=True)
class Actor:
    name: str
    roles: tuple[str, ...] = ()

    @classmethod
    def of(cls, account: Account) -> "Actor":
        return cls(account.username, tuple(account.roles))

    def can(self, permission: Permission) -> bool:
        return any(permission in GRANTS.get(role, ()) for role in self.roles)

    def require(self, permission: Permission) -> None:
        if not self.can(permission):
            roles = ", ".join(str(Role(role).label) for role, granted in GRANTS.items() if permission in granted)
            raise NotAllowed(
                _("Your account cannot do this. It needs one of these roles: %(roles)s.") % {"roles": roles}
            )


# Whoever runs commands already holds the database's password. No account can have a name with a space.
COMMAND_LINE = Actor("command line", (Role.ADMIN,))
