"""Translated names for the codes that the rules use."""

from django.utils.translation import gettext_lazy as _

from memoryadmin.services import erasure_plan, sources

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
LABELS = {"sensitive": _("Sensitive")}
DATES = {"changed": _("Last changed"), "created": _("Created"), "known": _("Its own date")}

SPEAKERS = {
    "person": _("Customer"),
    "agent": _("Agent"),
    "tool": _("Tool"),
    "system": _("System"),
    "summary": _("Summary"),
    "other": _("Other"),
}
THINGS = {"self": _("This person"), "company": _("Company"), "order": _("Order"), "thing": ""}

REGIMES = {"gdpr": _("GDPR"), "ccpa": _("CCPA"), "152-fz": _("152-FZ")}
GROUNDS = {
    "request": _("Their own request"),
    "inaccurate": _("Inaccurate, unlawful or unnecessary data"),
    "stop": _("A demand to stop processing"),
    "consent": _("Consent withdrawn or purpose achieved"),
}
REQUEST_VIEWS = {
    "open": _("Open"),
    "overdue": _("Overdue"),
    "due": _("Due soon"),
    "proposed": _("To approve"),
    "mine": _("Mine"),
    "closed": _("Closed"),
}
LINE_STATES = {
    "would_erase": _("Will be erased"),
    "nothing_found": _("Unknown"),
    "already_erased": _("Erased before"),
    "several_people": _("Several people have it"),
    "on_hold": _("Under a legal hold"),
}
HOLDING = _(
    "Our edits, sweeps and erasures stop for this person. A copy is preserved, since the agent can still delete."
)
RELEASING = _("The preserved copy is deleted. If you need it, export the person first.")
RESTRICTING = _(
    "All their memories and conversations move out of the agent's reach, and new ones follow within a minute."
)
LIFTING = _("Everything goes back exactly as it was. Where the agent has written a newer version, that one stays.")

_ALL = SPEAKERS | THINGS | KINDS | OWNERS | AGES | REGIMES | GROUNDS | LINE_STATES | erasure_plan.CATEGORIES


def word(code: str) -> str:
    return str(_ALL.get(code, code))


def count_name(code: str) -> str:
    """The name of a number in an audit entry."""
    return str(erasure_plan.CATEGORIES.get(code, code.replace("_", " ").capitalize()))
