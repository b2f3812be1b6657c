"""The same fact, saved again in the same or nearly the same words."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from memoryadmin.i18n import gettext as _
from memoryadmin.rules.detectors.signals import Pair, Statement

if TYPE_CHECKING:
    from memoryadmin.rules.detectors.terms import Reading


def find(
    statements: Sequence[Statement], similar: Iterable[tuple[int, int]] = (), *, readings: Sequence["Reading"] = ()
) -> list[Pair]:
    """Each later copy against the oldest.

    `similar` are the pairs whose embeddings are very close, and `readings` those of the statements, if already read.
    """
    # Imported late: the vocabularies are slow to load, and pages need only `explain`.
    from memoryadmin.rules.detectors import terms
    from memoryadmin.rules.detectors.duplicates import pairing

    return pairing.pairs(statements, similar, readings or terms.read_all(statements))


def explain(reason: str) -> str:
    return {
        "same_text": _("The same text is saved twice."),
        "reworded": _("Both entries say the same thing in slightly different words."),
        "close_meaning": _("The agent's own search finds these two entries almost identical in meaning."),
    }[reason]
