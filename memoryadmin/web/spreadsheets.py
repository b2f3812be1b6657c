"""CSV downloads that a spreadsheet opens as text."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain

from django.http import StreamingHttpResponse

FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


class _Echo:
    def write(self, line: str) -> str:
        return line


def lines(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """With a byte-order mark, without which Excel misreads Russian."""
    writer = csv.writer(_Echo(), quoting=csv.QUOTE_ALL)
    return chain(["\ufeff"], (writer.writerow(map(_inert, row)) for row in rows))


def download(filename: str, rows: Iterable[Iterable[object]]) -> StreamingHttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
    return StreamingHttpResponse(lines(rows), content_type="text/csv; charset=utf-8", headers=headers)


def _inert(cell: object) -> str:
    text = "" if cell is None else str(cell)
    return "'" + text if text.lstrip().startswith(FORMULA_STARTS) or text.startswith(("\t", "\r")) else text
