"""Words in a memory that could be another person's id or contact. Whether they are is for the caller to look up."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from memoryadmin.rules import lazy, mentions, provenance
from memoryadmin.rules.facts import PERSON_FIELDS
from memoryadmin.rules.masking import RECURRING_LENGTH
from memoryadmin.rules.texts import UUID, Text

ID = "id"
CONTACT = "contact"
# A bare number this long is rarely a quantity or an order of the same shop.
DISTINCT_DIGITS = 9

_USUAL_NAMES = PERSON_FIELDS.union(*provenance.USUAL_FIELDS.values())
_TOKEN = re.compile(r"(?<![\w@.+-])\+?\w[\w@.+:|-]{0,499}+")
_CUE_WORD = re.compile("customer|client|user|account|member|клиент|пользоват|аккаунт", re.IGNORECASE)
# Matching that ignores case is slow. This finds as much in a folded text, where İ and ı are not a plain i.
_FOLDED_CUE_WORD = re.compile(_CUE_WORD.pattern.replace("i", "[iı]\u0307?"))
_NOT_A_PLAIN_WORD = re.compile(r"[\d@_.-](?:(?<![.-])|(?<=\w.)\w)")
_DIGITS_OF_A_PHONE = re.compile(rf"\d(?<!\w\d)(?:\W{{0,3}}+\d){{{mentions.MIN_PHONE_DIGITS - 1}}}")
# It has as many digits as some countries' phones, and most sources hold one.
_DATE = re.compile(r"\(?(?:(?:19|20)\d\d-(?:0\d|1[0-2])-[0-3]\d|[0-3]\d\.(?:0\d|1[0-2])\.(?:19|20)\d\d)")
_CUE = lazy.regex(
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


def suspects(text: Text) -> Sequence[Suspect]:
    """An id such as `42` or `anna` is also an ordinary number or word, so it counts only when called an id."""
    _path, said, context, is_name = text
    if (context and text.is_inert) or (is_name and said in _USUAL_NAMES):
        found: tuple[Suspect, ...] = ()
    else:
        found = _in_short_text(said) if len(said) <= RECURRING_LENGTH else _in_text(said)
    return (Suspect(0, len(said), ID, said), *found) if context and names_a_person(context) else found


@lazy.per_word(4096)
def names_a_person(field: str) -> bool:
    return field in PERSON_FIELDS or bool(_PERSON_FIELD.search(field))


def _in_text(said: str) -> tuple[Suspect, ...]:
    if UUID.fullmatch(said) and said.islower():
        return (Suspect(0, len(said), ID, said),)  # most keys: one token, whose digits are no phone
    cued = _FOLDED_CUE_WORD.search(said.casefold()) and _CUE_WORD.search(said)
    if not (cued or _NOT_A_PLAIN_WORD.search(said)):
        return ()
    found = _contacts(said)
    for match in _TOKEN.finditer(said):
        token, start = match.group().rstrip(".+:|-@"), match.start()
        if _is_distinct(token) or (cued and _CUE.search(said[max(start - 30, 0) : start])):
            found.append(Suspect(start, start + len(token), ID, token))
    return tuple(found)


_in_short_text = lazy.per_word(4096)(_in_text)


def _contacts(said: str) -> list[Suspect]:
    if "@" not in said and not _DIGITS_OF_A_PHONE.search(said):
        return []
    found = mentions.contacts_in(said)
    return [Suspect(start, end, CONTACT, key) for start, end, key in found if not _DATE.fullmatch(said, start, end)]


def _is_distinct(token: str) -> bool:
    if token.isalpha():
        return False
    if any(map(str.isalpha, token)):
        return len(token) >= 3
    return token.lstrip("+").isdigit() and len(token) >= DISTINCT_DIGITS
