"""The facts that are merely old, by person."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.db.models import Count, Func, IntegerField, QuerySet, Window

from memoryadmin.models import Finding, Person, samples
from memoryadmin.models.base import unindexed
from memoryadmin.models.totals import OldFacts
from memoryadmin.rules.review import Rule
from memoryadmin.services import census, limits, paging, people, review_counts, totals
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.review_filters import AGE, Filters, condition, matching
from memoryadmin.store import database

SAMPLED = 1000
# How many people the first and the second try count for each one up to the end of the page, and how many at most.
TRIED, MAX_TRIED = (5, 25), 5000
# A try is not made if its people have more than this share of what counting everybody would read.
WORTH_TRYING = 0.5

# A person, and their number of old facts.
Groups = paging.Page[tuple[str, int]]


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


def ageing(actor: Actor, filters: Filters, *, cursor: str = "", now: datetime, estimating: bool = False) -> AgeingPage:
    """Those with the most first. With `estimating` the totals may be estimates, but no person's number is."""
    actor.require(Permission.READ, honours_limit=True)
    page, facts = (
        _kept(filters, cursor, now)
        or (estimating and _from_the_largest(filters, cursor, now))
        or _counted(matching(filters, now), cursor)
    )
    named = people.named(person for person, _number in page.items)
    items = [Ageing(person, named.get(person), number) for person, number in page.items]
    return AgeingPage(items, page.next_cursor, page.total, page.capped, facts=facts)


def _kept(filters: Filters, cursor: str, now: datetime) -> tuple[Groups, int] | None:
    is_plain = filters in (Filters(AGE, kind=filters.kind), Filters(AGE, Rule.STALE, filters.kind))
    if not is_plain or (kept := review_counts.kept(filters, now)) is None:
        return None
    page = paging.numbered(_largest(filters).values_list("person", "number"), cursor, at_most=paging.MAX_COUNTED)
    snoozed = review_counts.snoozed(now, filters.kind).filter(severity=0)
    resting = dict(snoozed.values_list("person").annotate(Count("id")))
    left = [(person, number - resting.get(person, 0)) for person, number in page.items]
    return page.of([group for group in left if group[1]]), sum(kept.values())


def _from_the_largest(filters: Filters, cursor: str, now: datetime) -> tuple[Groups, int] | None:
    """No filter gives anybody more than they have in all, so a page is found among those who have the most."""
    if filters.tab != AGE or not review_counts.is_long(filters, now):
        return None
    sample, weight = samples.drawn(matching(filters, now), SAMPLED)
    if (seen := sample.count()) < census.TELLING:
        return None
    # Only the index of people is of help here.
    rows = limits.findings().filter(unindexed(condition(filters, now)))
    # No index finds a large limit's, so counting them reads everybody's.
    counting = totals.number(totals.Facet.AGE) if limits.current().has_many_findings else seen * weight
    for times in TRIED:
        tried = min(times * (paging.offset(cursor) + paging.PAGE_SIZE), MAX_TRIED)
        largest = dict(_largest(filters).values_list("person", "number")[:tried])
        if sum(largest.values()) > counting * WORTH_TRYING:
            break
        ahead = _grouped(rows.filter(person__any=largest), above=min(largest.values(), default=0))
        with database.without_table_scans():
            if (page := paging.numbered(ahead, cursor, total=0)).next_cursor:
                listed = max(_people_among(rows, filters), paging.Estimate(int(page.next_cursor) + 1))
                return replace(page, total=listed), census.scaled(seen, weight)
    return None


def _people_among(rows: QuerySet[Finding], filters: Filters) -> int:
    sample, weight = samples.drawn(_largest(filters), SAMPLED)
    theirs = rows.filter(person__any=list(sample.values_list("person", flat=True)))
    return census.scaled(theirs.values("person").distinct().count(), weight)


def _counted(rows: QuerySet[Finding], cursor: str) -> tuple[Groups, int]:
    with_totals = _grouped(rows).annotate(groups=Window(Count("*")), facts=Window(_SumOfCounts()))
    page = paging.numbered(with_totals, cursor, total=0)
    first = page.items[:1] or (with_totals[:1] if cursor else ())
    listed, facts = first[0][2:] if first else (0, 0)
    return paging.Page([row[:2] for row in page.items], page.next_cursor, listed), facts


def _largest(filters: Filters) -> QuerySet[OldFacts]:
    return OldFacts.by_kind.filter(kind=filters.kind).order_by("-number", "person")


def _grouped(rows: QuerySet[Finding], *, above: int = 0) -> QuerySet[Finding, Any]:
    return rows.values_list("person").annotate(number=Count("*")).filter(number__gt=above).order_by("-number", "person")
