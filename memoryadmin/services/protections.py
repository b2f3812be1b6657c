"""Who is under a legal hold or a restriction, and what that stops."""

from collections.abc import Iterable

from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput
from memoryadmin.models import Protection
from memoryadmin.rules.ownership import Ownership


class Protected(InvalidInput):
    exit_code = 1


def labels_under(kind: Protection.Kind, rules: Ownership) -> set[str]:
    """By label, so that a protection covers every id that could own the same rows."""
    return set(map(rules.label, Protection.objects.filter(kind=kind).values_list("person", flat=True)))


def refuse_changes(people: Iterable[str], rules: Ownership, *, removing: bool) -> None:
    """A restriction still lets data be taken away for good. A hold does not."""
    labels = set(map(rules.label, people))
    if labels & labels_under(Protection.Kind.HOLD, rules):
        raise Protected(_("This person is under a legal hold, so their data cannot be changed or erased."))
    if not removing and labels & labels_under(Protection.Kind.RESTRICTION, rules):
        raise Protected(_("This person's data is restricted, so nothing can be written for the agent to use."))
