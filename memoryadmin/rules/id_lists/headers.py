"""Which row is the header, and which headers mean a person's id."""

import re
from enum import IntEnum

from memoryadmin.errors import InvalidInput
from memoryadmin.i18n import gettext as _
from memoryadmin.rules.id_lists.sheets import TOP_ROWS, Row, shorten


class Rank(IntEnum):
    UNKNOWN = 0
    CONTACT = 1  # Taken only when there is no other column.
    GENERAL = 2  # "id" may number the rows, and "customer" may hold names.
    SPECIFIC = 3


_ID = "(ids?|uu?ids?|identifiers?|ид|идентификаторы?)"
_WHO = "(user|person|customer|client|(data)?subject)s?"
_WHOSE = "(пользовател[яей]+|клиент(а|ов)|покупател[яей]+|субъект(а|ов))"
_NAMES = {
    Rank.SPECIFIC: re.compile(f"{_WHO}{_ID}|{_ID}{_WHO}|({_ID}|код|номер){_WHOSE}|(клиент|пользователь){_ID}|person"),
    Rank.GENERAL: re.compile(f"{_ID}|(user|customer|client)s?|persons|people|пользовател[ьи]|клиенты?"),
    Rank.CONTACT: re.compile(
        f"({_WHO})?(e?mails?(address(es)?)?|(tele|mobile)?phones?(numbers?)?|mobile)|usernames?|logins?"
        f"|((адрес)?(эл|электронн(ая|ой))?почт[аы]|email|(номер|мобильный)?телефон[аы]?|логин){_WHOSE}?"
    ),
}


def key(header: str) -> str:
    """`User ID`, `user_id` and `userId` are one header."""
    return re.sub(r"[\s_.:*-]", "", header.casefold()) or header


def rank(header: str) -> Rank:
    name = key(header)
    return next((rank for rank, names in _NAMES.items() if names.fullmatch(name)), Rank.UNKNOWN)


def is_certain(header: str) -> bool:
    """Unlike `user` or `phone`, `user_id` and `id` are hardly ever values."""
    return rank(header) is Rank.SPECIFIC or key(header) == "id"


def find(rows: list[Row], wanted: str = "") -> Row | None:
    """The header row. `wanted` is a header that the user named."""
    top = rows[:TOP_ROWS]
    candidates: list[tuple[tuple[bool, bool, int], Row]] = []
    for index, row in enumerate(top):
        names, above = row.cells.values(), top[:index]
        named = bool(wanted) and key(wanted) in map(key, names)
        certain = any(map(is_certain, names))
        # A row no fuller than one above it is data, where `user` is a role and `phone` a channel.
        opens_table = all(len(other.cells) < len(names) or len(other.cells) == 1 for other in above)
        after_gap = bool(above) and above[-1].number < row.number - 1
        likely = opens_table and any(map(rank, names)) and not any(map(_is_value, names))
        # A title with a comma in it is wider than the single column below.
        if named or likely or (certain and (opens_table or after_gap or row.width == 1)):
            candidates.append(((named, certain, len(names)), row))
    if candidates:
        return max(candidates, key=lambda candidate: candidate[0])[1]
    return _words_over_values(top)


def check_titles(titles: list[Row], header: Row) -> None:
    """In a single column, what stands above a header-like word may be the start of the list."""
    name, *others = header.cells.values()
    if others or not titles or (len(titles) == 1 and is_certain(name) and not _is_value(*titles[0].cells.values())):
        return
    for row, following in zip(titles, [*titles[1:], header], strict=True):
        text = " ".join(row.cells.values())
        if " " not in text and (following.number == row.number + 1 or _is_value(text)):
            raise InvalidInput(
                _(
                    'Row %(row)d, "%(header)s", looks like a header, but "%(value)s" above it looks like an id. '
                    "Make user_id the first row, and leave only ids under it."
                )
                % {"row": header.number, "header": shorten(name), "value": shorten(text)}
            )


def _is_value(*cells: str) -> bool:
    return any(" " not in cell and re.search(r"[\d@]", cell) for cell in cells)


def _words_over_values(top: list[Row]) -> Row | None:
    """An unfamiliar header of several columns shows itself by words above a column of numbers or addresses."""
    table = [row for row in top if len(row.cells) > 1]
    if len(table) < 2 or _is_value(*table[0].cells.values()):
        return None
    first, *below = table
    return first if any(all(_is_value(row.cells.get(at, "")) for row in below) for at in first.cells) else None
