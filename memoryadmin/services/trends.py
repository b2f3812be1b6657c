"""The series that the overview charts."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from memoryadmin.models import Run, RunItem, Sweep, Tally
from memoryadmin.rules.review import REMOVING, Act
from memoryadmin.services.access import Actor, Permission

DAYS = 30


@dataclass(frozen=True)
class Trends:
    # Open findings at each day's last scan. A day without a scan has none.
    findings: list[tuple[date, int]]
    # Memories that sweeps deleted and facts that policies removed.
    swept: list[tuple[date, int]]


def trends(actor: Actor, *, now: datetime) -> Trends:
    actor.require(Permission.READ, honours_limit=True)
    if actor.limit:
        # Scans and sweeps are tallied for the whole store.
        nothing = [(now.date(), 0)]
        return Trends(nothing, nothing)
    days = [now.date() - timedelta(days=back) for back in reversed(range(DAYS))]
    since = datetime.combine(days[0], datetime.min.time(), UTC)
    tallies = dict(Tally.objects.filter(day__gte=days[0]).values_list("day", "findings"))
    swept: Counter[date] = Counter()
    for at, deleted in Sweep.objects.filter(started_at__gte=since).values_list("started_at", "deleted"):
        swept[at.date()] += deleted
    removals = Run.objects.filter(origin=Run.Origin.POLICY, act__in=REMOVING - {Act.EXPIRE}, started_at__gte=since)
    for at, counts in removals.values_list("started_at", "counts"):
        swept[at.date()] += counts.get(RunItem.Outcome.DONE, 0)
    return Trends(
        [(day, tallies.get(day, 0)) for day in days],
        [(day, swept[day]) for day in days],
    )
