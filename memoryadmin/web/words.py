"""Translated names for the codes that the rules use."""

from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from memoryadmin.models import Consent, Role
from memoryadmin.services import erasure_plan, import_report, sources

KINDS = {
    "profile": _("Profile"),
    "facts": _("Facts"),
    "notes": _("Notes"),
    "episodes": _("Episodes"),
    "instructions": _("Instructions"),
    "documents": _("Documents"),
}
OWNERS = {"owned": _("One person's"), "shared": _("Shared"), "unassigned": _("Unassigned"), "ambiguous": _("Ambiguous")}
EXPIRIES = {
    "expired": _("Expired"),
    "soon": _("Within a week"),
    "set": _("Has one"),
    "never": pgettext_lazy("expiry", "Never"),
}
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
    "open": pgettext_lazy("requests", "Open"),
    "overdue": pgettext_lazy("requests", "Overdue"),
    "due": _("Due soon"),
    "proposed": _("To approve"),
    "mine": _("Mine"),
    "closed": pgettext_lazy("requests", "Closed"),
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
    "All their memories and conversations move out of the agent's reach, and new ones follow within minutes."
)
LIFTING = _("Everything goes back exactly as it was. Where the agent has written a newer version, that one stays.")

BASES = dict(Consent.Basis.choices)

_ALL = BASES | SPEAKERS | THINGS | KINDS | OWNERS | AGES | REGIMES | GROUNDS | LINE_STATES | erasure_plan.CATEGORIES
_COUNTS = {
    **erasure_plan.CATEGORIES,
    **dict(Role.choices),
    **{f"skipped_{cause}": format_lazy("{} ({})", _("Skipped"), why) for cause, why in import_report.SKIPS.items()},
    "account": _("Account"),
    "added": _("Added"),
    "assignee_addresses": _("Assignee addresses"),
    "cleaned": _("Cleaned"),
    "days": _("Days"),
    "entries": _("Entries"),
    "erase": _("Erase"),
    "events": _("Events"),
    "expired": _("Expired"),
    "history": _("History"),
    "items": _("Items"),
    "namespaces": _("Namespaces"),
    "keep": _("Keep"),
    "layouts": _("Layouts"),
    "legal_bases": _("Legal bases"),
    "links": _("Links"),
    "mail_recipients": _("Mail recipients"),
    "new": _("New"),
    "new_address": _("New address"),
    "new_secret": _("New secret"),
    "overwritten": _("Overwritten"),
    "paused": _("Paused"),
    "people": _("People"),
    "redact": _("Redact"),
    "remaining": _("Remaining"),
    "removed": _("Removed"),
    "request": _("Request"),
    "requests": _("Requests"),
    "resumed": _("Resumed"),
    "retried": _("Retried"),
    "revisions": _("Revisions"),
    "run": _("Run"),
    "superseded": _("Superseded"),
    "sweep": _("Sweep"),
    "tested": _("Tested"),
    "token": _("Token"),
    "unchanged": _("Unchanged"),
    "version": _("Version"),
    "webhook": _("Webhook"),
}


def word(code: str) -> str:
    return str(_ALL.get(code, code))


def count_name(code: str) -> str:
    """The name of a number in an audit entry."""
    return str(_COUNTS.get(code, code.replace("_", " ").capitalize()))
