"""Which facts a run is about. The catalog narrows the search, and the live rows decide."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import groupby
from typing import Any

from django.db.models import BooleanField, Func, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from memoryadmin.models import Action, CatalogEntry, Person, Quarantined, Revision, RunItem
from memoryadmin.models.base import among
from memoryadmin.rules import values
from memoryadmin.rules.detectors import one_person
from memoryadmin.rules.detectors.hits import Place, Row
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.ownership import Status
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.review import Act, Policy, Subject, acts_for
from memoryadmin.rules.sections import Kind
from memoryadmin.services import keys, review, run_conversations, snapshots, standings, totals
from memoryadmin.services.access import POLICY
from memoryadmin.services.attachment import Attachment, Examined, attribution

BATCH = 500
OWNERS_AT_ONCE = 100

Batches = Iterator[list[RunItem]]


@dataclass(frozen=True)
class Retraction:
    source: str = ""
    channel: str = ""
    since: date | None = None
    until: date | None = None


def of_findings(
    attachment: Attachment,
    filters: review.Filters,
    act: Act,
    now: datetime,
    in_scope: Callable[[Examined], bool] = lambda examined: True,
) -> Batches:
    """Those that the act does not suit are listed as left."""
    for batch in _by_id(review.matching(filters, now)):
        items = []
        for entry in review.entries(attachment, batch):
            own = entry.sides[0]
            if in_scope(own.examined):
                suits = act in entry.acts
                # Two findings on one fact need one deletion, but each has its own words to redact.
                apart = [entry.finding.pk] if act is Act.REDACT or not suits else []
                items.append(item := _item(own.examined, own.place, entry.finding.pk, *apart))
                item.outcome = RunItem.Outcome.PENDING if suits else RunItem.Outcome.REFUSED
        yield items


def of_retraction(attachment: Attachment, wanted: Retraction) -> Batches:
    entries = CatalogEntry.objects.all()
    if wanted.source:
        entries = _narrowed(entries, Q(sources__contains=[wanted.source]), totals.from_source(wanted.source))
    if wanted.channel:
        number = totals.number(totals.Facet.CHANNEL, wanted.channel)
        entries = _narrowed(entries, Q(channels__contains=[wanted.channel]), number)

    def chosen(examined: Examined, row: Row) -> list[Fact]:
        return [fact for fact in examined.reading.facts if _came_from(wanted, examined, fact)]

    return _from_catalog(attachment, entries, chosen)


def of_policy(attachment: Attachment, policy: Policy, now: datetime) -> Batches:
    cutoff = now - timedelta(days=policy.days or 0)
    entries = CatalogEntry.objects.filter(Q(kind=policy.kind) if policy.kind else Q())

    def in_scope(examined: Examined) -> bool:
        return _covers(policy, examined)

    def unconfirmed(examined: Examined, row: Row) -> list[Fact]:
        facts = row.reading.facts if in_scope(examined) else ()
        return [fact for fact in facts if (row.last_known(fact) or now) < cutoff]

    def without_expiry(examined: Examined, row: Row) -> list[Fact]:
        return list(row.reading.facts) if in_scope(examined) and not row.expires else []

    match policy.applies_to:
        case Subject.FINDING:
            assert policy.act in acts_for(policy.rule or "")
            return of_findings(attachment, review.Filters(review.OPEN, policy.rule or ""), policy.act, now, in_scope)
        case Subject.UNCONFIRMED:
            return _from_catalog(attachment, entries, unconfirmed)
        case Subject.NO_EXPIRY:
            return _from_catalog(attachment, entries, without_expiry, only_whole=True)
        case Subject.BEYOND_NEWEST:
            return _beyond_newest(attachment, entries, policy)
        case Subject.IDLE_CONVERSATIONS | Subject.OLD_CHECKPOINTS:
            return run_conversations.targets(attachment, policy, now)
        case Subject.OLD_QUARANTINE:
            return _ours(attachment, Quarantined.objects.filter(at__lt=cutoff), policy)
        case Subject.OLD_HISTORY:
            return _ours(
                attachment,
                Revision.objects.filter(at__lt=cutoff).exclude(expiry_to_come(), before__isnull=True),
                policy,
            )


def expiry_to_come() -> Q:
    """A pin has to know that a policy gave this expiry, so a purge empties its revision and does not delete it."""
    return Q(action=Action.EXPIRY_CHANGED, account=POLICY.name, expires_at__isnull=False, expires_at__gt=Now())


def _covers(policy: Policy, examined: Examined) -> bool:
    """By age or number, a policy takes only what is plainly one person's, and shared rows that it names."""
    owner = examined.owner
    if policy.kind not in (None, examined.kind) or policy.layout not in (None, owner.layout and owner.layout.namespace):
        return False
    by_content = policy.applies_to in (Subject.FINDING, Subject.OLD_QUARANTINE, Subject.OLD_HISTORY)
    named = bool(policy.kind or policy.layout)
    return by_content or owner.status is Status.OWNED or (owner.status is Status.SHARED and named)


def _came_from(wanted: Retraction, examined: Examined, fact: Fact) -> bool:
    """A fact with no date of its own, in a list or a profile, was written at some time in its row's life."""
    origin, memory = fact.provenance, examined.memory
    if wanted.source not in ("", origin.source) or wanted.channel not in ("", origin.channel):
        return False
    moments = [origin.dated] if origin.dated else [memory.updated_at, *([memory.created_at] if fact.path else [])]
    days = [moment and moment.astimezone(UTC).date() for moment in moments]
    return not (wanted.since or wanted.until) or all(
        day and (wanted.since or day) <= day <= (wanted.until or day) for day in days
    )


def _narrowed(entries: QuerySet[CatalogEntry], condition: Q, passing: int) -> QuerySet[CatalogEntry]:
    """Its index would find all that pass again for every batch. Where they are many, one walk reads less."""
    # The planner has no index for this, and takes half of the rows to pass it.
    walked = Func(condition, template="coalesce(%(expressions)s, false)", output_field=BooleanField())
    return entries.filter(walked if passing * passing > BATCH * totals.memories() else condition)


def _from_catalog(
    attachment: Attachment,
    entries: QuerySet[CatalogEntry],
    choose: Callable[[Examined, Row], list[Fact]],
    *,
    only_whole: bool = False,
) -> Batches:
    for batch in _by_id(entries.only("prefix", "key")):
        found = attachment.read(Address(entry.prefix, entry.key) for entry in batch)
        yield [
            item
            for examined, row in zip(found, standings.rows(found), strict=True)
            for item in _items(examined, row, choose(examined, row), only_whole)
        ]


def _items(examined: Examined, row: Row, chosen: Sequence[Fact], only_whole: bool = False) -> list[RunItem]:
    """When all its facts are chosen the row goes as one, unless it says something besides them."""
    pinned = any(row.standing(fact).pinned for fact in chosen)
    if chosen and len(chosen) == len(row.reading.facts) and (only_whole or not (pinned or row.reading.details)):
        return [_item(examined, row.place(()))]
    return [_item(examined, row.place(fact.path)) for fact in chosen]


def _beyond_newest(attachment: Attachment, entries: QuerySet[CatalogEntry], policy: Policy) -> Batches:
    """For each person, or each shared namespace. A profile's fields are not counted."""
    pending: list[list[Address]] = []
    listed = _by_owner(entries.exclude(kind=Kind.PROFILE))
    for _group, members in groupby(listed, key=lambda row: (row[0], "" if row[0] else row[1])):
        pending.append([Address(prefix, key) for _person, prefix, key in members])
        if sum(map(len, pending)) >= BATCH:
            yield _oldest(attachment, pending, policy)
            pending = []
    yield _oldest(attachment, pending, policy)


def _by_owner(entries: QuerySet[CatalogEntry]) -> Iterator[tuple[str, str, str]]:
    """A few people or namespaces at a time, so that memory never holds the whole catalog."""
    nobodys = entries.filter(person="")
    for column, rows, named in (("prefix", nobodys, nobodys.distinct()), ("person", entries, Person.objects.all())):
        names = named.order_by(column).values_list(column, flat=True)
        batch = list(names[:OWNERS_AT_ONCE])
        while batch:
            theirs = among(rows, **{column: batch}).order_by("person", "prefix")
            yield from theirs.values_list("person", "prefix", "key")
            batch = list(names.filter(**{f"{column}__gt": batch[-1]})[:OWNERS_AT_ONCE])


def _oldest(attachment: Attachment, groups: list[list[Address]], policy: Policy) -> list[RunItem]:
    found = {
        one.address: one for one in attachment.read(at for group in groups for at in group) if _covers(policy, one)
    }
    # One that has expired is no reason to remove another.
    lasting = [one for one in found.values() if not one.memory.expires_at or one.memory.expires_at > timezone.now()]
    rows = {row.address: row for row in standings.rows(lasting)}
    items = []
    for group in groups:
        oldest = one_person.oldest_first(rows[address] for address in group if address in rows)[: -(policy.keep or 1)]
        for address, of_row in groupby(sorted(oldest, key=lambda one: one.row.address), lambda one: one.row.address):
            items += _items(found[address], rows[address], [one.fact for one in of_row])
    return items


def _ours(attachment: Attachment, rows: QuerySet[Any], policy: Policy) -> Batches:
    for batch in _by_id(rows.defer("vectors")):
        items = []
        for row in batch:
            address = Address(row.prefix, row.key)
            kept = row.row if isinstance(row, Quarantined) else row.before or row.after or {"raw": values.dumps({})}
            examined = snapshots.examine(attachment, address, dict.fromkeys(snapshots.DATES) | kept)
            if _covers(policy, examined):
                whose = {"person": row.person, "candidates": row.candidates}
                items.append(RunItem(**whose, **address._asdict(), subject=row.pk, token=str(row.pk)))
        yield items


def _item(examined: Examined, place: Place, subject: int | None = None, *apart: int) -> RunItem:
    return RunItem(
        **attribution(examined.owner),
        **place.address._asdict(),
        path=list(place.path),
        fingerprint=place.fingerprint,
        subject=subject,
        token=keys.token(*place[:4], *apart),
    )


def _by_id(rows: QuerySet[Any]) -> Iterator[list[Any]]:
    last = 0
    while batch := list(rows.filter(id__gt=last).order_by("id")[:BATCH]):
        yield batch
        last = batch[-1].pk
