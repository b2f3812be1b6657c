"""The numbers of documents and accounts after their cue. A mistyped one counts: it still gives most of it away."""

import re

from stdnum.ru import inn

from memoryadmin.rules import lazy
from memoryadmin.rules.detectors.secrets import links
from memoryadmin.rules.detectors.secrets.codes import COUNTS_SOMETHING
from memoryadmin.rules.detectors.secrets.links import Tie
from memoryadmin.rules.detectors.secrets.numbers import GAP, is_snils
from memoryadmin.rules.detectors.secrets.words import any_of, digits_of, whole

_NUMBER_SIGN = rf"(?:,?\s?(?:№|\#|no?\.?|номер|ном\.|number):?\s?|{GAP})?"
SHAPES = {
    "passport": rf"""(?x:
          \d\d{GAP}?\d\d{_NUMBER_SIGN}\d{{3}}\s?\d{{3}}           # Russian, internal
        | \d\d{_NUMBER_SIGN}\d{{7}}                               # Russian, for travel
        | (?<!\w)[a-zа-я]{{1,3}}-?\d{{6,9}}[a-z]?
        | (?=(?:[a-z]{{0,4}}\d){{3}})[a-z\d]{{8,9}}
        | \d{{3}}\s\d{{3}}\s\d{{3}} | \d{{6,7}}
    )""",
    "snils": rf"\d(?:{GAP}?\d){{10}}",
    "inn": rf"\d(?:{GAP}?\d){{11}}",
    "ssn": rf"\d{{3}}{GAP}?\d\d{GAP}?\d{{4}}",
    "iban": r"[a-z]{2}\d\d(?:\s?(?=[a-z]{0,4}\s?\d)[a-z\d]{4}){2,7}(?:\s?\d{1,3})?",
}
_LETTER_SERIES = lazy.regex(r"(?<!\w)(?!(?:NO|ID|IS|US|UK|РФ|RF|RU)\b)[A-ZА-Я]{2}\s(?:№\s?)?\Z")
_GOES_ON = lazy.regex(rf"(?:,|{whole('and its the его')})\s(?:{any_of('number no серия номер')}\.?\s|[№#]\s?)?\Z")
_MOBILE = lazy.regex(r"[78]\W?9")
_NEAR = 25


def is_close_enough(tie: Tie, match: re.Match[str]) -> bool:
    kind, number = tie.cue.kind, match.group()
    new_clause = bool(links.CLAUSE_END.search(tie.between))
    nearest = tie.passage.cues_before(match.start(), links.REACH)[:1]
    if new_clause and nearest and nearest[0].kind not in (kind, "other"):
        return False
    if kind == "inn":
        return len(tie.between) < _NEAR or inn.is_valid(digits_of(number))
    if kind == "snils":
        return is_snils(digits_of(number)) or (len(tie.between) < _NEAR and not _MOBILE.match(number))
    if kind != "passport":
        return True
    if len(number) < 8:
        return len(tie.between) < _NEAR and not new_clause and not COUNTS_SOMETHING.match(match.string, match.end())
    return not (new_clause and number.isdigit()) or tie.linked or bool(_GOES_ON.search(tie.between))


def start_of_passport(text: str, start: int) -> int:
    """Takes in a series of letters that stands apart, as in `AB 1234567`."""
    series = _LETTER_SERIES.search(text, max(start - 6, 0), start)
    return series.start() if series else start
