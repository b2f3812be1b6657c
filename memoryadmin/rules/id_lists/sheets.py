"""What text files and workbooks are both read into."""

import re
from dataclasses import dataclass, field

from memoryadmin.errors import InvalidInput
from memoryadmin.i18n import gettext as _

MAX_ROWS = 200_000
MAX_CELLS = 2_000_000
# How far down a header is looked for, in rows that are not empty.
TOP_ROWS = 30

_INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_QUOTED = re.compile(r"""="(.*)"|"(.*)"|“(.*)”|«(.*)»|'(.*?)'?""")


class Verbatim(str):
    """A cell that was marked as text, so it is an id even if it looks like a date or a rounded number."""


class Damaged(str):
    """A cell that no longer holds what was typed. That matters only in the id column."""


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    # Only the cells that hold something, by column number from 1.
    cells: dict[int, str]
    # In delimited text, the count of cells with the empty ones.
    width: int = 0
    hidden: bool = False


@dataclass
class Sheet:
    name: str = ""
    hidden: bool = False
    rows: list[Row] = field(default_factory=list)


def clean(cell: str) -> str:
    text = _INVISIBLE.sub("", cell).strip()
    if quoted := _QUOTED.fullmatch(text):
        return Verbatim(quoted[quoted.lastindex or 0].strip())
    return text


def shorten(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 40 else text[:39] + "…"


def check_size(rows: int, cells: int) -> None:
    if rows > MAX_ROWS or cells > MAX_CELLS:
        raise InvalidInput(_("The list has too many rows or cells. Keep only the id column, or split the list."))
