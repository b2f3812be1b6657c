"""Which findings a tab of the review queue and its filters stand for."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import F, Q, QuerySet, Value
from django.db.models.lookups import Exact

from memoryadmin.models import Finding
from memoryadmin.models.base import hashed
from memoryadmin.services import findings, limits, totals

OPEN, AGE, LATER, DISMISSED = TABS = ("open", "age", "later", "dismissed")
NOBODY = "-"


@dataclass(frozen=True)
class Filters:
    tab: str = OPEN
    rule: str = ""
    kind: str = ""
    assignee: str = ""
    person: str = ""
    source: str = ""
    namespace: str = ""
    # Those that were ticked, if any were.
    ids: Sequence[int] = ()
    # Findings that appeared after somebody looked are not among those that they chose.
    up_to: int = 0
    above: int = 0


def matching(filters: Filters, now: datetime) -> QuerySet[Finding]:
    return limits.findings().filter(condition(filters, now))


def condition(filters: Filters, now: datetime) -> Q:
    """Without the limit in force."""
    conditions = [
        # The severity adds nothing, but leads the index.
        (filters.rule, Q(rule=filters.rule, severity__in=findings.severities_of(filters.rule))),
        (filters.kind, Q(kind=filters.kind)),
        (filters.assignee, Q(assignee="" if filters.assignee == NOBODY else filters.assignee)),
        (filters.person, Q(person="" if filters.person == NOBODY else filters.person)),
        (filters.source, Q(Exact(hashed(F("source")), hashed(Value(filters.source))), source=filters.source)),
        (filters.namespace, Q(prefix=filters.namespace) | Q(prefix__startswith=filters.namespace + ".")),
        (filters.up_to, Q(id__lte=filters.up_to)),
        (filters.above, Q(id__gt=filters.above)),
    ]
    among = Q(id__any=filters.ids) if filters.ids else tabs(now).get(filters.tab) or _is_open(now)
    return Q(*(one for given, one in conditions if given), among)


def is_broad(filters: Filters) -> bool:
    """Whether each of them, and the limit in force, leaves much of the store. It only picks plans."""
    if filters.ids or filters.person or filters.assignee not in ("", NOBODY):
        return False
    if filters.source and totals.from_source(filters.source) < limits.LARGE_SHARE * totals.memories():
        return False
    within = (limits.current(), limits.Limit.of(filter(None, [filters.namespace])))
    return all(one.has_many_findings for one in within if one)


def tabs(now: datetime) -> dict[str, Q]:
    return {
        OPEN: _is_open(now) & Q(severity__gt=0),
        AGE: _is_open(now) & Q(severity=0),
        LATER: Q(state=Finding.State.ASKED) | Q(state=Finding.State.OPEN, snoozed_until__gt=now),
        DISMISSED: Q(state=Finding.State.DISMISSED),
    }


def _is_open(now: datetime) -> Q:
    return Q(state=Finding.State.OPEN) & (Q(snoozed_until=None) | Q(snoozed_until__lte=now))
