"""The side navigation, and what the account may do, for every template."""

from typing import Any

from django.conf import settings
from django.db import Error
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from memoryadmin.models import Role
from memoryadmin.services import background
from memoryadmin.services.access import Actor, Permission
from memoryadmin.web import links, routes

# A heading, then each page's route, label and permission.
SECTIONS = (
    ("", [("overview", _("Overview"), Permission.READ)]),
    (
        _("Memory"),
        [
            ("people", _("People"), Permission.READ),
            ("memories", _("Memories"), Permission.READ),
            ("namespaces", _("Namespaces"), Permission.READ),
            ("conversations", _("Conversations"), Permission.READ),
            ("sources", _("Sources"), Permission.READ),
        ],
    ),
    (
        _("Governance"),
        [
            ("review", _("Review"), Permission.READ),
            ("requests", _("Requests"), Permission.OPEN_REQUESTS),
            ("receipts", _("Receipts"), Permission.READ_RECEIPTS),
            ("sweeps", _("Sweeps"), Permission.SWEEP),
            ("policies", _("Policies"), Permission.SWEEP),
            ("audit", _("Audit log"), Permission.READ_LOG),
            ("settings", _("Settings"), Permission.CONFIGURE),
        ],
    ),
)
# The first word of a route's name says which page it belongs under.
PARENTS = {
    "person": "people",
    "memory": "memories",
    "change": "memories",
    "erase": "requests",
    "request": "requests",
    "receipt": "receipts",
    "quarantine": "review",
    "conversation": "conversations",
    "source": "sources",
    "run": "sweeps",
    "policy": "policies",
}


def context(request: HttpRequest) -> dict[str, Any]:
    theme = request.COOKIES.get("theme", "")
    common = {
        "theme": theme if theme in ("light", "dark") else "",
        "single_sign_on": settings.SINGLE_SIGN_ON,
        "password_sign_in": settings.PASSWORD_SIGN_IN,
    }
    actor: Actor | None = getattr(request, "actor", None)
    if actor is None:
        return common
    word = routes.name_of(request).partition("_")[0]
    current = PARENTS.get(word, word)
    navigation = [
        (
            heading,
            [
                (name, label, links.reverse(name), name == current)
                for name, label, needs in pages
                if _is_open(actor, name, needs)
            ],
        )
        for heading, pages in SECTIONS
    ]
    return common | {
        "actor": actor,
        "worker_has_stalled": _worker_has_stalled,
        "role_names": ", ".join(str(role.label) for role in Role if role in actor.roles),
        "can": {permission.value: actor.can(permission) for permission in Permission},
        "navigation": [(heading, pages) for heading, pages in navigation if pages],
    }


def _is_open(actor: Actor, name: str, needs: Permission) -> bool:
    return actor.can(needs) and (not actor.limit or name in routes.HONOUR_LIMIT)


def _worker_has_stalled() -> bool:
    """A page that reports a failed database must still render."""
    try:
        return background.worker_has_stalled()
    except Error:
        return False
