"""Reading the counts that the database keeps of the catalog and the findings, and those that an index gives."""

from datetime import date, datetime

from memoryadmin.models.totals import Total
from memoryadmin.services import paging
from memoryadmin.services.attachment import Attachment
from memoryadmin.store import database, expiry

Facet = Total.Facet
SUM = "SELECT sum(number) FROM memoryadmin_total WHERE facet = %s"


def by_name(facet: Facet) -> dict[str, int]:
    return of(facet)[facet]


def of(*facets: Facet) -> dict[Facet, dict[str, int]]:
    """Several facets that have no days, in one query."""
    found: dict[Facet, dict[str, int]] = {facet: {} for facet in facets}
    for facet, name, number in Total.objects.filter(facet__in=facets).values_list("facet", "name", "number"):
        found[Facet(facet)][name] = number
    return found


def of_findings(kind: str) -> dict[Facet, dict[str, int]]:
    """The facets of findings, for one kind of memory."""
    found: dict[Facet, dict[str, int]] = {}
    for name, number in by_name(Facet.FINDINGS).items():
        facet, its_kind, rule = name.split(" ")
        if its_kind == kind:
            found.setdefault(Facet(facet), {})[rule] = number
    return found


def by_day(facet: Facet) -> dict[date, int]:
    return dict(Total.objects.filter(facet=facet, name="").values_list("day", "number"))


def number(facet: Facet, name: str | None = None) -> int:
    """Under one name, or under all."""
    total = database.scalar(SUM, [facet]) if name is None else database.scalar(f"{SUM} AND name = %s", [facet, name])
    return int(total or 0)


def memories() -> int:
    return number(Facet.STATUS)


def people() -> int:
    return number(Facet.PEOPLE)


def from_source(name: str) -> int:
    return int(database.scalar("SELECT max(memories) FROM memoryadmin_source WHERE name = %s", [name]) or 0)


def expiring(attachment: Attachment, *, since: datetime | None = None, until: datetime) -> int:
    counted, is_exact = expiry.count_between(attachment.store, since, until, at_most=paging.MAX_COUNTED)
    return counted if is_exact else paging.Estimate.of(counted)
