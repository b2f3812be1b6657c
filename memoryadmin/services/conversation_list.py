"""The store-wide list of conversations, and the counts above it."""

from django.db.models import Q, QuerySet

from memoryadmin.models import Conversation, Person
from memoryadmin.models.base import concerning
from memoryadmin.models.predicates import Predicate
from memoryadmin.rules.ownership import Status
from memoryadmin.services import census, limits, listing, paging, people, totals
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import attach
from memoryadmin.services.totals import Facet
from memoryadmin.store import database

FEW_FOUND = 5000


def conversations(
    actor: Actor,
    *,
    owner: str = "",
    person: str = "",
    size: str = "",
    q: str = "",
    cursor: str = "",
    estimating: bool = False,
    in_all: int | None = None,
) -> paging.Page[tuple[Conversation, Person | None]]:
    """`in_all` is from `conversation_counts`, if the caller has it. Under a limit it is slow to count."""
    actor.require(Permission.READ, honours_limit=True)
    if actor.limit:
        # It admits only those that are one person's.
        if owner not in ("", Status.OWNED) or _is_surely_zero(in_all):
            return paging.Page([])
        owner = ""
    rows = limits.conversations()
    if owner:
        rows = rows.filter(status=owner)
    if person:
        rows = rows.filter(concerning(person))
    are_few = bool(person)
    if q and not person and actor.limit and census.has_many_people():
        rows, are_few = _searched(rows, q)
    elif q:
        rows = rows.filter(thread_id__icontains=q)
    if size:
        rows = rows.filter(size__gt=oversized_above())
        page = paging.highest_first(rows if are_few else limits.gathered(rows), "size", cursor=cursor)
    elif actor.limit:
        total = ((not q and in_all) or census.count_by_person(rows)) if estimating and not are_few else None
        if _is_surely_zero(total):
            return paging.Page([])
        # Only many are estimated, and those are soon met from the newest down.
        as_they_are = are_few or isinstance(total, paging.Estimate)
        page = paging.newest_first(
            rows if as_they_are else limits.gathered(rows), "last_active", cursor=cursor, total=total
        )
    else:
        counted = totals.by_name(Facet.CONVERSATIONS)
        everything = sum(counted.values())
        total = None if person or q else counted.get(owner, 0) if owner else everything
        wanted = listing.Wanted(rows, "last_active", everything, total=total, few=bool(person))
        page = listing.newest_first(wanted, cursor=cursor, estimating=estimating)
    named = people.titled(row.person for row in page.items)
    return page.of([(row, named.get(row.person)) for row in page.items])


def conversation_counts(actor: Actor) -> dict[str, int]:
    actor.require(Permission.READ, honours_limit=True)
    counted = (
        {"owned": census.count_by_person(limits.conversations())}
        if actor.limit
        else totals.by_name(Facet.CONVERSATIONS)
    )
    oversized = limits.conversations().filter(size__gt=oversized_above()).count()
    unclear = {status: counted.get(status, 0) for status in ("unassigned", "ambiguous")}
    return {"all": sum(counted.values()), "oversized": oversized, **unclear}


def oversized_above() -> int:
    return attach().config.retention.oversized_bytes


def _is_surely_zero(count: int | None) -> bool:
    return count == 0 and not isinstance(count, paging.Estimate)


def _searched(rows: QuerySet[Conversation], part: str) -> tuple[QuerySet[Conversation], bool]:
    """By part of an id, and whether they are few. Everybody's ids are read sooner than a large tenant is checked."""
    has_it = Predicate(database.seldom_failing("upper({0}) LIKE upper(%s)"), (f"%{database.like(part)}%",))
    found = list(Conversation.objects.filter(has_it.of("thread_id")).values_list("id", flat=True)[: FEW_FOUND + 1])
    are_few = len(found) <= FEW_FOUND
    return rows.filter(Q(id__any=found) if are_few else has_it.of("thread_id")), are_few
