"""Everything that is remembered about one person, and one memory in full."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from memoryadmin.errors import NotFound
from memoryadmin.models import (
    Action,
    Consent,
    CustomerLink,
    Finding,
    Mark,
    Person,
    Protection,
    Quarantined,
    Request,
    Revision,
)
from memoryadmin.models.base import concerning
from memoryadmin.rules import masking
from memoryadmin.rules.config import Kind
from memoryadmin.rules.detectors import sensitive
from memoryadmin.rules.detectors.hits import Standing
from memoryadmin.rules.facts import Fact
from memoryadmin.rules.ownership import Spellings
from memoryadmin.rules.patterns import Address
from memoryadmin.services import (
    alerts,
    audit,
    citations,
    findings,
    limits,
    marks,
    owned,
    paging,
    people,
    reach,
    redact,
    review,
    standings,
    subjects,
)
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, attach
from memoryadmin.store import vectors

CHANGES_SHOWN = 10
SHOWN_OF_A_KIND = 25


class NoSuchPerson(NotFound):
    def __init__(self, suggestions: list[Person]) -> None:
        super().__init__(_("Nothing is stored under this id."))
        self.suggestions = suggestions


@dataclass(frozen=True)
class Line:
    examined: Examined
    fact: Fact
    confirmed: datetime | None
    # By kind.
    marks: dict[str, Mark]
    findings: list[Finding]
    # The one that its source names.
    conversation: str
    # What the guard noted when the agent wrote it.
    recorded: citations.Recorded | None = None

    @property
    def sensitive(self) -> list[str]:
        return sorted(map(sensitive.explain, self.fact.sensitivities))

    @property
    def has_secret(self) -> bool:
        return bool(self.examined.masker and redact.secrets_in(self.examined, self.fact))


@dataclass(frozen=True)
class Card:
    """A memory with a page of its facts."""

    examined: Examined
    lines: paging.Page[Line]

    @property
    def is_one_fact(self) -> bool:
        return [fact.path for fact in self.examined.reading.facts] == [()]


@dataclass(frozen=True)
class Dossier:
    subject: subjects.Subject
    id: str
    listed: Person | None
    sections: dict[Kind, paging.Page[Card]]
    memories: int
    conversations: int
    ambiguous: int
    changes: paging.Page[Revision]
    can_expire: bool
    protections: dict[str, Protection]
    consent: Consent | None
    requests: list[Request]
    links: int
    customer_page: bool
    to_ask: list[Line]
    findings: int
    quarantined: int
    alerts: list[Revision]


@dataclass(frozen=True)
class Detail:
    address: Address
    # None once the memory is deleted and only its history is left.
    card: Card | None
    person: str
    listed: Person | None
    vectors: int
    changes: paging.Page[Revision]
    can_expire: bool

    @property
    def key(self) -> str:
        return masking.masked(self.address.key)


def dossier(actor: Actor, person: str, *, cursors: Mapping[str, str]) -> Dossier:
    """`cursors` has the page of each kind, and of `history`."""
    actor.require(Permission.READ, honours_limit=True)
    attachment = attach()
    subject = subjects.named(attachment, person)
    pages, ambiguous = owned.pages_of(attachment, person, cursors, SHOWN_OF_A_KIND)
    # What has no namespace is shown only for somebody whom the limit reaches entirely.
    entire = reach.of(attachment, [person]) is reach.Reach.ALL
    conversations = limits.conversations().filter(concerning(person)).count() if entire else 0
    spellings = owned.spellings_for(attachment, person)
    aliases = subject.aliases
    changes = _changes(Q(person__in=aliases), cursors.get("history", ""))
    protections = list(Protection.objects.filter(person__in=aliases).order_by("kind")) if entire else []
    consent = Consent.objects.filter(person=person).order_by("-id").first() if entire else None
    quarantined = limits.inside(Quarantined.objects.filter(person__in=aliases)).count()
    if not (pages or ambiguous or conversations or changes.total or protections or consent or quarantined):
        raise NoSuchPerson(people.suggest(attachment, person))
    cards = _cards(attachment, attachment.read([at for page in pages.values() for at in page.items], spellings))
    audit.record(actor, Action.VIEWED, person=person)
    return Dossier(
        subject=subject,
        id=person,
        listed=subject.listed,
        sections={kind: page.of([cards[at] for at in page.items if at in cards]) for kind, page in pages.items()},
        memories=sum(page.total for page in pages.values()),
        conversations=conversations,
        ambiguous=ambiguous,
        changes=changes,
        can_expire=attachment.store.has_expiry,
        protections={protection.kind: protection for protection in protections},
        consent=consent,
        requests=list(
            limits.begun_inside(Request.objects.filter(people__hold_any=[person])).order_by("-id")[:CHANGES_SHOWN]
        ),
        links=CustomerLink.objects.filter(person=person, expires_at__gt=timezone.now()).count() if entire else 0,
        customer_page=attachment.config.privacy.customer_page,
        to_ask=_to_ask(attachment, aliases, spellings),
        findings=review.matching(review.Filters(), timezone.now()).filter(person__in=aliases).count(),
        quarantined=quarantined,
        alerts=list(alerts.open_alerts().filter(person__in=aliases).order_by("-at")[:CHANGES_SHOWN]),
    )


def detail(actor: Actor, address: Address, *, cursors: Mapping[str, str]) -> Detail:
    actor.require(Permission.READ, honours_limit=True)
    attachment = attach()
    card = _cards(attachment, attachment.read([address]), cursors.get("facts", "")).get(address)
    changes = _changes(Q(**address._asdict()), cursors.get("history", ""))
    if not card and not changes.items:
        raise NotFound(_("This memory does not exist. It may have been deleted, swept or erased."))
    person = card.examined.owner.person if card else changes.items[0].person
    for viewed in card.examined.owner.candidates if card else {person} - {""}:
        audit.record(actor, Action.VIEWED, person=viewed)
    vector_count = vectors.counts(attachment.store, [address])[address]
    listed = people.named([person]).get(person)
    return Detail(address, card, person, listed, vector_count, changes, attachment.store.has_expiry)


def _to_ask(attachment: Attachment, aliases: set[str], spellings: Spellings) -> list[Line]:
    """From all their memories, not only those on this page."""
    asked = Mark.objects.filter(person__in=aliases, kind=Mark.Kind.ASK).order_by("id").values_list("prefix", "key")
    if not (found := attachment.read(dict.fromkeys(Address(*row) for row in asked), spellings)):
        return []
    line = _liner(attachment, found)
    lines = (line(examined, fact) for examined in found for fact in examined.reading.facts)
    return [one for one in lines if Mark.Kind.ASK in one.marks]


def _liner(attachment: Attachment, found: Sequence[Examined]) -> Callable[[Examined, Fact], Line]:
    addresses = [examined.address for examined in found]
    sources = citations.named_by((examined, fact) for examined in found for fact in examined.reading.facts)
    said, marked = standings.of(addresses), marks.at(addresses)
    recorded = citations.recorded(attachment, addresses)
    open_findings: dict[tuple[Address, str], dict[str, Finding]] = defaultdict(dict)
    waiting = findings.touching(review.matching(review.Filters(), timezone.now()), addresses)
    for finding in waiting.order_by("-severity"):
        for place in findings.places_of(finding):
            open_findings[place.address, place.fingerprint].setdefault(finding.rule, finding)

    def line(examined: Examined, fact: Fact) -> Line:
        place = examined.address, fact.fingerprint
        moments = (fact.provenance.confirmed, said[examined.address].get(fact.fingerprint, Standing()).confirmed)
        return Line(
            examined,
            fact,
            max(filter(None, moments), default=None),
            marked[place],
            [*open_findings[place].values()],
            sources.get((examined.owner.person, fact.provenance.source), ""),
            recorded.get(place),
        )

    return line


def _cards(attachment: Attachment, found: Sequence[Examined], cursor: str = "") -> dict[Address, Card]:
    line = _liner(attachment, found)
    cards = {}
    for examined in found:
        page = paging.sliced(examined.reading.facts, cursor)
        cards[examined.address] = Card(examined, page.of([line(examined, fact) for fact in page.items]))
    return cards


def _changes(condition: Q, cursor: str) -> paging.Page[Revision]:
    revisions = limits.revisions().filter(condition).defer("before", "after", "vectors")
    return paging.newest_first(revisions, "at", cursor=cursor, size=CHANGES_SHOWN)
