"""Adding a fact or an expiring note, where and how the agent would have written it."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from uuid import uuid4

from django.db.models import Q, Window
from django.db.models.functions import RowNumber
from django.utils import timezone
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput
from memoryadmin.models import Action, CatalogEntry
from memoryadmin.models.base import unindexed
from memoryadmin.rules import ownership, patterns, shapes, values
from memoryadmin.rules.config import Kind, Layout
from memoryadmin.rules.patterns import ANY_LABEL, PERSON, Address
from memoryadmin.services import census, edit, limits, owned, revise, totals
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import Attachment, Examined, attach
from memoryadmin.services.revise import Change, Saved
from memoryadmin.store import database

KINDS = (Kind.FACTS, Kind.NOTES, Kind.INSTRUCTIONS)
EXAMPLES = 5
OWN_ROWS_READ = 100
OTHERS_ROWS_READ = 100
NEWEST_FIRST = ("-updated_at", "-id")


@dataclass(frozen=True)
class Target:
    """A place for a new fact."""

    prefix: str
    kind: Kind
    layout: Layout
    # Memories whose shape to follow. They may be other people's.
    examples: list[Examined]
    # The person's row with a list of facts, when the new one joins it.
    row: Examined | None = None

    @property
    def id(self) -> str:
        return values.digest([self.prefix, self.row and self.row.address.key])[:16]


def targets(actor: Actor, person: str, *, expiring: bool) -> list[Target]:
    actor.require(Permission.EDIT, honours_limit=True)
    return _targets(attach(), person, expiring)


def add(actor: Actor, person: str, *, target_id: str, text: str, expires_at: datetime | None, reason: str) -> Saved:
    def decide(attachment: Attachment) -> list[Change]:
        if not text.strip():
            raise InvalidInput(_("The text cannot be empty."))
        if expires_at:
            edit.check_expiry(attachment, expires_at)
        target = next((one for one in _targets(attachment, person, bool(expires_at)) if one.id == target_id), None)
        if target is None:
            raise InvalidInput(_("That place is no longer there. Choose another."))
        if target.row:
            return [_appended(target.row, person, text)]
        return [_new_row(attachment, target, person, text, expires_at)]

    return revise.commit(actor, decide, reason=reason)


def _targets(attachment: Attachment, person: str, expiring: bool) -> list[Target]:
    """The best place comes first: one of the wanted kind, and one that the agent already uses for this person."""
    ownership.check_id(person)
    attachment.require_confirmed()
    pages, _ambiguous = owned.pages_of(attachment, person, {}, OWN_ROWS_READ)
    own = [address for kind in KINDS if kind in pages for address in pages[kind].items]
    rows = attachment.read(own, owned.spellings_for(attachment, person))
    found = [] if expiring else [_target(row.address.prefix, [row], row) for row in rows if _takes_items(row)]
    by_prefix: dict[str, list[Examined]] = defaultdict(list)
    for row in rows:
        if _takes_new_rows(row):
            by_prefix[row.address.prefix].append(row)
    found = [*(_target(prefix, examples) for prefix, examples in by_prefix.items()), *found]
    found += [
        target
        for target in _usual_places(attachment, person)
        if target.prefix not in by_prefix and limits.current().covers(target.prefix)
    ]
    if not found:
        found = _configured_places(attachment, person, taken={row.address for row in rows})
    wanted = Kind.NOTES if expiring else Kind.FACTS
    return sorted(found, key=lambda target: (target.kind is not wanted, KINDS.index(target.kind)))


def _target(prefix: str, examples: list[Examined], row: Examined | None = None) -> Target:
    assert examples[0].owner.layout
    return Target(prefix, examples[0].kind, examples[0].owner.layout, examples[:EXAMPLES], row)


def _takes_items(row: Examined) -> bool:
    """A fact added to a list expires with it. That is acceptable only where the agent has no other place for facts."""
    expires_at, only_place = row.memory.expires_at, bool(row.owner.layout and row.owner.layout.key)
    return bool(row.reading.lists) and (expires_at is None or (only_place and expires_at > timezone.now()))


def _takes_new_rows(example: Examined) -> bool:
    return bool(example.owner.layout and example.owner.layout.key is None and not example.reading.lists)


def _usual_places(attachment: Attachment, person: str) -> list[Target]:
    """Where the agent keeps other people's facts. A namespace that only one of them has may be personal."""
    by_prefix: dict[str, list[Examined]] = defaultdict(list)
    for row in attachment.read(Address(*row) for row in _recent()):
        layout = row.owner.layout
        if layout and row.kind in KINDS and _takes_new_rows(row) and (head := _head(attachment, layout, person)):
            by_prefix[".".join([*head, *row.memory.namespace[len(head) :]])].append(row)
    return [_target(prefix, rows) for prefix, rows in by_prefix.items() if len({row.owner.person for row in rows}) > 1]


def _recent() -> list[tuple[str, str]]:
    """The newest memories of each kind. Of a large limit's, the newest in a sample: it may have none of a kind."""
    is_owned = Q(status=ownership.Status.OWNED)
    if limits.current():
        rows, _weight = census.of_catalog(fine=False)
        place = Window(RowNumber(), partition_by="kind", order_by=NEWEST_FIRST)
        newest = rows.filter(unindexed(is_owned & Q(kind__in=KINDS))).annotate(place=place)
        return list(newest.filter(place__lte=OTHERS_ROWS_READ).order_by(*NEWEST_FIRST).values_list("prefix", "key"))
    entries = CatalogEntry.objects.filter(is_owned).order_by(*NEWEST_FIRST).values_list("prefix", "key")
    present = totals.by_name(totals.Facet.KIND)
    return [row for kind in KINDS if kind in present for row in entries.filter(kind=kind)[:OTHERS_ROWS_READ]]


def _configured_places(attachment: Attachment, person: str, *, taken: set[Address]) -> list[Target]:
    places = {}
    for layout in attachment.config.layouts:
        prefix = ".".join(_head(attachment, layout, person))
        is_free = Address(prefix, (layout.key or "").replace(PERSON, person)) not in taken
        if prefix and is_free and layout.kind in KINDS and not layout.shared and limits.current().covers(prefix):
            places[prefix] = Target(prefix, layout.kind, layout, [])
    return list(places.values())


def _head(attachment: Attachment, layout: Layout, person: str) -> patterns.Namespace:
    """The layout's labels for this person. Empty where one of them, such as an organisation, cannot be known."""
    label = attachment.rules.label(person)
    if ANY_LABEL in layout.pattern.labels or ("." in label and layout.pattern.person_index is not None):
        return ()
    return tuple(template.replace(PERSON, label) for template in layout.pattern.labels)


def _appended(row: Examined, person: str, text: str) -> Change:
    path = row.reading.lists[0]
    items = values.get(row.memory.value, path)
    item = shapes.imitate(items[::-1][:EXAMPLES], text=text, person=person, layout=row.owner.layout, now=database.now())
    return revise.rewritten(Action.ADDED, row, values.put(row.memory.value, path, [*items, item]), summary=text)


def _new_row(attachment: Attachment, target: Target, person: str, text: str, expires_at: datetime | None) -> Change:
    layout = target.layout
    examples = [row.memory.value for row in target.examples if isinstance(row.memory.value, dict)]
    value = shapes.imitate(examples, text=text, person=person, layout=layout, now=database.now())
    if layout.person_field:
        path = values.field_path(layout.person_field)
        value = values.put(value, path, shapes.id_like(values.get(examples, (0, *path)), person))
    if (
        layout.kind_field
        and (kind := values.get(examples, (0, *values.field_path(layout.kind_field)))) is not values.MISSING
    ):
        value = values.put(value, values.field_path(layout.kind_field), kind)
    address = Address(target.prefix, layout.key.replace(PERSON, person) if layout.key else str(uuid4()))
    spellings = owned.spellings_for(attachment, person)
    if attachment.rules.of_memory(*address, attachment.rules.fields_of(value), spellings).person != person:
        raise InvalidInput(_("By the layouts, a memory in that place would not be this person's alone."))
    if attachment.read_one(address):
        raise InvalidInput(_("That place is taken by another memory. Edit that one instead."))
    return revise.created(address, value, summary=text, expires_at=expires_at)
