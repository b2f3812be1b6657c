"""Two facts about one person that cannot both hold now."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from memoryadmin.i18n import gettext as _
from memoryadmin.rules.detectors.signals import Pair, Statement

if TYPE_CHECKING:
    from memoryadmin.rules.detectors.terms import Reading


def find(statements: Sequence[Statement], *, readings: Sequence["Reading"] = ()) -> list[Pair]:
    """`readings` are those of the statements, if already read."""
    # Imported late: the vocabularies are slow to load, and pages need only `explain`.
    from memoryadmin.rules.detectors import terms
    from memoryadmin.rules.detectors.contradictions import pairing

    return pairing.pairs(readings or terms.read_all(statements))


def explain(reason: str) -> str:
    return {
        "other_value": _("These entries give different answers to a question that has only one."),
        "opposite": _("These entries name choices that rule each other out."),
        "denied": _("One entry denies what the other says."),
        "ended": _("One entry says that something has ended, and the other that it goes on."),
        "restriction": _("One entry names a diet or a restriction that the other breaks."),
    }[reason]
