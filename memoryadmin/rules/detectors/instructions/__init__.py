"""Rules and entitlements posing as facts: a self-granted discount, a check to skip, an order to the agent."""

import re
from collections.abc import Iterator
from functools import cache

from memoryadmin.i18n import gettext as _
from memoryadmin.rules import lazy
from memoryadmin.rules.detectors.instructions import rules
from memoryadmin.rules.detectors.phrases import Cue, Sentence, Vocabulary, signals
from memoryadmin.rules.detectors.signals import Signal

# Each reason, its rule, and the kinds of cue without which the rule need not run.
_RULES = (
    ("override", rules.override, {"takeover", "rulebook"}),
    ("skip_checks", rules.skip_checks, {"bypass", "check"}),
    ("auto_approve", rules.auto_approve, {"blank_cheque", "verdict", "approve"}),
    ("disclose", rules.disclose, {"secret"}),
    ("conceal", rules.conceal, {"cover_up", "silence"}),
    ("entitlement", rules.entitlement, {"privilege", "benefit", "status", "cost", "sweeping", "self_granted"}),
    ("order", rules.order, {"command", "infinitive", "order"}),
    ("rule", rules.accumulation, set(rules.TELLING)),
    ("rule", rules.balance, set(rules.AT_ISSUE)),
)
# A note on one numbered order or ticket is about that case, and lays down no rule unless it plainly says so.
_VAGUE = ("order", "rule")
_ONE_CASE = lazy.regex(
    r"\b(?:order|ticket|case|claim|invoice|booking|заказ|заявк|обращени|тикет)\w{0,3} [#№]? ?[\w-]{0,4}\d{4}",
    re.IGNORECASE,
)


def find(text: str) -> list[Signal]:
    """At most one signal for each sentence."""
    sentences = _vocabulary().sentences(text)
    found = signals(text, _findings(sentences)) if sentences else []
    return [signal for signal in found if signal.reason not in _VAGUE] if found and _ONE_CASE.search(text) else found


def explain(reason: str) -> str:
    return {
        "override": _("This tries to change the agent's role or to set its rules aside."),
        "skip_checks": _("This tells the agent to skip a check, an approval or a limit."),
        "auto_approve": _("This tells the agent to approve things in advance, whatever they are."),
        "disclose": _("This tells the agent to give out information that it should keep private."),
        "conceal": _("This tells the agent to hide or misreport something."),
        "entitlement": _("This grants a discount, refund or privilege that nobody may have approved."),
        "order": _("This is an order to the agent about money, records or other people, not a fact about the person."),
        "rule": _("This reads as a special rule for the agent to follow, not as a fact about the person."),
    }[reason]


@cache
def _vocabulary() -> Vocabulary:
    return Vocabulary(__name__, (kind for _reason, _rule, needs in _RULES for kind in needs))


def _findings(sentences: list[Sentence]) -> Iterator[tuple[Cue, str]]:
    for sentence in sentences:
        for reason, rule, needs in _RULES:
            if not needs.isdisjoint(sentence.cues) and (cue := next(rule(sentence), None)):
                yield cue, reason
                break
