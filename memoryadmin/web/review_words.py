"""Translated names for rules, actions and policies."""

from typing import Any

from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext, pgettext_lazy

from memoryadmin.rules.review import Act, Policy, Rule, Subject
from memoryadmin.web.words import KINDS

RULES: dict[str, Any] = {
    Rule.SECRET.value: _("Secret"),
    Rule.INSTRUCTION.value: _("Instruction"),
    Rule.FOREIGN_PERSON.value: _("Another person"),
    Rule.CONTRADICTION.value: _("Contradiction"),
    Rule.STALE.value: _("Stale"),
    Rule.SCHEMA.value: _("Outside the schema"),
    Rule.TRANSIENT.value: _("Passing state"),
    Rule.DUPLICATE.value: _("Duplicate"),
    Rule.LOW_CONFIDENCE.value: _("Low confidence"),
    Rule.OVERSIZE.value: _("Over budget"),
}
REVIEW_TABS = {
    "open": _("Findings"),
    "alerts": _("Alerts"),
    "age": _("Old facts"),
    "later": _("Snoozed and asked"),
    "dismissed": _("Dismissed"),
    "quarantine": pgettext_lazy("place", "Quarantine"),
}
# What staff can do to a fact.
ACTS: dict[str, Any] = {
    Act.CONFIRM: _("Confirm"),
    Act.PIN: _("Pin"),
    Act.ASK: _("Ask the customer again"),
    Act.EXPIRE: _("Set an expiry"),
    Act.REDACT: _("Redact"),
    Act.MERGE: _("Merge"),
    Act.SUPERSEDE: _("Supersede"),
    Act.QUARANTINE: _("Quarantine"),
    Act.DELETE: _("Delete"),
}
CONSEQUENCES: dict[str, Any] = {
    Act.CONFIRM: _("They count as confirmed today. The agent's store does not change."),
    Act.PIN: _("They will not go stale, and no policy will remove them."),
    Act.ASK: _("Support sees each on its person's page."),
    Act.EXPIRE: _("They get a fixed expiry, after which they are deleted. Until then this can be undone."),
    Act.REDACT: _("The words that were found become “[redacted]”. For a secret there is no undo."),
    Act.MERGE: _("These copies leave the agent's store, and the facts that they repeat stay. This can be undone."),
    Act.SUPERSEDE: _("These leave the agent's store, and the other fact of each pair stays. This can be undone."),
    Act.QUARANTINE: _("They leave the agent's store for the quarantine. This can be undone."),
    Act.DELETE: _("They leave the agent's store. Our history keeps them, so this can be undone."),
    Act.PURGE: _("They leave our own tables. There is no undo."),
    Act.DELETE_CONVERSATION: _("The agent loses them, with any facts that it keeps only there. There is no undo."),
    Act.PRUNE: _("Each keeps its latest state and can go on, but loses its earlier steps. There is no undo."),
}
SUBJECTS: dict[str, Any] = {
    Subject.NO_EXPIRY.value: _("Give memories an expiry"),
    Subject.UNCONFIRMED.value: _("Remove what is unconfirmed"),
    Subject.BEYOND_NEWEST.value: _("Keep only the newest"),
    Subject.FINDING.value: _("Act on a rule"),
    Subject.OLD_QUARANTINE.value: _("Purge the quarantine"),
    Subject.OLD_HISTORY.value: _("Purge the history"),
    Subject.IDLE_CONVERSATIONS.value: _("Delete idle conversations"),
    Subject.OLD_CHECKPOINTS.value: _("Prune conversations"),
}
_SENTENCES = {
    Subject.NO_EXPIRY: _("Memories with no expiry get one of %(days)s."),
    Subject.UNCONFIRMED: _("Facts that are unconfirmed for %(days)s: %(act)s."),
    Subject.BEYOND_NEWEST: _("Facts beyond each person's newest %(keep)s: %(act)s."),
    Subject.FINDING: _("Whatever the rule “%(rule)s” finds: %(act)s."),
    Subject.OLD_QUARANTINE: _("What has been in quarantine for %(days)s is deleted for good."),
    Subject.OLD_HISTORY: _("Changes leave our history after %(days)s."),
    Subject.IDLE_CONVERSATIONS: _("Conversations that have been idle for %(days)s are deleted."),
    Subject.OLD_CHECKPOINTS: _("Conversations that have been idle for %(days)s keep only their latest checkpoint."),
}


def rule_name(rule: str) -> str:
    return str(RULES.get(rule, rule))


def act_name(act: str) -> str:
    return str((ACTS | {Act.PURGE: _("Purge"), Act.DELETE_CONVERSATION: _("Delete"), Act.PRUNE: _("Prune")})[act])


def consequence(act: str) -> str:
    return str(CONSEQUENCES[act])


def in_words(policy: Policy) -> str:
    days = ngettext("%(count)d day", "%(count)d days", policy.days or 0) % {"count": policy.days or 0}
    act = act_name(policy.act).lower() + (f" ({days})" if policy.rule and policy.days else "")
    said = _SENTENCES[policy.applies_to] % {
        "days": days,
        "keep": policy.keep,
        "act": act,
        "rule": rule_name(policy.rule or ""),
    }
    scope = [str(KINDS[policy.kind]) if policy.kind else "", policy.layout or ""]
    only = _("Only in: %(scope)s.") % {"scope": ", ".join(filter(None, scope))}
    return f"{said} {only}" if any(scope) else said
