"""Looking around each cue, and in a field named for one, for a number of the shape that the cue calls for."""

import re
from collections.abc import Iterator

from memoryadmin.rules import lazy
from memoryadmin.rules.detectors.secrets import codes, documents, links
from memoryadmin.rules.detectors.secrets.cues import Cue, Passage
from memoryadmin.rules.detectors.secrets.links import Tie
from memoryadmin.rules.detectors.secrets.numbers import CLOSES, OPENS
from memoryadmin.rules.detectors.secrets.words import MASK
from memoryadmin.rules.detectors.signals import Signal

_GLUED_TO_CUE = r"(?<=pin|cv[vc]|otp|ssn)|(?<=pin-|cv[vc]-|otp-|ssn-)"
_SHAPES = {
    kind: lazy.regex(rf"(?:{OPENS}|{_GLUED_TO_CUE})(?:{shape}){CLOSES}")
    for kind, shape in (codes.SHAPES | documents.SHAPES).items()
}
_LONGEST = 50
_ONE_TIME_CODE = lazy.regex(r"\d{6}")
# "1180 for debit and 7754 for credit", "7781 (Альфа), 1290 (ВТБ)".
_AFTER_A_LABEL = lazy.regex(r"\s(?:\([^()\d]{1,20}\)|(?:for|от|для)(?:\s[^\W\d]{1,15}){1,2})(?:,|\sand|\sи)\s")


def find(passage: Passage) -> Iterator[Signal]:
    if passage.field_kind in _SHAPES:
        yield from _in_field(passage)
    for cue in passage.cues:
        if cue.kind in _SHAPES:
            yield from list(_after(passage, cue)) or _before(passage, cue)


def _in_field(passage: Passage) -> Iterator[Signal]:
    kind, folded = passage.field_kind, passage.folded
    if kind == "bare_code" or (kind == "message" and not _ONE_TIME_CODE.fullmatch(folded)):
        return
    if match := _SHAPES[kind].fullmatch(folded, len(folded) - len(folded.lstrip()), len(folded.rstrip())):
        yield _signal(passage, match, kind)
    else:
        yield from _after(passage, Cue(0, 0, kind))


def _after(passage: Passage, cue: Cue) -> Iterator[Signal]:
    shape, limit = _SHAPES[cue.kind], min(cue.end + links.REACH, passage.repeated_at(cue))
    candidates = shape.finditer(passage.folded, cue.end, limit + _LONGEST)
    match = next((match for match in candidates if match.start() < limit and _belongs(passage, cue, match)), None)
    while match:
        yield _signal(passage, match, cue.kind)
        following = shape.search(passage.folded, match.end(), match.end() + _LONGEST)
        match = following if following and _continues_list(match, following) else None


def _continues_list(previous: re.Match[str], match: re.Match[str]) -> bool:
    between = match.string[previous.end() : match.start()]
    return (
        len(match.group()) == len(previous.group())
        and bool(links.NEXT_VALUE.match(between) or _AFTER_A_LABEL.fullmatch(between))
        and not codes.COUNTS_SOMETHING.match(match.string, match.end())
    )


def _before(passage: Passage, cue: Cue) -> Iterator[Signal]:
    # What stands before an earlier cue of the same kind was read for that one.
    earlier = (other.end for other in passage.cues_before(cue.start, 60) if other.kind == cue.kind)
    for match in _SHAPES[cue.kind].finditer(passage.folded, next(earlier, max(cue.start - 60, 0)), cue.start):
        heads_text = match.span() == (0, cue.start - 1) and not codes.YEAR.fullmatch(match.group())
        named = heads_text or links.NAMED_AFTER.match(passage.folded, match.end(), cue.start)
        used = links.is_used_for(passage, match.start(), match.end(), cue)
        if (named or used) and _is_value(passage, cue, match) and not links.is_claimed(passage, match.start()):
            yield _signal(passage, match, cue.kind)


def _belongs(passage: Passage, cue: Cue, match: re.Match[str]) -> bool:
    tie = Tie(passage, cue, match.start())
    # A mask has taken the cue, unless it stands for something else: "the PIN of •••• 4242 is 4821".
    *masked, rest = MASK.split(tie.between)
    if masked and not (len(rest) <= 12 and tie.linked and not links.CLAUSE_END.search(rest)):
        return False
    if links.is_claimed(passage, match.start(), cue) or not _is_value(passage, cue, match):
        return False
    if tie.adjacent or tie.resumed:
        return True
    if tie.crosses_sentence:
        return False
    return codes.is_close_enough(tie, match) if cue.kind in codes.SHAPES else documents.is_close_enough(tie, match)


def _is_value(passage: Passage, cue: Cue, match: re.Match[str]) -> bool:
    return cue.kind in documents.SHAPES or codes.is_value(passage, cue, match)


def _signal(passage: Passage, match: re.Match[str], kind: str) -> Signal:
    start, end = match.span()
    if kind == "passport":
        start = documents.start_of_passport(passage.text, start)
    elif kind in ("code", "bare_code", "message"):
        # A "security code" of three digits is a card's.
        kind = "cvv" if end - start == 3 else "code"
    return Signal(start, end, kind)
