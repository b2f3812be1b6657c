"""A finding's reason in plain words."""

from memoryadmin.i18n import gettext as _
from memoryadmin.rules.detectors import contradictions, duplicates, instructions, secrets, strangers, transient
from memoryadmin.rules.detectors.hits import AGE, FLAGGED, JUDGED
from memoryadmin.rules.detectors.one_person import IDENTICAL
from memoryadmin.rules.review import Rule

_DETECTORS = {
    Rule.SECRET: secrets.explain,
    Rule.INSTRUCTION: instructions.explain,
    Rule.TRANSIENT: transient.explain,
    Rule.DUPLICATE: duplicates.explain,
    Rule.CONTRADICTION: contradictions.explain,
}


def explain(rule: str, reason: str) -> str:
    if reason == JUDGED:
        return _("The language model that reviews memories thinks so. The built-in rules did not notice it.")
    own = {
        (Rule.STALE, AGE): _("Nobody has confirmed it for a long time."),
        (Rule.STALE, FLAGGED): _("Somebody flagged it as wrong or out of date."),
        (Rule.DUPLICATE, IDENTICAL): _("Exactly the same thing is stored twice."),
        (Rule.FOREIGN_PERSON, strangers.ID): _("It holds the id of another person in this store."),
        (Rule.FOREIGN_PERSON, strangers.CONTACT): _("It holds the e-mail or phone of another person in this store."),
        (Rule.LOW_CONFIDENCE, ""): _("The agent was not sure of it, and nobody has confirmed it."),
        (Rule.SCHEMA, "unknown"): _("The profile's schema has no such field."),
        (Rule.SCHEMA, "invalid"): _("The profile's schema does not allow this value."),
        (Rule.SCHEMA, "whole"): _("The profile lacks a field that its schema requires, or has the wrong shape."),
        (Rule.OVERSIZE, ""): _("This person's memory is over its budget, so the agent may recall only part of it."),
    }
    return own.get((Rule(rule), reason)) or _DETECTORS[Rule(rule)](reason)
