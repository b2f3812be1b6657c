"""What can be done about a finding, with the key that does it."""

from dataclasses import dataclass
from html import escape
from typing import Any

from django.urls import reverse
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from memoryadmin.rules.review import Act, Rule, acts_for
from memoryadmin.services import review
from memoryadmin.services.access import Actor, Permission
from memoryadmin.web import links, review_words

CORRECT, REVEAL, ASSIGN, SNOOZE, DISMISS, REOPEN = "correct", "reveal", "assign", "snooze", "dismiss", "reopen"
# Each with its label, its key, and the route that takes the fact.
ACTIONS: dict[str, tuple[Any, str, str]] = {
    Act.CONFIRM: (review_words.ACTS[Act.CONFIRM], "c", "memory_confirm"),
    CORRECT: (_("Correct"), "e", "memory_edit"),
    Act.MERGE: (review_words.ACTS[Act.MERGE], "m", ""),
    Act.SUPERSEDE: (review_words.ACTS[Act.SUPERSEDE], "u", ""),
    Act.REDACT: (review_words.ACTS[Act.REDACT], "r", "memory_redact"),
    REVEAL: (_("Reveal"), "v", "memory_reveal"),
    Act.EXPIRE: (review_words.ACTS[Act.EXPIRE], "t", "memory_expire"),
    Act.ASK: (review_words.ACTS[Act.ASK], "a", "memory_ask"),
    Act.PIN: (review_words.ACTS[Act.PIN], "p", "memory_pin"),
    Act.QUARANTINE: (review_words.ACTS[Act.QUARANTINE], "q", "memory_quarantine"),
    Act.DELETE: (review_words.ACTS[Act.DELETE], "l", "memory_delete"),
    ASSIGN: (_("Assign"), "i", ""),
    SNOOZE: (_("Snooze"), "s", ""),
    DISMISS: (_("Dismiss"), "d", ""),
    REOPEN: (_("Put back in the queue"), "b", ""),
}
# These need no dialog, because nothing is lost by them.
AT_ONCE = (Act.CONFIRM, Act.PIN, DISMISS, REOPEN)
LIKELIEST: dict[str, tuple[str, ...]] = {
    Rule.SECRET: (Act.REDACT, REVEAL),
    Rule.INSTRUCTION: (Act.QUARANTINE, CORRECT),
    Rule.FOREIGN_PERSON: (Act.REDACT, Act.QUARANTINE),
    Rule.CONTRADICTION: (Act.SUPERSEDE, Act.ASK),
    Rule.STALE: (Act.CONFIRM, CORRECT, Act.ASK),
    Rule.SCHEMA: (CORRECT, Act.QUARANTINE),
    Rule.TRANSIENT: (Act.EXPIRE, Act.DELETE),
    Rule.DUPLICATE: (Act.MERGE,),
    Rule.LOW_CONFIDENCE: (Act.CONFIRM, Act.ASK),
    Rule.OVERSIZE: (),
}


@dataclass(frozen=True)
class Button:
    label: Any
    key: str
    href: str
    at_once: bool
    # In sight, rather than in the menu.
    shown: bool

    def html(self) -> SafeString:
        """Not a template, which would take half the time of a page that has 150 of these."""
        href, style = escape(self.href), "button small" if self.shown else ""
        tag, leads = (
            ("button", f'form="act" formaction="{href}" hx-post="{href}"')
            if self.at_once
            else ("a", f'href="{href}" hx-get="{href}"')
        )
        return SafeString(
            f'<{tag} class="{style}" {leads} hx-target="#dialog" data-key="{self.key}" aria-keyshortcuts="{self.key}">'
            f'{escape(str(self.label))}<kbd aria-hidden="true">{self.key}</kbd></{tag}>\n'
        )


def of(entry: review.Entry, actor: Actor, tab: str) -> list[Button]:
    if not actor.can(Permission.EDIT):
        return []
    rule, waiting = entry.finding.rule, tab in (review.OPEN, review.AGE)
    offered = {*entry.acts, *([CORRECT] if entry.acts else []), ASSIGN, SNOOZE, DISMISS if waiting else REOPEN}
    if rule == Rule.SECRET and actor.can(Permission.REVEAL):
        offered.add(REVEAL)
    likeliest = [*LIKELIEST[rule], DISMISS] if waiting else [REOPEN]
    names = dict.fromkeys(name for name in (*likeliest, *ACTIONS) if name in offered)
    return [
        Button(_label(entry, name), ACTIONS[name][1], _href(entry, name), name in AT_ONCE, name in likeliest)
        for name in names
    ]


def in_bulk(rule: str) -> dict[str, Any]:
    """Across rules, only what suits them all."""
    suited = acts_for(rule) if rule else [Act.PIN, Act.EXPIRE, Act.QUARANTINE, Act.DELETE]
    return {act.value: review_words.ACTS[act] for act in suited}


def _label(entry: review.Entry, name: str) -> Any:
    """Beside two facts, an action on one says which."""
    label, _key, route = ACTIONS[name]
    if len(entry.sides) == 1 or not route or name == Act.ASK:
        return label
    return (_("%(action)s: the later") if entry.by_age[0][0] else _("%(action)s: the earlier")) % {"action": label}


def _href(entry: review.Entry, name: str) -> str:
    finding, own = entry.finding, entry.sides[0]
    if name in (Act.MERGE, Act.SUPERSEDE):
        return f"{reverse('review_pair', args=[finding.pk])}?do={name}"
    if not (route := ACTIONS[name][2]):
        return links.url("review_decide", do=name, finding=finding.pk)
    if name == CORRECT and own.fact is None:
        route = "memory_profile" if own.examined.reading.document is not None else "memory_json"
    return f"{links.fact(route, own.ref)}&finding={finding.pk}"
