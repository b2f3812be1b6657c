"""XLSX files. Imported only when one is read, because openpyxl is slow to load."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from memoryadmin.errors import InvalidInput
from memoryadmin.i18n import gettext as _
from memoryadmin.rules.id_lists.sheets import Damaged, Row, Sheet, check_size, clean

MAX_UNPACKED_BYTES = 50 * 2**20
EXCEL_DIGITS = 15

_SPACING_AND_COLOUR = re.compile(r"[_*].|\[[A-Za-z]+\]|\\? ")
_AGGREGATE = re.compile(r"(SUM|SUBTOTAL|COUNT|ROWS)\w*\(")
_PLAIN_NUMBER = re.compile(r"general|@|[#,]*0?(\.[0#]+)?(e\+0+)?", re.IGNORECASE)


class _Parser(WorkSheetParser):
    """openpyxl's public streaming reader tells neither of hidden rows nor of formulas that were never calculated."""

    def parse_cell(self, element: Any) -> dict[str, Any]:
        cell = super().parse_cell(element)
        formula = element.findtext(FORMULA_TAG)
        # A formula that was never calculated holds nothing or a zero, and a count under the ids is not one of them.
        if formula is not None and cell["data_type"] == "n" and (not cell["value"] or _AGGREGATE.match(formula)):
            cell.update(value=f"={formula}", data_type="e")
        return cell


def read(data: bytes) -> list[Sheet]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # zipfile never unpacks more than an entry declares.
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InvalidInput(
                    _("The file unpacks to more than %(limit)d MB. Save only the id column, as CSV.")
                    % {"limit": MAX_UNPACKED_BYTES // 2**20}
                )
        with warnings.catch_warnings(action="ignore"):
            return _sheets(data)
    except InvalidInput:
        raise
    except Exception as error:  # openpyxl has no exception of its own for a malformed file.
        raise InvalidInput(_("The file is damaged, or is not an XLSX workbook. Save it as XLSX or CSV.")) from error


def _sheets(data: bytes) -> list[Sheet]:
    sheets = []
    rows = cells = 0
    with closing(load_workbook(io.BytesIO(data), read_only=True, keep_links=False)) as book:
        for source in book.worksheets:
            sheet = Sheet(source.title, hidden=source.sheet_state != "visible")
            for row in _rows(source):
                rows, cells = rows + 1, cells + len(row.cells)
                check_size(rows, cells)
                sheet.rows.append(row)
            sheets.append(sheet)
    return sheets


def _rows(source: Any) -> Iterator[Row]:
    with source._get_source() as xml:
        parser = _Parser(xml, source._shared_strings, data_only=True, date_formats=source.parent._date_formats)
        for number, cells in parser.parse():
            hidden = parser.row_dimensions.pop(str(number), {}).get("hidden") in ("1", "true")
            if filled := {cell["column"]: text for cell in cells if (text := _text(ReadOnlyCell(source, **cell)))}:
                yield Row(number, filled, hidden=hidden)


def _text(cell: ReadOnlyCell) -> str:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "s":
        return clean(str(value))
    if cell.data_type != "n" or not isinstance(value, int | float) or value % 1 or abs(value) >= 10**EXCEL_DIGITS:
        return Damaged(value)
    digits = str(int(value))
    shown = _SPACING_AND_COLOUR.sub("", (cell.number_format or "").split(";")[0])
    if re.fullmatch("0+", shown):
        return digits.zfill(len(shown))
    # Under a format such as "U-"000 the sheet shows one id and stores another.
    return digits if _PLAIN_NUMBER.fullmatch(shown) else Damaged(f"{digits} ({cell.number_format})")
