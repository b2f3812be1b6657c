"""Reading the file of a LangGraph SqliteStore, without changing it."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput
from memoryadmin.rules.transfer import records
from memoryadmin.rules.transfer.records import Problem, Record
from memoryadmin.store.tables import STORE_COLUMNS

MAGIC = b"SQLite format 3\x00"
# The header's byte that is 2 in a database with a write-ahead log.
LOG_MODE_AT = 18
COLUMNS = """
    SELECT c.name FROM sqlite_master m, pragma_table_info(m.name) c
    WHERE m.type = 'table' AND m.name = 'store' AND m.sql NOT LIKE 'CREATE VIRTUAL%'
"""
ROWS = """
    SELECT rowid, CASE WHEN length(value) <= ? THEN value END, length(value), {columns} FROM store ORDER BY rowid
"""


def read_path(path: Path, *, now: datetime) -> Iterator[Record | Problem]:
    """With what its write-ahead log holds, from one snapshot, even while an agent writes."""
    path = path.resolve()
    log = Path(f"{path}-wal")
    with path.open("rb") as file:
        logged = _is_logged(file.read(LOG_MODE_AT + 1))
    if not logged or (log.exists() and Path(f"{path}-shm").exists()):
        yield from _read(path, "mode=ro", now)
        return
    # Nobody has it open, and SQLite would leave files of its own beside it, or fail in a read-only folder.
    before = path.stat().st_mtime_ns
    with ExitStack() as stack:
        if log.exists():
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            shutil.copyfile(log, Path(folder, "store-wal"))
            yield from _read(shutil.copyfile(path, Path(folder, "store")), "mode=ro", now)
        else:
            yield from _read(path, "immutable=1", now)
    if path.stat().st_mtime_ns != before:
        yield Problem(0, _("The file changed while it was being read. Try again."))


def read_stream(file: IO[bytes], notes: list[str], *, now: datetime) -> Iterator[Record | Problem]:
    """SQLite needs a file, so this makes a private copy for as long as it reads."""
    with tempfile.NamedTemporaryFile() as copy:
        copy.write(head := file.read(LOG_MODE_AT + 1))
        shutil.copyfileobj(file, copy)
        copy.flush()
        if _is_logged(head):
            notes.append(
                _(
                    "If a file ending in -wal lay beside this database, the newest memories are in it and are not "
                    "read. Stop the agent first, or give the database's path to “memoryadmin import-store”."
                )
            )
        yield from _read(Path(copy.name), "immutable=1", now)


def _is_logged(head: bytes) -> bool:
    return head[LOG_MODE_AT:] == b"\x02"


def _read(path: Path, mode: str, now: datetime) -> Iterator[Record | Problem]:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True, isolation_level=None)) as connection:
            connection.text_factory = _decoded
            connection.execute("PRAGMA trusted_schema = OFF")
            connection.execute("BEGIN")
            present = {name for (name,) in connection.execute(COLUMNS)}
            if not present >= STORE_COLUMNS:
                yield Problem(0, _("This SQLite file has no LangGraph `store` table. Is it only a checkpointer's?"))
                return
            if connection.execute("PRAGMA quick_check(store)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("quick_check failed")
            names = [name for name in ("prefix", "key", *records.DATES, "ttl_minutes") if name in present]
            for row in connection.execute(ROWS.format(columns=", ".join(names)), [records.MAX_LINE]):
                yield _record(row, names, now)
    except sqlite3.Error as error:
        cause = _("This SQLite file is damaged or cannot be read (%(cause)s). Make a new copy of it.")
        yield Problem(0, cause % {"cause": error})


def _record(row: tuple[Any, ...], names: list[str], now: datetime) -> Record | Problem:
    """SQLite's own timestamps have no zone and are in UTC, which is how any such date is read."""
    rowid = row[0]
    value, length, *rest = (_decoded(held) if isinstance(held, bytes) else held for held in row[1:])
    try:
        if length and value is None:
            raise InvalidInput(records.too_long())
        fields, _others = records.named(dict(zip(names, rest, strict=True)))
        return records.record(rowid, fields | {"value": records.parse(str(value))}, now=now)
    except InvalidInput as error:
        return Problem(rowid, str(error))


def _decoded(data: bytes) -> str:
    return data.decode(errors="surrogateescape")
