"""CSV, TSV and plain text."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from memoryadmin.errors import InvalidInput
from memoryadmin.i18n import gettext as _
from memoryadmin.rules.id_lists import headers
from memoryadmin.rules.id_lists.sheets import TOP_ROWS, Row, Sheet, check_size, clean, shorten

_DECLARED = re.compile(r'"?sep=([^\w\n"])"?[,;\t ]*\n', re.IGNORECASE)
_CONTROL = re.compile("[\x00-\x08\x0e-\x1b\ud800-\udfff]")
_DOCUMENT = re.compile(r'\s*(%PDF|\{\\rtf|<\?xml|<!doctype|<html|<table|\{\s*"|\[\s*(["{]|\d+\s*,))', re.IGNORECASE)
_CODE_FENCE = re.compile(r"^```\w*$", re.MULTILINE)
_COMMA_IN_EXPONENT = re.compile(r"^ *(\d,\d+E\+\d+) *$", re.IGNORECASE | re.MULTILINE)


def read(text: str, *, pasted: bool = False) -> Sheet:
    if _CONTROL.search(text) or _DOCUMENT.match(text):
        raise InvalidInput(_("This is not a list of ids. Use CSV, XLSX or plain text with one id on each line."))
    text = _CODE_FENCE.sub("", text)
    # Split at its decimal comma, 1,23457E+15 would become the person 1.
    text = _COMMA_IN_EXPONENT.sub(r'"\1"', text)
    if declared := _DECLARED.match(text):
        delimiter, text = declared[1], text[declared.end() - 1 :]
    else:
        delimiter = max("\t;,|", key=lambda candidate: _fit(text, candidate))
    rows = list(_rows(text, delimiter))
    if pasted and len(rows) == 1 and delimiter in ",;" and not any(map(headers.is_certain, rows[0].cells.values())):
        if re.fullmatch(r"\d{1,2}(,\d{3})+", text.strip()):
            raise InvalidInput(
                _('"%(value)s" may be one number or several ids. Put each id on its own line, without commas.')
                % {"value": shorten(text)}
            )
        check_size(len(rows[0].cells), 0)
        rows = [Row(rows[0].number, {1: cell}) for cell in rows[0].cells.values()]
    return Sheet(rows=rows)


def _fit(text: str, delimiter: str) -> tuple[bool, int]:
    """Whether the delimiter brings out a known header, and how many of the first rows it splits."""
    top: list[Row] = []
    with suppress(InvalidInput):
        # Lenient, so that one bad quote is reported under the right delimiter instead of ruling it out.
        top.extend(islice(_rows(text, delimiter, strict=False), TOP_ROWS))
    split = [row for row in top if row.width > 1]
    headed = any(headers.rank(cell) for row in split for cell in row.cells.values())
    if delimiter == "|" and not headed:
        return False, 0  # Ids such as auth0|123 hold bars.
    return headed, len(split)


def _rows(text: str, delimiter: str, *, strict: bool = True) -> Iterator[Row]:
    if '"' in text:
        # The csv module takes a space after a closing quote for an error.
        text = re.sub(f'"[ \xa0]+(?={re.escape(delimiter)}|$)', '"', text, flags=re.MULTILINE)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    number = rows = cells = 0
    try:
        for number, record in enumerate(reader, 1):
            if record:
                cells += len(record)
                check_size(rows, cells)
                if filled := {at: cell for at, raw in enumerate(record, 1) if (cell := clean(raw))}:
                    rows += 1
                    yield Row(number, filled, len(record))
    except csv.Error:
        raise InvalidInput(
            _("Row %(row)d has an unmatched quotation mark or an overlong cell. Correct that row.")
            % {"row": number + 1}
        ) from None
