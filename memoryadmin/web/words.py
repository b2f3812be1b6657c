"""Translated names for the codes that the rules use."""

from django.utils.translation import gettext_lazy as _

from memoryadmin.services import erase, sources

KINDS = {
    "profile": _("Profile"),
    "facts": _("Facts"),
    "notes": _("Notes"),
    "episodes": _("Episodes"),
    "instructions": _("Instructions"),
    "documents": _("Documents"),
}
OWNERS = {"owned": _("One person's"), "shared": _("Shared"), "unassigned": _("Unassigned"), "ambiguous": _("Ambiguous")}
EXPIRIES = {"expired": _("Expired"), "soon": _("Within a week"), "set": _("Has one"), "never": _("Never")}
AGES = {name: label for name, label, _days in sources.AGES}
MISSING = {"source": _("No source"), "date": _("No date of its own")}
DATES = {"changed": _("Last changed"), "created": _("Created"), "known": _("Its own date")}

_ALL = KINDS | OWNERS | AGES | erase.CATEGORIES


def word(code: str) -> str:
    return str(_ALL.get(code, code))
