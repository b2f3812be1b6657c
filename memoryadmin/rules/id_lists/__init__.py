"""Lists of people's ids, as people save and paste them. A wrong id erases the wrong person, so nothing is guessed."""

import re
from dataclasses import dataclass

from memoryadmin.errors import InvalidInput
from memoryadmin.i18n import gettext as _
from memoryadmin.rules import ownership, text_files
from memoryadmin.rules.id_lists import columns, delimited, headers
from memoryadmin.rules.id_lists.columns import ColumnNeeded, Table
from memoryadmin.rules.id_lists.sheets import Damaged, Row, Sheet, Verbatim, shorten

__all__ = ["MAX_BYTES", "MAX_IDS", "ColumnNeeded", "IdList", "read", "read_pasted"]

MAX_BYTES = 10 * 2**20
MAX_IDS = 50_000

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|янв|фев|мар|апр|май|июн|июл|авг|сен|окт|ноя|дек)"
_YEAR = r"(19|20)\d\d"
# What a spreadsheet leaves in text: exponents, errors, formulas, overflowing cells and dates.
_MANGLED = re.compile(
    r"-?\d+([.,]\d+)?e\+\d+|#[^\s#]+[!?]|#n/a|#н/д|#{3,}|=.+"
    rf"|(\d\d?[./-]\d\d?[./-]{_YEAR}|{_YEAR}[./-]\d\d?[./-]\d\d?|\d\d?/\d\d?/\d\d)([ t]\d\d?:.+)?"
    rf"|\d\d?[.-]{_MONTH}([.-]\d+)?|{_MONTH}[.-]\d\d",
    re.IGNORECASE,
)
_FORMATTED_NUMBER = re.compile(r"\d{1,3}([,.\s'’]\d{3})+|\d+[.,]0+")
_TOTALS = re.compile(
    r"((grand |sub)?totals?|итого?|общий итог|всего)(( \w+)?:.*| \d.*)?|(sum|count|сумма):.*|\(\d+ rows?\)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class IdList:
    ids: list[str]
    repeats: int
    column: str
    notes: list[str]


def read(data: bytes, *, column: str = "") -> IdList:
    """CSV, TSV, XLSX or plain text, told apart by content. `column` is a header or a number from 1."""
    _check_bytes(len(data))
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InvalidInput(_("This is an old .xls file, or has a password. Save it as XLSX or CSV, without one."))
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        from memoryadmin.rules.id_lists import workbook

        return _from_sheets(workbook.read(data), column)
    return _from_sheets([delimited.read(text_files.decode(data))], column)


def read_pasted(text: str, *, column: str = "") -> IdList:
    """One id a line, one line of ids between commas or semicolons, or cells copied from a spreadsheet."""
    _check_bytes(len(text.encode(errors="replace")))
    return _from_sheets([delimited.read(re.sub("\r\n?|[\u2028\u2029]", "\n", text), pasted=not column)], column)


def _check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InvalidInput(
            _("The list is larger than %(limit)d MB. Keep only the id column, or split the list.")
            % {"limit": MAX_BYTES // 2**20}
        )


def _from_sheets(sheets: list[Sheet], column: str) -> IdList:
    empty = InvalidInput(_("The list holds no ids. Put one on each line, or in a column headed user_id."))
    visible = [sheet for sheet in sheets if sheet.rows and not sheet.hidden]
    if not visible:
        raise empty
    table, at = columns.choose(visible, column)
    if table.header:
        headers.check_titles(table.titles, table.header)
    rows, notes = _rows_with_ids(table, at)
    if not rows:
        raise empty
    ids = list(dict.fromkeys(str(row.cells[at]) for row in rows))
    if len(ids) > MAX_IDS:
        raise InvalidInput(
            _("The list has %(count)d different ids, and the limit is %(limit)d. Split it.")
            % {"count": len(ids), "limit": MAX_IDS}
        )
    for row in rows:
        _check_cell(row, row.cells[at])
    _check_rounding(rows, at)
    if not table.header and len(table.names) > 1:
        notes += _note(_("Read as an id, because no header was recognised: %(rows)s."), rows[:1])
    formatted = [row for row in rows if _FORMATTED_NUMBER.fullmatch(row.cells[at])]
    notes += _note(_("Taken as written, though it looks like a formatted number: %(rows)s."), formatted)
    unread = [sheet.name for sheet in sheets if sheet.rows and sheet is not table.sheet]
    notes += [_('The sheet "%(name)s" was not read.') % {"name": name} for name in unread]
    return IdList(ids, len(rows) - len(ids), str(table.names[at]), notes)


def _rows_with_ids(table: Table, at: int) -> tuple[list[Row], list[str]]:
    """The rows that name a person, and notes on all the others."""
    name = table.names[at].casefold()
    kept, totals, repeated, blank = (list[Row]() for _group in range(4))
    for row in table.body:
        cell = row.cells.get(at, "")
        first = next(iter(row.cells.values()))
        if _TOTALS.fullmatch(first) and (len(table.names) > 1 or row is table.body[-1]):
            totals.append(row)
        elif name and cell.casefold() == name:
            repeated.append(row)
        elif table.header and _is_misaligned(row, table.header, at):
            raise InvalidInput(
                _(
                    "Row %(row)d does not line up with the header in row %(header)d. Keep one table in the file, "
                    "and put quotation marks around values that hold a comma or a semicolon."
                )
                % {"row": row.number, "header": table.header.number}
            )
        else:
            (kept if cell else blank).append(row)
    return kept, [
        *_note(_("Skipped above the header: %(rows)s."), table.titles),
        *_note(_("Skipped as a repeated header: %(rows)s."), repeated),
        *_note(_("Skipped for having no id: %(rows)s."), blank),
        *_note(_("Skipped as totals: %(rows)s."), totals),
    ]


def _is_misaligned(row: Row, header: Row, at: int) -> bool:
    """An unquoted delimiter has shifted the cells, or a second table starts with its ids elsewhere."""
    name = header.cells.get(at, "")
    return 0 < header.width < max(row.cells) or (name in row.cells.values() and headers.is_certain(name))


def _note(sentence: str, rows: list[Row]) -> list[str]:
    listed = ", ".join(
        _('row %(row)d ("%(text)s")') % {"row": row.number, "text": shorten(", ".join(row.cells.values()))}
        for row in rows[:5]
    )
    if len(rows) > 5:
        listed = _("%(rows)s and %(count)d more") % {"rows": listed, "count": len(rows) - 5}
    return [sentence % {"rows": listed}] if rows else []


def _check_cell(row: Row, cell: str) -> None:
    if isinstance(cell, Damaged) or (not isinstance(cell, Verbatim) and _MANGLED.fullmatch(cell)):
        raise _damaged(row, cell)
    try:
        ownership.check_id(cell)
        if row.hidden:
            raise InvalidInput(_("It is hidden or filtered out. Show it, or copy the rows you mean to a new file."))
        if re.search("[\n\t]", cell):
            raise InvalidInput(_("The cell holds a line break or a tab. Give each id a row of its own."))
        if "\ufffd" in cell:
            raise InvalidInput(_("Letters of the id were lost to a wrong encoding. Export the list again as UTF-8."))
    except InvalidInput as error:
        raise InvalidInput(_("Row %(row)d: %(problem)s") % {"row": row.number, "problem": error}) from None


def _check_rounding(rows: list[Row], at: int) -> None:
    """Excel turns digits after the 15th into zeros. One such zero is chance; three with no other digit are not."""
    long = [row for row in rows if re.fullmatch(r"[1-9]\d{15,}", row.cells[at])]
    tails = "".join({row.cells[at]: row.cells[at][15:] for row in long}.values())
    if len(tails) >= 3 and not tails.strip("0") and not isinstance(long[0].cells[at], Verbatim):
        raise _damaged(long[0], long[0].cells[at])


def _damaged(row: Row, cell: str) -> InvalidInput:
    return InvalidInput(
        _(
            'Row %(row)d: "%(value)s" looks like a rounded or reformatted number, a date, an error or a formula. '
            "Format the column as text and enter the ids again from their source. If this is the id, "
            "put an apostrophe before it."
        )
        % {"row": row.number, "value": shorten(cell)}
    )
