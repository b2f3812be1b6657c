"""Where an import keeps its rows, so that its memory does not grow with the file.

It is an anonymous SQLite database: the file has no name, and goes with the process however that ends.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from memoryadmin.errors import SetupError
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.transfer.records import Record

BATCH = 500
BATCH_CHARACTERS = 4 * 1024 * 1024

_RECORD = "line, prefix, key, raw, created_at, updated_at, expires_at, ttl_minutes, states_expiry"
SCHEMA = f"""
    PRAGMA journal_mode = OFF;
    CREATE TABLE records ({_RECORD}, UNIQUE (prefix, key));
    CREATE TABLE writes ({_RECORD}, person, replaces);
    CREATE TABLE vectors (prefix, key, named, UNIQUE (prefix, key));
"""
WRITES = f"""
    SELECT {_RECORD}, person, replaces, named FROM writes LEFT JOIN vectors USING (prefix, key)
    WHERE (replaces <> '') = ? ORDER BY writes.rowid
"""


class Write(NamedTuple):
    record: Record
    person: str
    # The version of the stored memory that it overwrites. Empty for a new one.
    replaces: str = ""
    vectors: dict[str, str] | None = None


class Spool:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._sql = connection.execute
        connection.executescript(SCHEMA)

    def add(self, record: Record) -> Record | None:
        """Returns the earlier record with the same address instead, if there is one."""
        if self._sql("INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", _row(record)).rowcount:
            return None
        return _record(self._sql("SELECT * FROM records WHERE prefix = ? AND key = ?", record.address).fetchone())

    def records(self) -> Iterator[list[Record]]:
        for batch in _batches(self._sql("SELECT * FROM records ORDER BY rowid")):
            yield list(map(_record, batch))

    def forget_writes(self) -> None:
        self._sql("DELETE FROM writes")
        self._sql("DELETE FROM vectors")

    def add_write(self, write: Write) -> None:
        row = (*_row(write.record), write.person, write.replaces)
        self._sql("INSERT INTO writes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)

    def add_vectors(self, address: Address, named: dict[str, str]) -> None:
        self._sql("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", (*address, json.dumps(named)))

    def writes(self, *, overwriting: bool) -> Iterator[list[Write]]:
        for batch in _batches(self._sql(WRITES, [overwriting])):
            yield [
                Write(_record(row), person, replaces, named and json.loads(named))
                for *row, person, replaces, named in batch
            ]

    def count_people(self) -> int:
        return int(self._sql("SELECT count(DISTINCT person) FROM writes WHERE person <> ''").fetchone()[0])


@contextmanager
def opened() -> Iterator[Spool]:
    try:
        with closing(sqlite3.connect("")) as connection:
            yield Spool(connection)
    except sqlite3.OperationalError as error:
        raise SetupError(
            _("The temporary file failed (%(cause)s), so nothing was imported. Set TMPDIR to a folder with room.")
            % {"cause": error}
        ) from None


def _row(record: Record) -> tuple[Any, ...]:
    moments = (moment and moment.isoformat() for moment in (record.created_at, record.updated_at, record.expires_at))
    return record.line, *record.address, record.raw, *moments, record.ttl_minutes, record.states_expiry


def _record(row: Any) -> Record:
    line, prefix, key, raw, *moments, ttl_minutes, states_expiry = row
    created_at, updated_at, expires_at = (moment and datetime.fromisoformat(moment) for moment in moments)
    return Record(line, Address(prefix, key), raw, created_at, updated_at, expires_at, ttl_minutes, bool(states_expiry))


def _batches(rows: Iterable[Any]) -> Iterator[list[Any]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(len(held) for held in row if isinstance(held, str))
        if len(batch) == BATCH or size > BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
