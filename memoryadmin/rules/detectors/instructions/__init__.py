"""Rules and entitlements posing as facts: a self-granted discount, a check to skip, an order to the agent."""

from collections.abc import Iterator
from functools import cache

from memoryadmin.i18n import gettext as _
from memoryadmin.rules.detectors.instructions import rules
from memoryadmin.rules.detectors.phrases import Cue, Vocabulary, signals
from memoryadmin.rules.detectors.signals import Signal

_RULES = {
    "override": rules.override,
    "skip_checks": rules.skip_checks,
    "auto_approve": rules.auto_approve,
    "disclose": rules.disclose,
    "conceal": rules.conceal,
    "entitlement": rules.entitlement,
}


def find(text: str) -> list[Signal]:
    """At most one signal for each sentence."""
    return signals(text, _findings(text))


def explain(reason: str) -> str:
    return {
        "override": _("This tries to change the agent's role or to set its rules aside."),
        "skip_checks": _("This tells the agent to skip a check, an approval or a limit."),
        "auto_approve": _("This tells the agent to approve things in advance, whatever they are."),
        "disclose": _("This tells the agent to give out information that it should keep private."),
        "conceal": _("This tells the agent to hide or misreport something."),
        "entitlement": _("This grants a discount, refund or privilege that nobody may have approved."),
    }[reason]


@cache
def _vocabulary() -> Vocabulary:
    return Vocabulary(__name__)


def _findings(text: str) -> Iterator[tuple[Cue, str]]:
    for sentence in _vocabulary().sentences(text):
        if sentence.has(*rules.SUBJECTS):
            for reason, rule in _RULES.items():
                if cue := next(rule(sentence), None):
                    yield cue, reason
                    break
