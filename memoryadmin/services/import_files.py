"""A file to import. What it is, is told from its content and never from its name."""

import gzip
import hashlib
import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidInput
from memoryadmin.rules.transfer import json_files
from memoryadmin.rules.transfer.records import Problem, Record
from memoryadmin.store import sqlite_files

GZIP = b"\x1f\x8b"
ARCHIVES = (b"PK\x03\x04", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf")


@dataclass
class Source:
    file: IO[bytes]
    # Where it lies, if it does: a SQLite database may have its newest rows beside it.
    path: Path | None = None
    # In bytes, once unpacked.
    limit: int | None = None
    notes: list[str] = field(default_factory=list)
    is_sqlite: bool = False
    content_hash: Any = field(default_factory=hashlib.sha256)

    def read(self, *, now: datetime) -> Iterator[Record | Problem]:
        try:
            stream = self._buffered(self.file)
            if packed := stream.peek().startswith(GZIP):
                stream = self._buffered(gzip.GzipFile(fileobj=stream))
            self.is_sqlite = stream.peek().startswith(sqlite_files.MAGIC)
            if stream.peek().startswith(ARCHIVES):
                yield Problem(0, _("This is an archive or a workbook. Give JSON Lines, plain or in gzip."))
            elif not self.is_sqlite:
                yield from json_files.read(stream, self.notes, now=now)
            elif self.path and self.path.is_file() and not packed:
                yield from sqlite_files.read_path(self.path, now=now)
            else:
                yield from sqlite_files.read_stream(stream, self.notes, now=now)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            yield Problem(0, _("The gzip file is damaged or cut short. Make a new copy of it."))
        except OSError as error:
            yield Problem(0, _("Cannot read the file: %(cause)s.") % {"cause": error.strerror})
        except InvalidInput as error:
            yield Problem(0, str(error))

    def _buffered(self, file: IO[bytes] | gzip.GzipFile) -> io.BufferedReader:
        return io.BufferedReader(_Metered(file, self), json_files.CHUNK)


class _Metered(io.RawIOBase):
    """Hashes what passes and stops at the limit. It fills each buffer, so that one look sees the head of a pipe."""

    def __init__(self, file: IO[bytes] | gzip.GzipFile, source: Source) -> None:
        self._file, self._source, self._size = file, source, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data, limit = self._file.read(len(buffer)), self._source.limit
        self._size += len(data)
        if limit and self._size > limit:
            raise InvalidInput(
                _("The file is larger than %(limit)d MB, unpacked. Import it with “memoryadmin import-store”.")
                % {"limit": limit // 1024**2}
            )
        self._source.content_hash.update(data)
        buffer[: len(data)] = data
        return len(data)
