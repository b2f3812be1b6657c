"""Which memories are a person's, found quickly enough for a page."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from operator import itemgetter
from typing import NamedTuple

from memoryadmin.models import CatalogEntry
from memoryadmin.rules import ownership
from memoryadmin.rules.config import Kind, Layout
from memoryadmin.rules.ownership import Spellings, Status
from memoryadmin.rules.patterns import Address
from memoryadmin.services import catalog, limits, paging
from memoryadmin.services.attachment import Attachment
from memoryadmin.store import memories
from memoryadmin.store.memories import Header

# In a store this small a scan is quick, and shows the agent's newest writes without waiting for a sync.
SCANNED_UP_TO = 20_000
# Memories in one namespace.
CROWDED = 100


class Owned(NamedTuple):
    # Newest first.
    by_kind: dict[Kind, list[Header]]
    # With those that were not looked at.
    totals: Counter[Kind]
    # The number of others that may be theirs.
    ambiguous: int

    @property
    def addresses(self) -> dict[Kind, list[Address]]:
        return {kind: [header.address for header in headers] for kind, headers in self.by_kind.items()}


def addresses_of(attachment: Attachment, person: str) -> tuple[dict[Kind, list[Address]], int]:
    """A person's memories by kind, newest first, and the number of others that may be theirs."""
    found = _owned(attachment, person, candidates(attachment, [person]))
    return found.addresses, found.ambiguous


def newest_of(attachment: Attachment, person: str, reach: int, *, all_of: Collection[Kind] = ()) -> Owned:
    """At least the first `reach` of each kind. The rest of a crowded namespace is only counted."""
    crowded = {prefix: one.kind for prefix, one in _crowded(attachment, person).items() if one.kind not in all_of}
    newest, counts = memories.newest_in(attachment.store, crowded, limit=reach) if crowded else ([], {})
    found = _owned(attachment, person, newest + candidates(attachment, [person], skipped=crowded))
    for prefix, count in counts.items():
        found.totals[crowded[prefix]] += max(count - reach, 0)
    return found


def pages_of(
    attachment: Attachment, person: str, cursors: Mapping[str, str], size: int
) -> tuple[dict[Kind, paging.Page[Address]], int]:
    """A page of each kind of `addresses_of`."""
    reach = size + max(paging.offset(cursors.get(kind, "")) for kind in Kind)
    by_kind, totals, ambiguous = newest_of(attachment, person, reach)
    places = {kind: paging.sliced(range(totals[kind]), cursors.get(kind, ""), size) for kind in Kind if totals[kind]}
    return {kind: page.of([by_kind[kind][at].address for at in page.items]) for kind, page in places.items()}, ambiguous


def perhaps_relating(attachment: Attachment, person: str) -> list[Address]:
    """Those that may state a relation, by kind and newest first."""
    crowded = [prefix for prefix, layout in _crowded(attachment, person).items() if not layout.reference_fields]
    triples = memories.with_word(attachment.store, crowded, "predicate") if crowded else []
    by_kind = _owned(attachment, person, triples + candidates(attachment, [person], skipped=crowded)).addresses
    return [address for kind in Kind for address in by_kind.get(kind, ())]


def by_creation(attachment: Attachment, person: str, moment: datetime) -> Iterator[tuple[Kind, str, bool, list[str]]]:
    """All of `addresses_of`, as a kind, a namespace, whether they were created after the moment, and keys."""
    crowded = _crowded(attachment, person)
    for prefix, later, keys in memories.keys_by_creation(attachment.store, crowded, moment) if crowded else ():
        yield crowded[prefix].kind, prefix, later, keys
    for kind, headers in _owned(attachment, person, candidates(attachment, [person], skipped=crowded)).by_kind.items():
        for one in headers:
            yield kind, one.address.prefix, (one.created_at or moment) > moment, [one.address.key]


def spellings_for(attachment: Attachment, person: str) -> Spellings:
    """Asking for an id with dots makes it a known one."""
    own_label = attachment.rules.label(person)
    return lambda label: {*attachment.catalogued_spellings(label), *([person] if label == own_label != person else [])}


def is_quick_to_scan(attachment: Attachment) -> bool:
    store = attachment.store
    return (
        store.store.estimated_rows < 10 * SCANNED_UP_TO and memories.count(store, limit=SCANNED_UP_TO) < SCANNED_UP_TO
    )


def candidates(attachment: Attachment, people: Collection[str], *, skipped: Collection[str] = ()) -> list[Header]:
    """Live rows that may be theirs. In a large store, where no index finds them, those that the catalog knows of."""
    store, rules = attachment.store, attachment.rules
    scan = not any(map(memories.needs_scan, attachment.config.layouts)) or is_quick_to_scan(attachment)
    found = memories.candidates(store, rules, people, scan=scan, skipped=skipped)
    if scan:
        return found
    unseen = catalogued(attachment, people, skipped=skipped) - {header.address for header in found}
    return found + memories.headers(store, rules, unseen) if unseen else found


def catalogued(attachment: Attachment, people: Collection[str], *, skipped: Collection[str] = ()) -> set[Address]:
    ids = {*people, *map(attachment.rules.label, people)}
    ambiguous = CatalogEntry.objects.filter(candidates__perhaps=ids)
    theirs = {Address(prefix, key) for _person, _id, prefix, key in catalog.entries_of(ids, skipped=skipped)}
    return theirs | {Address(*row) for row in ambiguous.values_list("prefix", "key") if row[0] not in skipped}


def _owned(attachment: Attachment, person: str, found: list[Header]) -> Owned:
    spellings, limit = spellings_for(attachment, person), limits.current()
    by_kind: dict[Kind, list[Header]] = defaultdict(list)
    ambiguous = 0
    headers = sorted((one for one in found if not limit or limit.covers(one.address.prefix)), key=itemgetter(0))
    for header in sorted(headers, key=lambda header: header.updated_at or catalog.NO_DATE, reverse=True):
        owner = attachment.rules.of_memory(*header.address, header.fields, spellings)
        if owner.person == person:
            by_kind[ownership.kind_of(owner.layout, header.fields)].append(header)
        ambiguous += owner.status is Status.AMBIGUOUS and person in owner.candidates
    return Owned(dict(by_kind), Counter({kind: len(theirs) for kind, theirs in by_kind.items()}), ambiguous)


def _crowded(attachment: Attachment, person: str) -> dict[str, Layout]:
    """Their large namespaces that by their name alone are theirs, and of one kind."""
    large = (prefix for prefix in catalog.namespaces_of(person, above=CROWDED) if limits.current().covers(prefix))
    return {
        prefix: owner.layout
        for prefix in large
        if (owner := attachment.rules.of_namespace(prefix)) and owner.person == person
        if owner.layout and not owner.layout.kind_field
    }
