"""Reading the counts that the database keeps of the catalog and the findings."""

from datetime import date

from django.db.models import Sum

from memoryadmin.models.totals import Source, Total

Facet = Total.Facet


def by_name(facet: Facet) -> dict[str, int]:
    return of(facet)[facet]


def of(*facets: Facet) -> dict[Facet, dict[str, int]]:
    """Several facets that have no days, in one query."""
    found: dict[Facet, dict[str, int]] = {facet: {} for facet in facets}
    for facet, name, number in Total.objects.filter(facet__in=facets).values_list("facet", "name", "number"):
        found[Facet(facet)][name] = number
    return found


def by_day(facet: Facet) -> dict[date, int]:
    return dict(Total.objects.filter(facet=facet, name="").values_list("day", "number"))


def number(facet: Facet, name: str | None = None) -> int:
    """Under one name, or under all."""
    rows = Total.objects.filter(facet=facet) if name is None else Total.objects.filter(facet=facet, name=name)
    return int(rows.aggregate(sum=Sum("number"))["sum"] or 0)


def memories() -> int:
    return number(Facet.STATUS)


def people() -> int:
    return number(Facet.PEOPLE)


def from_source(name: str) -> int:
    return Source.objects.filter(name=name).values_list("memories", flat=True).first() or 0
