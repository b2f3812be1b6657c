"""Reading the review queue. A finding shows only while its facts are still in the store, unchanged."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import Count, F, Func, IntegerField, Q, QuerySet, Value, Window
from django.db.models.lookups import Exact
from django.utils import timezone

from memoryadmin.models import Action, Finding, Person, Quarantined
from memoryadmin.models.base import hashed
from memoryadmin.models.totals import OldFacts
from memoryadmin.rules import facts, highlights, texts
from memoryadmin.rules.detectors import reasons
from memoryadmin.rules.detectors.hits import Place
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.highlights import Piece
from memoryadmin.rules.review import Act, Rule, acts_for
from memoryadmin.services import (
    alerts,
    audit,
    census,
    edit,
    findings,
    limits,
    paging,
    people,
    redact,
    revise,
    standings,
    totals,
)
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, attach
from memoryadmin.services.totals import Facet

OPEN, AGE, LATER, DISMISSED = TABS = ("open", "age", "later", "dismissed")
NOBODY = "-"
EXPORT_BATCH = 500
MAX_QUOTES = 3
SORTED_QUICKLY = 5000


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


@dataclass(frozen=True)
class Side:
    """One fact of a finding."""

    examined: Examined
    # None for a whole memory that is more than one fact.
    fact: Fact | None
    place: Place

    @property
    def ref(self) -> revise.Ref:
        return revise.ref_to(self.examined, self.fact)

    @property
    def shown(self) -> Fact:
        return self.fact or edit.whole(self.examined)

    @property
    def quotes(self) -> list[tuple[str, list[Piece]]]:
        """Each text that the finding points into, under its field's name. The fact's own text has no name."""
        held, masker = redact.numbered(self.examined, self.fact), self.examined.masker
        own = self.examined.unmasked.at(self.fact.path) if self.fact else None
        quoted = []
        for number in list(dict.fromkeys(spot[0] for spot in self.place.spots))[:MAX_QUOTES]:
            text = held[number]
            marked = [(start, end) for of, start, end in self.place.spots if of == number]
            names = tuple(step for step in facts.short_name(text.path) if isinstance(step, str))
            name = "key" if number == texts.KEY else "" if own and own.text == text.text else facts.label(names) or "—"
            quoted.append((masker.label(name), highlights.pieces(text.text, marked, masker.spans(text.text))))
        return quoted


@dataclass(frozen=True)
class Entry:
    finding: Finding
    sides: list[Side]
    person: Person | None

    @property
    def explanation(self) -> str:
        return reasons.explain(self.finding.rule, self.finding.reason)

    @property
    def by_age(self) -> list[tuple[int, Side]]:
        """The sides with their numbers, the earlier first."""
        moments = [standings.row(side.examined).learnt(side.shown) for side in self.sides]
        places = [
            (moment.timestamp() if moment else 0, str(side.place.path[:-1]), side.place.twin)
            for moment, side in zip(moments, self.sides, strict=True)
        ]
        return sorted(enumerate(self.sides), key=lambda numbered: places[numbered[0]])

    @property
    def acts(self) -> list[Act]:
        """Those that suit it. What is said of one fact cannot be said of a whole list."""
        own = self.sides[0]
        unfit = set() if own.fact else {Act.CONFIRM, Act.PIN, Act.ASK}
        return [act for act in acts_for(self.finding.rule) if act not in unfit]


@dataclass(frozen=True)
class Ageing:
    """The facts of one person, or those of nobody, that are merely old."""

    person: str
    listed: Person | None
    facts: int


@dataclass(frozen=True)
class AgeingPage(paging.Page[Ageing]):
    # On all the pages.
    facts: int = 0


class _SumOfCounts(Func):
    """Django refuses one aggregate inside another, though a window allows it."""

    template = "sum(count(*))"
    window_compatible = True
    output_field = IntegerField()


def matching(filters: Filters, now: datetime) -> QuerySet[Finding]:
    conditions = [
        # The severity adds nothing, but leads the index.
        (filters.rule, Q(rule=filters.rule, severity__in=[findings.SEVERITIES.get(filters.rule, 0), 0])),  # type: ignore[call-overload]
        (filters.kind, Q(kind=filters.kind)),
        (filters.assignee, Q(assignee="" if filters.assignee == NOBODY else filters.assignee)),
        (filters.person, Q(person="" if filters.person == NOBODY else filters.person)),
        (filters.source, Q(Exact(hashed(F("source")), hashed(Value(filters.source))), source=filters.source)),
        (filters.namespace, Q(prefix=filters.namespace) | Q(prefix__startswith=filters.namespace + ".")),
        (filters.up_to, Q(id__lte=filters.up_to)),
    ]
    found = limits.findings().filter(*(condition for given, condition in conditions if given))
    if filters.ids:
        return found.filter(id__any=filters.ids)
    return found.filter(_tabs(now).get(filters.tab) or _is_open(now))


def queue(
    actor: Actor,
    filters: Filters,
    *,
    cursor: str = "",
    size: int = paging.PAGE_SIZE,
    now: datetime,
    total: int | None = None,
) -> paging.Page[Entry]:
    """`total` is its length, if the caller has counted it."""
    actor.require(Permission.READ, honours_limit=True)
    if total is None and (kept := _kept_counts(filters, now)) is not None:
        total = sum(kept.values())
    if total == 0:
        return paging.Page([])
    rows = matching(filters, now)
    if filters.person and total and total <= SORTED_QUICKLY:
        # The planner knows nothing of people, and would walk the whole queue for their first page.
        rows = Finding.objects.filter(id__any=ArraySubquery(rows.values("id")))
    page = paging.highest_first(rows, "severity", cursor=cursor, size=size, counted=not total)
    if total:
        page = replace(page, total=min(total, paging.MAX_COUNTED), capped=total > paging.MAX_COUNTED)
    if filters.person not in ("", NOBODY) and page.items:
        audit.record(actor, Action.VIEWED, person=filters.person)
    return page.of(entries(attach(), page.items))


def ageing(actor: Actor, filters: Filters, *, cursor: str = "", now: datetime) -> AgeingPage:
    """Those with the most first."""
    actor.require(Permission.READ, honours_limit=True)
    is_plain = filters in (Filters(AGE, kind=filters.kind), Filters(AGE, Rule.STALE, filters.kind))
    if is_plain and (kept := _kept_counts(filters, now)) is not None:
        most = OldFacts.by_kind.filter(kind=filters.kind).order_by("-number", "person").values_list("person", "number")
        page, total = paging.numbered(most, cursor, at_most=paging.MAX_COUNTED), sum(kept.values())
        resting = dict(_snoozed(now, filters.kind).filter(severity=0).values_list("person").annotate(Count("id")))
        page = page.of([(one, left) for one, number in page.items if (left := number - resting.get(one, 0))])
    else:
        groups = matching(filters, now).values_list("person").annotate(number=Count("*")).order_by("-number", "person")
        with_totals = groups.annotate(groups=Window(Count("*")), facts=Window(_SumOfCounts()))
        counted = paging.numbered(with_totals, cursor, total=0)
        first = counted.items[:1] or (with_totals[:1] if cursor else ())
        listed, total = first[0][2:] if first else (0, 0)
        page = paging.Page([row[:2] for row in counted.items], counted.next_cursor, listed)
    named = people.named(person for person, _number in page.items)
    items = [Ageing(person, named.get(person), number) for person, number in page.items]
    return AgeingPage(items, page.next_cursor, page.total, page.capped, facts=total)


def counts(actor: Actor, *, now: datetime) -> dict[str, int]:
    """By tab, and of the quarantine and the alerts."""
    actor.require(Permission.READ, honours_limit=True)
    if actor.limit:
        tabs = census.count_each(limits.findings(), _tabs(now))
    else:
        tabs = {tab: counted.total() for tab, counted in _by_tab_and_rule(now).items()}
    return tabs | {
        "quarantine": limits.inside(Quarantined.objects.all()).count(),
        "alerts": alerts.open_alerts().count(),
    }


def by_rule(actor: Actor, filters: Filters, *, now: datetime) -> dict[Rule, int]:
    actor.require(Permission.READ, honours_limit=True)
    if (found := _kept_counts(filters, now)) is None:
        found = dict(matching(filters, now).values_list("rule").annotate(number=Count("*")))
    return {rule: found[rule] for rule in Rule if rule in found}


def newest_id() -> int:
    return limits.findings().order_by("-id").values_list("id", flat=True).first() or 0


def entry(actor: Actor, finding: Finding) -> Entry:
    actor.require(Permission.READ, honours_limit=True)
    attachment = attach()
    if not (found := entries(attachment, [finding])):
        raise revise.Conflict(attachment.read_one(findings.places_of(finding)[0].address))
    return found[0]


def every_open(actor: Actor, *, rule: str = "", person: str = "") -> Iterator[Entry]:
    """Age alone included, and last."""
    actor.require(Permission.READ, honours_limit=True)
    attachment, rows = attach(), matching(Filters("", rule, person=person), timezone.now())
    cursor = ""
    while True:
        page = paging.highest_first(rows, "severity", cursor=cursor, size=EXPORT_BATCH, counted=False)
        yield from entries(attachment, page.items)
        if not (cursor := page.next_cursor):
            return


def entries(attachment: Attachment, listed: Sequence[Finding]) -> list[Entry]:
    places = {finding.pk: findings.places_of(finding) for finding in listed}
    live = {one.address: one for one in attachment.read({place.address for of in places.values() for place in of})}
    named = people.named(finding.person for finding in listed)
    shown = []
    for finding in listed:
        paths = [findings.locate(finding, place, live.get(place.address)) for place in places[finding.pk]]
        sides = [
            Side(live[place.address], live[place.address].reading.at(path), place._replace(path=path))
            for place, path in zip(places[finding.pk], paths, strict=True)
            if path is not None
        ]
        if len(sides) == len(paths):
            shown.append(Entry(finding, sides, named.get(finding.person)))
    return shown


def _is_open(now: datetime) -> Q:
    return Q(state=Finding.State.OPEN) & (Q(snoozed_until=None) | Q(snoozed_until__lte=now))


def _tabs(now: datetime) -> dict[str, Q]:
    return {
        OPEN: _is_open(now) & Q(severity__gt=0),
        AGE: _is_open(now) & Q(severity=0),
        LATER: Q(state=Finding.State.ASKED) | Q(state=Finding.State.OPEN, snoozed_until__gt=now),
        DISMISSED: Q(state=Finding.State.DISMISSED),
    }


def _kept_counts(filters: Filters, now: datetime) -> dict[str, int] | None:
    """By rule, from the totals. None if more than a tab, a rule, a kind and the unassigned are asked for."""
    plain = Filters(filters.tab, filters.rule, filters.kind)
    if limits.current() or filters.tab not in TABS or filters not in (plain, replace(plain, assignee=NOBODY)):
        return None
    counted = _by_tab_and_rule(now, filters.kind)[filters.tab]
    if filters.assignee:
        counted -= Counter(dict(matching(plain, now).exclude(assignee="").values_list("rule").annotate(Count("id"))))
    return {rule: number for rule, number in counted.items() if filters.rule in ("", rule)}


def _by_tab_and_rule(now: datetime, kind: str = "") -> dict[str, Counter[str]]:
    facets = {OPEN: Facet.OPEN, AGE: Facet.AGE, LATER: Facet.ASKED, DISMISSED: Facet.DISMISSED}
    kept = totals.of_findings(kind) if kind else totals.of(*facets.values())
    counted = {tab: Counter(kept.get(facet)) for tab, facet in facets.items()}
    for rule, severity, number in _snoozed(now, kind).values_list("rule", "severity").annotate(number=Count("*")):
        counted[OPEN if severity else AGE][rule] -= number
        counted[LATER][rule] += number
    return {tab: +numbers for tab, numbers in counted.items()}


def _snoozed(now: datetime, kind: str) -> QuerySet[Finding]:
    snoozed = Finding.objects.filter(state=Finding.State.OPEN, snoozed_until__gt=now)
    return snoozed.filter(kind=kind) if kind else snoozed
