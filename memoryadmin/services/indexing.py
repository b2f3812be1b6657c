"""Reading memories into the catalog, a batch at a time. The lock is taken only to write."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from memoryadmin.rules import lazy
from memoryadmin.rules.ownership import Spellings
from memoryadmin.rules.patterns import Address
from memoryadmin.services import catalog, pace, side_by_side
from memoryadmin.services.attachment import Attachment, attach
from memoryadmin.store import database, memories

MAX_ROWS = 4000
# As stored, which may be compressed.
MAX_BYTES = 1_000_000
# More processes are started only when there is work left after this many batches.
DONE_ALONE = 2


@dataclass(frozen=True)
class Batch:
    version: int
    addresses: list[Address]
    # For the labels in these addresses.
    spellings: dict[str, list[str]]


def batches(attachment: Attachment, sizes: Iterable[tuple[Address, int]], spellings: Spellings) -> Iterator[Batch]:
    def batch_of(addresses: list[Address]) -> Batch:
        prefixes = {address.prefix for address in addresses} if attachment.config.people.dots else ()
        labels = {label for prefix in prefixes for label in attachment.rules.person_labels(prefix)}
        return Batch(attachment.version, addresses, {label: list(spellings(label)) for label in labels})

    pending: list[Address] = []
    held = 0
    for address, size in sizes:
        pending.append(address)
        if (held := held + size) > MAX_BYTES or len(pending) == MAX_ROWS:
            yield batch_of(pending)
            pending, held = [], 0
    if pending:
        yield batch_of(pending)


def index_all(pending: Iterator[Batch], *, processes: int) -> Iterator[int]:
    """Yields how many memories each batch had."""
    pending = pace.resting(pending)
    yield from map(index, islice(pending, DONE_ALONE) if processes > 1 else pending)
    if following := list(islice(pending, 1)):
        yield from side_by_side.each(index, chain(following, pending), processes=processes)


@lazy.collecting_afterwards()
def index(batch: Batch) -> int:
    def spellings(label: str) -> list[str]:
        return batch.spellings.get(label, [])

    attachment = attach()
    if attachment.version != batch.version:
        raise database.Contended
    entries = catalog.read(
        attachment, memories.fetch(attachment.store, attachment.rules, batch.addresses).values(), spellings
    )
    with attachment.writing():
        database.by_index_only()
        database.commit_lazily()
        catalog.write(attachment, batch.addresses, entries, spellings)
    return len(entries)
