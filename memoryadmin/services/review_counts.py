"""How many findings wait: from the totals that the database keeps, by counting, or from a sample."""

from collections import Counter
from dataclasses import replace
from datetime import datetime

from django.db.models import BooleanField, Count, QuerySet
from django.db.models.expressions import RawSQL

from memoryadmin.models import Finding, Quarantined
from memoryadmin.rules.review import Rule
from memoryadmin.services import alerts, census, findings, limits, totals
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.review_filters import (
    AGE,
    DISMISSED,
    LATER,
    NOBODY,
    OPEN,
    TABS,
    Filters,
    is_broad,
    matching,
    tabs,
)
from memoryadmin.services.totals import Facet

# A tab with up to so many findings in the whole store is counted under any filter.
COUNTED_UP_TO = 20_000
SAMPLED_OF_A_RULE = 500
# One in every `step` of each severity, picked in the queue's index so that the others' rows are not read.
IN_SAMPLE = """memoryadmin_finding.id = ANY(ARRAY(
    SELECT found.id FROM unnest(%s::smallint[], %s::int[]) wanted(severity, step), LATERAL (
        SELECT id FROM memoryadmin_finding
        WHERE severity = wanted.severity AND hashint8(id) %% step = 0 OFFSET 0) found))
"""


def counts(actor: Actor, *, now: datetime) -> dict[str, int]:
    """By tab, and of the quarantine and the alerts."""
    actor.require(Permission.READ, honours_limit=True)
    if actor.limit:
        by_tab = census.count_each(limits.findings(), tabs(now))
    else:
        by_tab = {tab: counted.total() for tab, counted in _by_tab_and_rule(now).items()}
    return by_tab | {
        "quarantine": limits.inside(Quarantined.objects.all()).count(),
        "alerts": alerts.open_alerts().count(),
    }


def by_rule(actor: Actor, filters: Filters, *, now: datetime, estimating: bool = False) -> dict[Rule, int]:
    """With `estimating`, a rule that many findings of a long queue pass may be an `Estimate`. No rule is left out."""
    actor.require(Permission.READ, honours_limit=True)
    if (found := kept(filters, now)) is None:
        is_sampled = estimating and filters.tab == OPEN and not filters.rule and is_long(filters, now)
        found = _sampled(filters, now) if is_sampled else _counted(matching(filters, now))
    return {rule: found[rule] for rule in Rule if rule in found}


def kept(filters: Filters, now: datetime) -> dict[str, int] | None:
    """By rule, from the totals. None if more than a tab, a rule, a kind and the unassigned are asked for."""
    plain = Filters(filters.tab, filters.rule, filters.kind)
    if limits.current() or filters.tab not in TABS or filters not in (plain, replace(plain, assignee=NOBODY)):
        return None
    counted = _by_tab_and_rule(now, filters.kind)[filters.tab]
    if filters.assignee:
        counted -= Counter(dict(matching(plain, now).exclude(assignee="").values_list("rule").annotate(Count("id"))))
    return {rule: number for rule, number in counted.items() if filters.rule in ("", rule)}


def is_long(filters: Filters, now: datetime) -> bool:
    """Whether counting all that match would read too many for a page."""
    return _by_tab_and_rule(now, filters.kind)[filters.tab].total() > COUNTED_UP_TO and is_broad(filters)


def snoozed(now: datetime, kind: str) -> QuerySet[Finding]:
    resting = Finding.objects.filter(state=Finding.State.OPEN, snoozed_until__gt=now)
    return resting.filter(kind=kind) if kind else resting


def _by_tab_and_rule(now: datetime, kind: str = "") -> dict[str, Counter[str]]:
    facets = {OPEN: Facet.OPEN, AGE: Facet.AGE, LATER: Facet.ASKED, DISMISSED: Facet.DISMISSED}
    kept = totals.of_findings(kind) if kind else totals.of(*facets.values())
    counted = {tab: Counter(kept.get(facet)) for tab, facet in facets.items()}
    for rule, severity, number in snoozed(now, kind).values_list("rule", "severity").annotate(number=Count("*")):
        counted[OPEN if severity else AGE][rule] -= number
        counted[LATER][rule] += number
    return {tab: +numbers for tab, numbers in counted.items()}


def _counted(rows: QuerySet[Finding]) -> dict[str, int]:
    return dict(rows.values_list("rule").annotate(number=Count("*")))


def _sampled(filters: Filters, now: datetime) -> dict[str, int]:
    """Of the open tab, where each rule has its own severity. A rule of which the sample holds few is counted."""
    everywhere = _by_tab_and_rule(now, filters.kind)[OPEN]
    steps = {rule: max(number // SAMPLED_OF_A_RULE, 1) for rule, number in everywhere.items()}
    severities = {rule: findings.SEVERITIES[Rule(rule)] for rule in steps}
    rows = matching(filters, now)
    seen = _counted(rows.filter(RawSQL(IN_SAMPLE, [[*severities.values()], [*steps.values()]], BooleanField())))
    unsure = [rule for rule, step in steps.items() if step > 1 and seen.get(rule, 0) < census.TELLING]
    found = {rule: census.scaled(number, steps.get(rule, 1)) for rule, number in seen.items() if rule not in unsure}
    return found | _counted(rows.filter(severity__in=[severities[rule] for rule in unsure]))
