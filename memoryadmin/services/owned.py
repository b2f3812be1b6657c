"""Which memories are a person's, found quickly enough for a page."""

from collections import defaultdict
from collections.abc import Collection

from memoryadmin.models import CatalogEntry
from memoryadmin.rules import ownership
from memoryadmin.rules.config import Kind
from memoryadmin.rules.ownership import Spellings, Status
from memoryadmin.rules.patterns import Address
from memoryadmin.services import catalog, limits
from memoryadmin.services.attachment import Attachment
from memoryadmin.store import memories
from memoryadmin.store.memories import Header

# In a store this small a scan is quick, and shows the agent's newest writes without waiting for a sync.
SCANNED_UP_TO = 20_000


def addresses_of(attachment: Attachment, person: str) -> tuple[dict[Kind, list[Address]], int]:
    """A person's memories by kind, newest first, and the number of others that may be theirs."""
    spellings = spellings_for(attachment, person)
    by_kind: dict[Kind, list[Address]] = defaultdict(list)
    ambiguous = 0
    inside = (one for one in candidates(attachment, [person]) if limits.current().covers(one.address.prefix))
    headers = sorted(inside, key=lambda header: header.address)
    for header in sorted(headers, key=lambda header: header.updated_at or catalog.NO_DATE, reverse=True):
        owner = attachment.rules.of_memory(*header.address, header.fields, spellings)
        if owner.person == person:
            by_kind[ownership.kind_of(owner.layout, header.fields)].append(header.address)
        ambiguous += owner.status is Status.AMBIGUOUS and person in owner.candidates
    return dict(by_kind), ambiguous


def spellings_for(attachment: Attachment, person: str) -> Spellings:
    """Asking for an id with dots makes it a known one."""
    own_label = attachment.rules.label(person)
    return lambda label: {*attachment.catalogued_spellings(label), *([person] if label == own_label != person else [])}


def is_quick_to_scan(attachment: Attachment) -> bool:
    store = attachment.store
    return (
        store.store.estimated_rows < 10 * SCANNED_UP_TO and memories.count(store, limit=SCANNED_UP_TO) < SCANNED_UP_TO
    )


def candidates(attachment: Attachment, people: Collection[str]) -> list[Header]:
    """Live rows that may be theirs. In a large store, where no index finds them, those that the catalog knows of."""
    store, rules = attachment.store, attachment.rules
    scan = not any(map(memories.needs_scan, attachment.config.layouts)) or is_quick_to_scan(attachment)
    found = memories.candidates(store, rules, people, scan=scan)
    if scan:
        return found
    unseen = catalogued(attachment, people) - {header.address for header in found}
    return found + memories.headers(store, rules, unseen) if unseen else found


def catalogued(attachment: Attachment, people: Collection[str]) -> set[Address]:
    ids = {*people, *map(attachment.rules.label, people)}
    ambiguous = CatalogEntry.objects.filter(candidates__perhaps=ids)
    theirs = {Address(prefix, key) for _person, _id, prefix, key in catalog.entries_of(ids)}
    return theirs | {Address(*row) for row in ambiguous.values_list("prefix", "key")}
