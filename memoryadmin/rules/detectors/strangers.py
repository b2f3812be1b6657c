"""Words in a memory that could be another person's id or contact. Whether they are is for the caller to look up."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memoryadmin.rules import mentions
from memoryadmin.rules.facts import PERSON_FIELDS
from memoryadmin.rules.texts import Text

ID = "id"
CONTACT = "contact"
# A bare number this long is rarely a quantity or an order of the same shop.
DISTINCT_DIGITS = 9

_TOKEN = re.compile(r"(?<![\w@.+-])\+?\w[\w@.+:|-]{0,499}+")
_CUE_WORD = re.compile("customer|client|user|account|member|клиент|пользоват|аккаунт", re.IGNORECASE)
_WORTH_READING = re.compile(rf"[\d@_]|\w[.-]\w|{_CUE_WORD.pattern}", re.IGNORECASE)
_CUE = re.compile(
    r"""(?: customer | client | user | account | member | клиент\w{0,3} | пользовател\w{1,3} | аккаунт\w{0,3} )
        [\s_-]{0,2} (?: id | ид | no\.? | number | номер )? [\s:#№=]{1,3} \Z""",
    re.IGNORECASE | re.VERBOSE,
)
_PERSON_FIELD = re.compile(r"(?:customer|client|user|person|member|owner|referr\w+|friend)_?(?:id|by)s?\Z", re.I)


class Suspect(NamedTuple):
    start: int
    end: int
    kind: str
    # The id, or the contact's one spelling.
    spelling: str


def suspects(text: Text) -> Iterator[Suspect]:
    """An id such as `42` or `anna` is also an ordinary number or word, so it counts only when called an id."""
    said = text.text
    if text.context and (text.context in PERSON_FIELDS or _PERSON_FIELD.search(text.context)):
        yield Suspect(0, len(said), ID, said)
    if (text.context and text.is_inert) or not _WORTH_READING.search(said):
        return
    yield from (Suspect(start, end, CONTACT, key) for start, end, key in mentions.contacts_in(said))
    cued = _CUE_WORD.search(said)
    for match in _TOKEN.finditer(said):
        token, start = match.group().rstrip(".+:|-@"), match.start()
        if _is_distinct(token) or (cued and _CUE.search(said[max(start - 30, 0) : start])):
            yield Suspect(start, start + len(token), ID, token)


def _is_distinct(token: str) -> bool:
    if token.isalpha():
        return False
    if any(map(str.isalpha, token)):
        return len(token) >= 3
    return token.lstrip("+").isdigit() and len(token) >= DISTINCT_DIGITS
