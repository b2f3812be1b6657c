"""The memories of a namespace, or of the whole store, as JSON Lines."""

import gzip
import os
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import IO

from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput
from memoryadmin.models import Action
from memoryadmin.rules import values
from memoryadmin.rules.transfer import records
from memoryadmin.services import audit
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import attach
from memoryadmin.store import bulk_rows, tables
from memoryadmin.store.tables import StoreTables

CHUNK = 64 * 1024


class NothingToExport(InvalidInput):
    exit_code = 1


@dataclass
class Export:
    """Iterating reads the store, and gives whole lines in UTF-8."""

    store: StoreTables
    namespace: str
    written: int = 0

    def __iter__(self) -> Iterator[bytes]:
        chunk = bytearray()
        for record, following in pairwise(chain(bulk_rows.stream(self.store, self.namespace), [None])):
            assert record
            chunk += records.as_line(record, first=record.line == 1, last=following is None).encode()
            self.written = record.line
            if following is None or len(chunk) >= CHUNK:
                yield bytes(chunk)
                chunk.clear()


def export(actor: Actor, namespace: str = "") -> Export:
    """Logged before its first line leaves, so that one which is broken off is on record too."""
    actor.require(Permission.CONFIGURE)
    values.check_text(namespace)
    attachment = attach()
    store = attachment.store
    if store.store.rows_hidden or not store.store.readable:
        tables.require_privileges([store.store])
    if not (count := bulk_rows.count(store, namespace)):
        raise NothingToExport(
            _("That namespace holds no memories. Give whole labels, joined by dots.")
            if namespace
            else _("The store holds no memories.")
        )
    person = next(iter(attachment.rules.person_labels(namespace)), "") or attachment.rules.person_label(namespace)
    audit.record(actor, Action.STORE_EXPORTED, person=person, counts={"memories": count})
    return Export(store, namespace)


def save(actor: Actor, path: Path, namespace: str = "") -> int:
    """Whole or not at all, readable by its owner alone, and compressed if its name ends in `.gz`."""
    compress = path.suffix == ".gz"
    try:
        if path.exists() and not path.is_file():
            # A pipe or a device must not be replaced.
            with path.open("wb") as device:
                return _write(export(actor, namespace), device, compress)
        target = path.resolve()
        with tempfile.NamedTemporaryFile(dir=target.parent, prefix=".export-", suffix=".part", delete=False) as draft:
            try:
                written = _write(export(actor, namespace), draft, compress)
                os.fsync(draft.fileno())
                Path(draft.name).replace(target)
            finally:
                Path(draft.name).unlink(missing_ok=True)
    except OSError as error:
        raise InvalidInput(_("Cannot write %(path)s: %(cause)s.") % {"path": path, "cause": error.strerror}) from None
    return written


def _write(lines: Export, file: IO[bytes], compress: bool) -> int:
    with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file) if compress else nullcontext(file) as output:
        for chunk in lines:
            output.write(chunk)
    file.flush()
    return lines.written
