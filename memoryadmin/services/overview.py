"""The state of the store at a glance."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from dateutil.relativedelta import relativedelta
from django.db.models import Sum, TextField
from django.db.models.expressions import RawSQL

from memoryadmin.models import Revision, Run
from memoryadmin.models.guard import REASONS, RefusalCount
from memoryadmin.rules.config import Kind
from memoryadmin.rules.guard import Reason
from memoryadmin.rules.ownership import Status
from memoryadmin.services import (
    aftercare,
    capture,
    census,
    limits,
    people,
    request_inbox,
    review,
    runs,
    sources,
    sync,
    totals,
)
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, attach
from memoryadmin.services.totals import Facet
from memoryadmin.store import catalog_joins
from memoryadmin.store.catalog_joins import SOON_DAYS, Expiry

MONTHS = 12
RECENT_DAYS = 30
RECENT_CHANGES = 6


@dataclass(frozen=True)
class Overview:
    people: int
    # By whose they are: owned, shared, unassigned or ambiguous.
    memories: dict[str, int]
    conversations: dict[str, int]
    kinds: list[tuple[Kind, int]]
    # Today's memories, by the month in which they were created.
    growth: list[tuple[date, int]]
    recent: int
    expired: int
    expiring_soon: int
    unsourced: int
    requests: dict[str, int]
    returns: int
    changes: list[Revision]
    synced_at: datetime | None
    findings: dict[str, int]
    runs_waiting: list[Run]
    oversized: int
    capture: capture.Status
    # What the agents' guard stopped lately, by reason in words, the commonest first.
    refusals: list[tuple[str, int]]
    # Memories by the name of their age.
    ages: list[tuple[str, int]]

    @property
    def refusal_count(self) -> int:
        return sum(count for _reason, count in self.refusals)

    @property
    def memory_count(self) -> int:
        return sum(self.memories.values())

    @property
    def conversation_count(self) -> int:
        return sum(self.conversations.values())

    @property
    def needs_attention(self) -> bool:
        unclear = {Status.UNASSIGNED, Status.AMBIGUOUS}.intersection([*self.memories, *self.conversations])
        return bool(
            self.requests["overdue"]
            or self.requests["due"]
            or self.returns
            or self.findings["alerts"]
            or self.oversized
            or self.findings[review.OPEN]
            or self.findings[review.AGE]
            or self.expired
            or self.unsourced
            or unclear
        )


@dataclass(frozen=True)
class _Figures:
    counted: dict[Facet, dict[str, int]]
    created: dict[date, int]
    expired: int
    expiring_soon: int
    unsourced: int
    ages: list[tuple[str, int]]


def overview(actor: Actor, *, now: datetime) -> Overview:
    actor.require(Permission.READ, honours_limit=True)
    attachment = attach()
    synced = sync.state()
    by_staff = limits.revisions().filter(entry__isnull=False)
    figures = _counted_inside(attachment, now) if actor.limit else _kept(attachment, now)
    counted, created = figures.counted, figures.created
    by_kind = counted[Facet.KIND]
    by_month: Counter[date] = Counter()
    for day, number in created.items():
        by_month[day.replace(day=1)] += number
    months = [now.date() + relativedelta(day=1, months=-back) for back in reversed(range(MONTHS))]
    return Overview(
        people=counted[Facet.PEOPLE].get("", 0),
        memories=counted[Facet.STATUS],
        conversations=counted[Facet.CONVERSATIONS],
        kinds=[(kind, by_kind[kind]) for kind in Kind if kind in by_kind],
        growth=[(month, by_month.get(month, 0)) for month in months],
        recent=sum(number for day, number in created.items() if (now.date() - day).days < RECENT_DAYS),
        expired=figures.expired,
        expiring_soon=figures.expiring_soon,
        unsourced=figures.unsourced,
        requests=request_inbox.counts(actor),
        returns=aftercare.returns(actor)[1],
        changes=list(by_staff.order_by("-entry").defer("before", "after", "vectors")[:RECENT_CHANGES]),
        synced_at=max(filter(None, (synced.finished_at, synced.recent_at)), default=None),
        findings=review.counts(actor, now=now),
        runs_waiting=runs.waiting(actor),
        oversized=limits.conversations().filter(size__gt=attachment.config.retention.oversized_bytes).count(),
        capture=capture.status(),
        refusals=[] if actor.limit else _refusals(since=now.date() - timedelta(days=RECENT_DAYS - 1)),
        ages=figures.ages,
    )


def _kept(attachment: Attachment, now: datetime) -> _Figures:
    return _Figures(
        totals.of(Facet.STATUS, Facet.KIND, Facet.CONVERSATIONS, Facet.PEOPLE),
        totals.by_day(Facet.CREATED),
        totals.expiring(attachment, until=now),
        totals.expiring(attachment, since=now, until=now + timedelta(days=SOON_DAYS)),
        totals.from_source(""),
        sources.by_age(now),
    )


def _counted_inside(attachment: Attachment, now: datetime) -> _Figures:
    expiry = catalog_joins.expiry_of(attachment.store, (Expiry.EXPIRED, Expiry.SOON))
    memories = census.of_memories(expiry=RawSQL(expiry, [], TextField()))
    by_expiry = memories.by(lambda entry: [entry.expiry])
    return _Figures(
        {
            Facet.STATUS: memories.by(lambda entry: [entry.status]),
            Facet.KIND: memories.by(lambda entry: [entry.kind]),
            Facet.CONVERSATIONS: {Status.OWNED: census.count_by_person(limits.conversations(), roughly=True)},
            Facet.PEOPLE: {"": census.count_by_person(people.with_memories())},
        },
        memories.by(lambda entry: [entry.created_at.astimezone(UTC).date()]),
        by_expiry.get(Expiry.EXPIRED, 0),
        by_expiry.get(Expiry.SOON, 0),
        memories.by(lambda entry: entry.sources).get("", 0),
        sources.by_age(now, memories),
    )


def _refusals(*, since: date) -> list[tuple[str, int]]:
    recent = RefusalCount.objects.filter(day__gte=since, reason__in=list(REASONS))
    totals = recent.values_list("reason").annotate(total=Sum("count")).order_by("-total", "reason")
    return [(str(REASONS[Reason(reason)]), total) for reason, total in totals]
