"""What a label or a key is, to judge by its spelling alone."""

import re
from collections.abc import Iterator, Set
from enum import Enum, auto

from memoryadmin.rules.proposal.words import FIRST_NAMES, PLACEHOLDERS, ROLES, Role, tokens


class Spelling(Enum):
    STRUCTURE = auto()  # memories, user_profile, v2
    CONTACT = auto()  # an e-mail address or a phone number
    PERSON_ID = auto()  # user_17
    THING_ID = auto()  # org_17
    UUID = auto()
    NUMBER = auto()
    CODE = auto()  # any other mix of letters and digits
    NAME = auto()  # alice
    TOPIC = auto()  # work, 2026-10-04
    WORD = auto()  # a login, a company or a subject: only its surroundings can tell


OPAQUE = frozenset({Spelling.UUID, Spelling.NUMBER, Spelling.CODE})
IDS = OPAQUE | {Spelling.CONTACT, Spelling.PERSON_ID, Spelling.NAME}

_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_BY_FORM = (
    (re.compile(rf"{_UUID}|[0-9a-fA-F]{{24,64}}"), Spelling.UUID),
    (re.compile(r"(19|20)\d\d[-_/][01]\d([-_/][0-3]\d([T _].*)?)?|20\d{6}[T_]\d{4,6}Z?"), Spelling.TOPIC),
    (re.compile(r"[^@\s]+@[^@\s]+|(\w+:)?\+\d[\d ()-]{7,18}"), Spelling.CONTACT),
    (re.compile(r"-?\d+"), Spelling.NUMBER),
    (re.compile(r"v\d{1,2}"), Spelling.STRUCTURE),
)
_PIECE = re.compile(rf"{_UUID}|[^\W_]+")
_MAX_PIECES = 16


def spelling_of(label: str) -> Spelling:
    for form, spelling in _BY_FORM:
        if form.fullmatch(label):
            return spelling
    words = tokens(label)
    if not words or words[0] in PLACEHOLDERS:
        return Spelling.WORD
    roles = [ROLES.get(word) for word in words]
    if all(roles):
        return Spelling.TOPIC if roles[-1] is Role.TOPIC else Spelling.STRUCTURE
    if any(word in FIRST_NAMES for word in words) and roles[0] is not Role.THING:
        return Spelling.NAME
    has_digits = any(word.isdigit() for word in words)
    if roles[-1] not in (None, Role.TOPIC) and not has_digits:
        return Spelling.STRUCTURE
    if roles[0] is Role.PERSON:
        return Spelling.PERSON_ID
    if roles[0] in (Role.THING, Role.SHARED, Role.EITHER):
        return Spelling.THING_ID
    return Spelling.CODE if has_digits else Spelling.WORD


def is_noun(word: str) -> bool:
    """A hint only, because surnames end like this too."""
    return word.endswith(("s", "ing", "tion", "ment", "ity", "ия", "ы", "ки")) or " " in word


def parts(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of every part of `text` that runs from one separator to another. A UUID is never cut."""
    pieces = [found.span() for found in _PIECE.finditer(text[:300])][:_MAX_PIECES]
    for index, (start, _end) in enumerate(pieces):
        for _start, end in pieces[index:]:
            yield start, end
            if text[start - 1 : start] == "+":
                yield start - 1, end


def are_counters(ids: Set[str]) -> bool:
    """Users, orders and chunks are all numbered from 1, so two sets of such ids meet by chance."""
    return all(text.isdigit() for text in ids) and any(len(text) < 4 for text in ids)


def overlap(ids: Set[str], known: Set[str]) -> float:
    """From 0 to 1: how surely two samples are drawn from the same ids."""
    hits = (ids & known) - PLACEHOLDERS
    if not hits:
        return 0
    possible = min(len(ids), len(known))
    if are_counters(hits):
        return 0.4 * len(hits) / possible
    # Two random samples of a large store have few ids in common, and a few are proof enough.
    return 0.6 * min(1, len(hits) / min(3, possible)) + 0.4 * len(hits) / possible
