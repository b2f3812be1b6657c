"""Reading the audit log."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from django.db.models import QuerySet

from memoryadmin.models import Account, Action, AuditEntry, Person, Revision
from memoryadmin.models.tokens import Token
from memoryadmin.services import audit, paging
from memoryadmin.services.access import COMMAND_LINE, POLICY, SYSTEM, Actor, Permission
from memoryadmin.services.attachment import attach

EXPORT_BATCH = 2000


@dataclass(frozen=True)
class Filters:
    action: str = ""
    account: str = ""
    person: str = ""
    since: date | None = None
    until: date | None = None


@dataclass(frozen=True)
class Line:
    entry: AuditEntry
    # Empty once the person is erased.
    person: str
    # Keys and reasons can be memory content, so only those who may read memory get this.
    revision: Revision | None


def page(actor: Actor, filters: Filters, *, cursor: str = "", size: int = paging.PAGE_SIZE) -> paging.Page[Line]:
    actor.require(Permission.READ_LOG)
    found = paging.newest_first(_matching(filters), "at", cursor=cursor, size=size)
    hashes = {entry.person_hash for entry in found.items}
    people = dict(Person.objects.filter(person_hash__in=hashes).values_list("person_hash", "person"))
    revisions = Revision.objects.filter(entry__in=found.items).defer("before", "after", "vectors")
    by_entry = {revision.entry_id: revision for revision in revisions}
    people |= {audit.person_hash(revision.person): revision.person for revision in revisions}
    details = by_entry if actor.can(Permission.READ) else {}
    return found.of([Line(entry, people.get(entry.person_hash, ""), details.get(entry.pk)) for entry in found.items])


def export(actor: Actor, filters: Filters) -> Iterator[Line]:
    """Every matching entry, a batch at a time. The export is itself logged before the first is read."""
    actor.require(Permission.READ_LOG)
    audit.record(actor, Action.LOG_EXPORTED, person=filters.person)

    def lines() -> Iterator[Line]:
        batch = page(actor, filters, size=EXPORT_BATCH)
        yield from batch.items
        while batch.next_cursor:
            batch = page(actor, filters, cursor=batch.next_cursor, size=EXPORT_BATCH)
            yield from batch.items

    return lines()


def account_names(actor: Actor) -> list[str]:
    actor.require(Permission.READ_LOG)
    built_in = (COMMAND_LINE.name, SYSTEM.name, POLICY.name)
    accounts = Account.objects.order_by("username").values_list("username", flat=True)
    return [*accounts, *built_in, *(token.title for token in Token.objects.order_by("id"))]


def _matching(filters: Filters) -> QuerySet[AuditEntry]:
    entries = paging.between(AuditEntry.objects.all(), "at", filters.since, filters.until)
    if filters.action:
        entries = entries.filter(action=filters.action)
    if filters.account:
        entries = entries.filter(account=filters.account)
    if filters.person:
        spellings = {filters.person, attach().rules.label(filters.person)}
        entries = entries.filter(person_hash__in=map(audit.person_hash, spellings))
    return entries
