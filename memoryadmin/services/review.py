"""Reading the review queue. A finding shows only while its facts are still in the store, unchanged."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import datetime

from django.contrib.postgres.expressions import ArraySubquery
from django.utils import timezone

from memoryadmin.models import Action, Finding, Person
from memoryadmin.rules import facts, highlights, texts
from memoryadmin.rules.detectors import reasons
from memoryadmin.rules.detectors.hits import Place
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.highlights import Piece
from memoryadmin.rules.review import Act, acts_for
from memoryadmin.services import (
    audit,
    edit,
    findings,
    limits,
    paging,
    people,
    redact,
    review_counts,
    revise,
    standings,
)
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, attach
from memoryadmin.services.old_facts import Ageing as Ageing
from memoryadmin.services.old_facts import AgeingPage as AgeingPage
from memoryadmin.services.old_facts import ageing as ageing
from memoryadmin.services.review_counts import by_rule as by_rule
from memoryadmin.services.review_counts import counts as counts
from memoryadmin.services.review_filters import AGE as AGE
from memoryadmin.services.review_filters import DISMISSED as DISMISSED
from memoryadmin.services.review_filters import LATER as LATER
from memoryadmin.services.review_filters import NOBODY as NOBODY
from memoryadmin.services.review_filters import OPEN as OPEN
from memoryadmin.services.review_filters import TABS as TABS
from memoryadmin.services.review_filters import Filters as Filters
from memoryadmin.services.review_filters import matching as matching
from memoryadmin.store import database

EXPORT_BATCH = 500
MAX_QUOTES = 3
SORTED_QUICKLY = 5000
# With more, walking the queue soon meets a page of them.
WALKED_ABOVE = 2000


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
    if total is None and (kept := review_counts.kept(filters, now)) is not None:
        total = sum(kept.values())
    if total == 0:
        return paging.Page([])
    rows = matching(filters, now)
    if filters.person and total and total <= SORTED_QUICKLY:
        # The planner knows nothing of people, and would walk the whole queue for their first page.
        rows = Finding.objects.filter(id__any=ArraySubquery(rows.values("id")))
    walks = total and total > WALKED_ABOVE and not filters.person and (limits.current() or filters.namespace)
    with database.without_table_scans(enable_sort="off") if walks else nullcontext():
        page = paging.highest_first(rows, "severity", cursor=cursor, size=size, counted=not total)
    if total:
        page = replace(page, total=min(total, paging.MAX_COUNTED), capped=total > paging.MAX_COUNTED)
    if filters.person not in ("", NOBODY) and page.items:
        audit.record(actor, Action.VIEWED, person=filters.person)
    return page.of(entries(attach(), page.items))


def newest_id() -> int:
    """Of any tenant: it is only a bound, and finding one inside a limit may mean passing over all the others."""
    return Finding.objects.order_by("-id").values_list("id", flat=True).first() or 0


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
