"""Which column of which sheet holds the ids. When that is not plain, the user is asked."""

from dataclasses import dataclass
from itertools import islice

from memoryadmin.errors import InvalidInput
from memoryadmin.i18n import gettext as _
from memoryadmin.rules.id_lists import headers
from memoryadmin.rules.id_lists.headers import Rank
from memoryadmin.rules.id_lists.sheets import TOP_ROWS, Row, Sheet, shorten

MAX_CHOICES = 100


class ColumnNeeded(InvalidInput):
    """`columns` are the choices: the value to pass as `column`, and a label with samples."""

    def __init__(self, message: str, columns: list[tuple[str, str]]) -> None:
        super().__init__(message)
        self.columns = columns


@dataclass(frozen=True)
class Table:
    sheet: Sheet
    titles: list[Row]
    header: Row | None
    body: list[Row]
    # Every column in use, by number, with its header or an empty string.
    names: dict[int, str]


def choose(sheets: list[Sheet], column: str) -> tuple[Table, int]:
    """`column` is empty, a header or a number, and may start with a sheet's name and `!`."""
    wanted, among = column.strip(), sheets
    for sheet in sheets:
        if sheet.name and column.casefold().startswith(sheet.name.casefold() + "!"):
            wanted, among = column.split("!", sheet.name.count("!") + 1)[-1].strip(), [sheet]
    tables = [_table(sheet, "" if wanted.isdecimal() else wanted) for sheet in among]
    found = [(table, at) for table in tables for at in _candidates(table, wanted)]
    if len(found) == 1:
        return found[0]
    choices = [choice for sheet in sheets for choice in _choices(_table(sheet, ""), with_sheet=len(sheets) > 1)]
    if found:
        cause = _("More than one column could hold the ids.")
    elif wanted:
        cause = _('There is no column "%(column)s".') % {"column": shorten(column)}
    else:
        cause = _("No column has a header such as user_id.")
    listed = ", ".join(f'"{value}"' for value, _label in choices[:MAX_CHOICES])
    fix = _("Choose the id column: %(columns)s.") % {"columns": listed}
    raise ColumnNeeded(f"{cause} {fix}", choices[:MAX_CHOICES])


def _table(sheet: Sheet, wanted: str) -> Table:
    header = headers.find(sheet.rows, wanted)
    start = sheet.rows.index(header) if header else 0
    used = sorted({at for row in sheet.rows[start:] for at in row.cells})
    names = {at: header.cells.get(at, "") if header else "" for at in used}
    return Table(sheet, sheet.rows[:start], header, sheet.rows[start + bool(header) :], names)


def _candidates(table: Table, wanted: str) -> list[int]:
    if wanted.isdecimal():
        return [at for at in table.names if str(at) == wanted]
    if wanted:
        return [at for at, name in table.names.items() if headers.key(name) == headers.key(wanted)]
    ranks = {at: headers.rank(name) for at, name in table.names.items()}
    best = max(Rank.GENERAL, *ranks.values())
    return [at for at, rank in ranks.items() if rank == best or len(ranks) == 1]


def _choices(table: Table, *, with_sheet: bool) -> list[tuple[str, str]]:
    keys = [headers.key(name) for name in table.names.values()]
    prefix = f"{table.sheet.name}!" if with_sheet else ""
    choices = []
    for at, name in islice(table.names.items(), MAX_CHOICES):
        by_name = name and name == shorten(name) and not name.isdecimal() and keys.count(headers.key(name)) == 1
        label = shorten(name) or _("Column %(number)d") % {"number": at}
        samples = ", ".join([shorten(row.cells[at]) for row in table.body[:TOP_ROWS] if at in row.cells][:2])
        choices.append((f"{prefix}{name if by_name else at}", prefix + (f"{label}: {samples}" if samples else label)))
    return choices
