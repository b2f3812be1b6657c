"""Numbers that give themselves away by shape and checksum: cards, IBANs, SNILS, SSNs and Russian passports."""

import re
from collections.abc import Iterator
from functools import cache
from string import ascii_lowercase

from stdnum import iban, luhn, numdb
from stdnum.us import ssn

from memoryadmin.rules import lazy
from memoryadmin.rules.detectors.secrets.cues import HARMLESS, Cue, Passage
from memoryadmin.rules.detectors.secrets.links import CLAUSE_END, IS, NAMED_AFTER, SENTENCE_END
from memoryadmin.rules.detectors.secrets.words import MASK, digits_of, whole
from memoryadmin.rules.detectors.signals import Signal

GAP = r"(?:[^\S\n]{1,2}|[^\S\n]?[-‐‑‒–—][^\S\n]?|[.\u200b])"
# A number is neither the tail nor the head of an id, a fraction or a phone.
OPENS = r"(?<![0-9a-zA-Z+])(?<![0-9a-zA-Z]-)(?<![0-9]\.)"
CLOSES = r"(?![0-9a-zA-Z]|[-.][0-9])"

_CARD_START = lazy.regex(rf"(?=[1-9]){OPENS}(?:(?=[0-9]{{4}})|(?<![0-9]\s))(?=[0-9](?:(?:{GAP}|[_/\n])?[0-9]){{11}})")
_CARD_GROUP = lazy.regex(rf"(?:{GAP}|[_/\n])?([0-9]{{1,19}}+)(?![a-z])")
_USUAL_GROUPS = {(4, 6, 5), (4, 6, 4), (4, 4, 5), (8, 8), (8, 10), (6, 13), (6, 10), (4, 4, 8), (4, 4, 4, 6)}
_ISSUED = lazy.regex(
    r"""
      (?:220[0-5]|4\d{3}|5[06-8]\d\d|6\d{3})\d{12}(?:\d{2,3})?  # Mir, Visa, Maestro, UnionPay, Discover
    | (?:5[1-5]\d\d|2[2-7]\d\d|35\d\d|8600|9860)\d{12}          # Mastercard, JCB, Uzcard, Humo
    | 3[47]\d{13} | 3[068]\d{12}                                # American Express, Diners Club
    | (?:5018|5020|5038|5893|6304|6390|6759|676[1-3])\d{8,15}   # Maestro at any length
    """,
    re.VERBOSE,
)
# Five groups of four are a Russian account number.
_ONE_MORE_GROUP = lazy.regex(r"[ -]\d{4}(?![ -]?\d)")
_MILLISECONDS = lazy.regex(r"1[4-9]\d{11}")
_PAYING = lazy.regex(
    whole("""
        pa(?:y|ys|id|ying) charged? billed debited uses? gave provided
        дал[аи]? указал* оплат* оплач* плат* спис* верн* перев[ео]*
    """)
    + r"(?:\s\w{1,8}){0,2}:?\s\Z|"
    + whole("to from off on onto with using via through against by на со? через")
    + r"(?:\s(?:his|her|my|their|ее|его))?\s\Z"
)
_EXPIRY = r"[\s,;|]{1,3}(?:(?:exp\w{0,7}|valid\sthru|до|срок\w?(?:\sдействия)?)[.:]?\s)?[01]\d\s?[/.|]\s?(?:20)?\d\d\b"
_EXPIRY_AND_CVV = lazy.regex(
    rf"{_EXPIRY}(?:[\s,;|/]{{1,3}}(?:(?:code|код):?\s)?(\d{{3,4}})(?=[,.;)\"]?(?:\s*+\Z|\s\W)|[,.;]\s))?"
)
_IBAN_START = lazy.regex(r"(?<![^\W_])[a-z]{2}[0-9]{2}(?=(?:[^\S\n]?-?[a-z0-9]){11})")
_LETTERS_AS_NUMBERS = {ord(letter): str(int(letter, 36)) for letter in ascii_lowercase}
_GROUPED = lazy.regex(
    rf"""{OPENS}(?<![0-9]\s)(?:
      (?P<snils>\d{{3}}[-‑–\s]\d{{3}}[-‑–\s]\d{{3}}[-‑–\s]\d\d)
    | (?P<ssn>\d{{3}}[-‑–]\d\d[-‑–]\d{{4}})
    | (?P<passport>\d\d\s\d\d\s(?:№\s?)?\d{{6}} | \d{{4}}\s(?:№\s?)?\d{{6}}(?=,?\sвыдан\b)
                 | (?:(?<=серия\s)|(?<=серии\s)|(?<=серия:\s)|(?<=series\s))
                   \d\d\s?\d\d,?\s(?:№|номер|number|no\.?):?\s?\d{{6}})
    ){CLOSES}(?!\s[0-9])""",
    re.VERBOSE,
)
# "The return number is …" names a thing even when the noun is in no list.
_LABELLED = lazy.regex(
    r"""(?: \b(?P<noun>[a-z]{3,15})\s(?:number|reference|id|no\.)(?:\s(?:for|of)(?:\s[a-z]{1,15}){1,3})?
          | \bномер\s(?P<noun_ru>[а-я]{3,15})(?:\s(?:по|на|в)\s[а-я]{3,15})?
        )(?:\sis|\s?[:—–-])?\s\#?\Z""",
    re.VERBOSE,
)
_ABOUT_PAYING = lazy.regex(
    whole("""
        the his her new old full long same this that their other whole correct digit plastic bank payment billing
        revolut monzo chase wise barclays citi corporate personal virtual
        для его такой мужа жены мамы нов* стар* друг* зарплатн* кредитн* дебетов* сбер* тинькоф*
    """)
)
_CARD_FOR = lazy.regex(r"(?:card|карт[аыу])\s(?:\w{1,8}\s)?(?:for|для|за)\s(?:\w{1,10}\s){0,2}\Z")
_WHAT_FOR = lazy.regex(rf"{whole('for on за для по')}\s(?:\w{{1,10}}\s)?\Z")
_LONG_NUMBER = lazy.regex(r"[0-9](?>(?:[ -]?[0-9]){2,})")


def find(passage: Passage) -> Iterator[Signal]:
    yield from _ibans(passage)
    yield from _cards(passage)
    for match in _GROUPED.finditer(passage.folded):
        reason, digits = match.lastgroup or "", digits_of(match.group())
        valid = is_snils(digits) if reason == "snils" else reason == "passport" or ssn.is_valid(digits)
        if valid and _named(passage, *match.span()) not in HARMLESS:
            yield Signal(*match.span(), reason)


def is_snils(digits: str) -> bool:
    total = sum(int(digit) * weight for digit, weight in zip(digits, range(9, 0, -1), strict=False))
    return len(digits) == 11 and total > 0 and total % 101 % 100 == int(digits[9:])


def _ibans(passage: Passage) -> Iterator[Signal]:
    for opening in _IBAN_START.finditer(passage.folded):
        shape = _iban_shape(opening.group()[:2])
        if shape and (match := shape.match(passage.folded, opening.start())):
            compact = "".join(match.group().replace("-", "").split())
            # The library's own check is ten times slower, so it sees only what passes this one.
            remainder = int((compact[4:] + compact[:4]).translate(_LETTERS_AS_NUMBERS)) % 97
            if remainder == 1 and iban.is_valid(compact, check_country=False):
                yield Signal(*match.span(), "iban")


@cache
def _iban_shape(country: str) -> re.Pattern[str] | None:
    """Each country's IBANs have one length."""
    structure = numdb.get("iban").info(country.upper())[0][1].get("bban", "")
    length = sum(map(int, re.findall(r"\d+", structure)))
    return re.compile(rf".{{4}}(?:(?:[^\S\n]|-)?[a-z0-9]){{{length}}}(?![a-z0-9])") if length else None


def _cards(passage: Passage) -> Iterator[Signal]:
    covered = 0
    for opening in _CARD_START.finditer(passage.folded):
        start = opening.start()
        if start < covered:
            continue
        readings = _readings(passage.folded, start)
        for end, groups in readings:
            if _is_card(passage, start, end, groups):
                yield Signal(start, end, "card")
                if (rest := _EXPIRY_AND_CVV.match(passage.folded, end)) and rest[1]:
                    yield Signal(*rest.span(1), "cvv")
                covered = end
                break
        else:
            # The inside of a longer number is not tried again: one piece in ten would pass.
            if len(readings) > 1 and _named(passage, start, readings[0][0]) in HARMLESS:
                covered = readings[0][0]


def _readings(folded: str, start: int) -> list[tuple[int, list[str]]]:
    """The ways to end a card that begins at `start`, likeliest first. An expiry date or a sum may follow it."""
    readings: list[tuple[int, list[str]]] = []
    groups: list[str] = []
    end, length = start, 0
    while group := _CARD_GROUP.match(folded, end):
        groups, end, length = [*groups, group[1]], group.end(), length + len(group[1])
        if length > 19:
            break
        if length >= 12:
            readings.append((end, groups))
    usual = [reading for reading in readings if sum(map(len, reading[1])) == 16]
    return usual + [reading for reading in readings[::-1] if reading not in usual and _may_end(reading, readings)]


def _may_end(reading: tuple[int, list[str]], readings: list[tuple[int, list[str]]]) -> bool:
    return reading is readings[-1] or sum(map(len, reading[1])) >= 14


def _is_card(passage: Passage, start: int, end: int, groups: list[str]) -> bool:
    digits = "".join(groups)
    if digits[0] == "0" or _MILLISECONDS.fullmatch(digits) or not luhn.is_valid(digits):
        return False
    named = _named(passage, start, end)
    sizes = tuple(map(len, groups))
    usual = len(sizes) == 1 or sizes in _USUAL_GROUPS or (set(sizes[:-1]) == {4} and sizes[-1] <= 4)
    issued = bool(_ISSUED.fullmatch(digits))
    if named == "card":
        return issued or (usual and digits[0] in "23456" and not _is_phone(digits))
    if not (issued and usual) or (len(groups) > 1 and _ONE_MORE_GROUP.match(passage.folded, end)):
        return False
    if named in HARMLESS:
        return bool(_EXPIRY_AND_CVV.match(passage.folded, end))
    return named != "iban" and passage.before(start, 1) not in ("#", "/", "_")


def _is_phone(digits: str) -> bool:
    import phonenumbers  # slow to import, and seldom needed

    try:
        return phonenumbers.is_valid_number(phonenumbers.parse(f"+{digits}"))
    except phonenumbers.NumberParseException:
        return False


def _named(passage: Passage, start: int, end: int) -> str:
    """The kind of the cue that speaks of this number: the nearest before it, one right after, or the field's."""
    labelled = _LABELLED.search(passage.before(start, 60))
    if labelled and not _ABOUT_PAYING.search(labelled["noun"] or labelled["noun_ru"]):
        nouns = passage.cues_before(start, len(labelled.group()))
        if not nouns or nouns[-1].kind in HARMLESS:
            return "other"
    for cue in passage.cues_before(start, 70):
        between = passage.folded[cue.end : start]
        if SENTENCE_END.search(between.strip("\n")):
            break
        if cue.kind in HARMLESS:
            if _still_speaks(passage, cue, between, passage.folded[start:end]):
                return cue.kind
        elif cue.kind in ("card", "iban", "snils", "ssn", "passport"):
            return cue.kind
    following = passage.cue_after(end)
    if following and following.start - end < 40 and NAMED_AFTER.match(passage.folded, end, following.start):
        return following.kind
    return passage.field_kind


def _still_speaks(passage: Passage, cue: Cue, between: str, number: str) -> bool:
    """Whether a word like "order" names this number, or the sentence has moved on to how the order is paid."""
    size, words = len(digits_of(number)), len(between.split())
    # In "order 1234, 4111…" the word is taken, but not in a list of like numbers.
    taken = any(len(digits_of(earlier)) != size for earlier in _LONG_NUMBER.findall(between))
    if taken or MASK.search(between) or _PAYING.search(between):
        return False
    if IS.search(between):
        return not _CARD_FOR.search(passage.before(cue.start))
    if words < 2:
        return True
    moved_on = words > 2 and (CLAUSE_END.search(between) or not number.isdigit())
    return not (moved_on or _WHAT_FOR.search(passage.before(cue.start)))
