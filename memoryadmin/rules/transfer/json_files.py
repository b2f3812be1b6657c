"""Reading memories from JSON Lines, a JSON array or indented objects, a piece at a time."""

import io
import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import TextIO

from memoryadmin.errors import InvalidInput
from memoryadmin.i18n import gettext as _
from memoryadmin.rules import masking, values
from memoryadmin.rules.transfer import records
from memoryadmin.rules.transfer.records import MAX_DEPTH, MAX_LINE, Problem, Record

CHUNK = 1024 * 1024
MAX_IGNORED_NAMES = 10

# Files that were joined have a byte order mark in the middle, and DOS ends a file with Ctrl-Z.
_BLANK = " \t\n\xa0\ufeff\x1a"
_REMARKS = ("#", "//", "```")
_BETWEEN = re.compile(f"[{_BLANK},]*")
_NOT_LINES = re.compile(rf"[{_BLANK}]*(?:\[|\{{[ \t]*\n)")

# The line on which an object starts, its number if that line may hold others too, and its text.
Piece = tuple[int, int, str]


def read(file: io.BufferedReader, notes: list[str], *, now: datetime) -> Iterator[Record | Problem]:
    head = file.peek(CHUNK)
    encoding = json.detect_encoding(head)
    errors = "surrogateescape" if encoding.startswith("utf-8") else "surrogatepass"
    split = _objects if _NOT_LINES.match(head.decode(encoding, "ignore").replace("\r", "\n")) else _lines
    unfinished, line = 0, 0
    ignored: dict[str, None] = {}
    try:
        for piece in split(io.TextIOWrapper(file, encoding, errors)):
            if isinstance(piece, Problem):
                yield piece
                continue
            line, number, text = piece
            try:
                if values.UNSTORABLE.search(text):
                    raise InvalidInput(_not_text())
                fields, others = records.named(records.parse(text))
                unfinished += (fields.get("first") is True) - (fields.get("last") is True)
                ignored |= dict.fromkeys(others[: MAX_IGNORED_NAMES - len(ignored)])
                yield records.record(line, fields, now=now)
            except InvalidInput as error:
                where = _("Memory %(number)d: ") % {"number": number} if number else ""
                yield Problem(line, f"{where}{error}")
    except UnicodeError:
        yield Problem(line + 1, _not_text())
    if unfinished > 0:
        yield Problem(
            line,
            _('The export is cut short: no line has "last". Export again, or remove "first" to import this part.'),
        )
    if ignored:
        names = ", ".join(masking.masked(name[:1000])[:40] for name in ignored)
        notes.append(_("These fields are not part of a memory, and are left out: %(names)s.") % {"names": names})


def _lines(text: TextIO) -> Iterator[Piece | Problem]:
    number = 0
    while line := text.readline(MAX_LINE + 1):
        number += 1
        if len(line) > MAX_LINE and not line.endswith("\n"):
            # There may be no end to it, so nothing after it is read.
            yield Problem(number, records.too_long())
            return
        if (line := line.strip(_BLANK).removesuffix(",")) and not line.startswith(_REMARKS):
            yield number, 0, line


def _objects(text: TextIO) -> Iterator[Piece | Problem]:
    """After a broken bracket nobody can tell where the next memory starts, so that ends the reading."""
    buffer, position, line, number, in_array = "", 0, 1, 0, False
    while True:
        between = _BETWEEN.match(buffer, position)
        assert between
        line, position = line + between.group().count("\n"), between.end()
        character = buffer[position : position + 1]
        if character == ("]" if in_array else "["):
            in_array, position = not in_array, position + 1
            continue
        try:
            end = _end_of_object(buffer, position) if character else None
        except InvalidInput as error:
            yield Problem(line, str(error))
            return
        if end:
            yield line, (number := number + 1), buffer[position:end]
            line, position = line + buffer.count("\n", position, end), end
        elif more := text.read(CHUNK):
            buffer, position = buffer[position:] + more, 0
        else:
            if character or in_array:
                yield Problem(line, _("The file is cut short: a bracket is never closed."))
            return


def _end_of_object(buffer: str, start: int) -> int | None:
    """None when the rest of it has not been read yet."""
    if buffer[start] != "{":
        raise InvalidInput(_("This is not an object with a namespace, a key and a value."))
    for depth, end in values.depths(buffer, start):
        if depth > MAX_DEPTH:
            raise InvalidInput(records.too_deep())
        if not depth:
            return end
    if len(buffer) - start > MAX_LINE:
        raise InvalidInput(records.too_long())
    return None


def _not_text() -> str:
    return _("This is not text, or its encoding is unknown. Save the file as UTF-8.")
