"""Dates as agents spell them, in a field of their own or inside a source. A date without a zone is UTC."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

from memoryadmin.rules import lazy, values
from memoryadmin.rules.values import Json

EARLIEST = datetime(1990, 1, 1, tzinfo=UTC)
LATEST = datetime(2100, 1, 1, tzinfo=UTC)
MAX_LENGTH = 300

_FIRST_SECOND, _LAST_SECOND = EARLIEST.timestamp(), LATEST.timestamp()
_MONTHS = (
    "jan(?:uary)?|янв(?:ар[ья])?",
    "feb(?:ruary)?|февр?(?:ал[ья])?",
    "mar(?:ch)?|мар(?:та?)?",
    "apr(?:il)?|апр(?:ел[ья])?",
    "may|ма[йя]",
    "june?|июн[ья]?",
    "july?|июл[ья]?",
    "aug(?:ust)?|авг(?:уста?)?",
    "sept?(?:ember)?|сент?(?:ябр[ья])?",
    "oct(?:ober)?|окт(?:ябр[ья])?",
    "nov(?:ember)?|нояб?(?:р[ья])?",
    "dec(?:ember)?|дек(?:абр[ья])?",
)
_MONTH = rf"(?<![^\W\d_])(?P<month>{'|'.join(_MONTHS)})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_TIME = (
    r"(?:(?:T|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?(?: ?(?P<half>[ap])m)?"
    r"(?: ?(?:Z|(?P<sign>[+-])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?))?)?"
)
# The spellings are slow to search for, so each group stands behind a quick expression that it cannot do without.
_GROUPS = {
    r"\d[-/._]\d\d?[-/._]\d": (
        r"(?P<year>\d{4})(?P<gap>[-/._])(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        r"(?P<day>\d\d?)(?P<unsure>[-/])(?P<month>\d\d?)(?P=unsure)(?P<year>\d{4})",
    ),
    r"[ -]\d{4}(?!\d)": (rf"{_DAY}[ -]{_MONTH},?[ -](?P<year>\d{{4}})",),
    r" \d{4}(?!\d)": (rf"{_MONTH} {_DAY},? (?P<year>\d{{4}})",),
    r"20\d{6}(?!\d)": (r"(?<![^\W_])(?P<year>20\d\d)(?P<month>\d\d)(?P<day>\d\d)(?![a-su-z])",),
}
_SPELLINGS = [
    (lazy.regex(gate), [lazy.regex(rf"(?<!\d){spelling}(?!\d){_TIME}", re.IGNORECASE) for spelling in spellings])
    for gate, spellings in _GROUPS.items()
]
# Only the epochs of recent years: other long numbers are tickets and phones.
_EPOCH_INSIDE = lazy.regex(r"1(?<![^\W_]1)(?<!\+1)[5-9]\d{8}(\d{3})?(?![^\W_])")
_EPOCH = re.compile(r"\d{9,}(\.\d+)?")


def parse(value: Json) -> datetime | None:
    """The moment that a date field holds, or None when it holds none or could mean two (04/10/2026)."""
    if not (isinstance(value, str) or values.is_number(value)):
        return None
    text = values.as_text(value).strip()[:MAX_LENGTH]
    if _EPOCH.fullmatch(text):
        return _from_epoch(float(text))
    try:
        moment = datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        return _from_other_spelling(text)
    return _plausible(moment)


def find(text: str) -> tuple[datetime | None, str]:
    """The date inside a text such as `chat-2026-10-04`, and the text without it."""
    text = text[:MAX_LENGTH]
    for moment, (start, end) in _spelled(text):
        return moment, text[:start] + text[end:]
    if epoch := _EPOCH_INSIDE.search(text):
        return _from_epoch(float(epoch.group())), text[: epoch.start()] + text[epoch.end() :]
    return None, text


def spelled_like(example: Json, moment: datetime) -> Json:
    """`moment` in the spelling of an existing date, so that the agent's own parser reads it."""
    text = values.as_text(example)
    if _EPOCH.fullmatch(text):
        number = int(moment.timestamp() * (1000 if float(text) > LATEST.timestamp() else 1))
        return str(number) if isinstance(example, str) else number
    if re.fullmatch(r"\d\d\.\d\d\.\d{4}", text):
        return moment.strftime("%d.%m.%Y")
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return moment.date().isoformat()
    zoned = re.search(r"(Z|[+-]\d\d:?\d\d)$", text)
    return moment.astimezone(UTC).replace(tzinfo=UTC if zoned else None).isoformat(timespec="seconds")


@lazy.per_word(4096)
def _from_other_spelling(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(text)
        if text.endswith(("GMT", "UTC")) or moment.tzinfo:
            return _plausible(moment)
    return next((moment for moment, _span in _spelled(text)), None)


def _spelled(text: str) -> Iterator[tuple[datetime, tuple[int, int]]]:
    for gate, spellings in _SPELLINGS:
        for spelling in spellings if gate.search(text) else ():
            for match in spelling.finditer(text):
                if moment := _from_parts(match.groupdict("")):
                    yield moment, match.span()


def _from_parts(parts: dict[str, str]) -> datetime | None:
    def number(name: str) -> int:
        return int(parts[name] or 0)

    named = (index for index, names in enumerate(_MONTHS, 1) if re.fullmatch(names, parts["month"], re.IGNORECASE))
    day, month = number("day"), number("month") if parts["month"].isdigit() else next(named)
    if parts.get("unsure"):
        if day != month and max(day, month) <= 12:
            return None
        day, month = max(day, month), min(day, month)
    year = number("year") + (2000 if len(parts["year"]) == 2 else 0)
    hour = number("hour") % 12 + (12 if parts["half"].lower() == "p" else 0) if parts["half"] else number("hour")
    offset = timedelta(hours=number("zone_hours"), minutes=number("zone_minutes")) * (-1 if parts["sign"] == "-" else 1)
    try:
        return _plausible(datetime(year, month, day, hour, number("minute"), number("second"), tzinfo=UTC) - offset)
    except (ValueError, OverflowError):
        return None


def _from_epoch(number: float) -> datetime | None:
    for per_second in (1, 1e3, 1e6, 1e9):
        if _FIRST_SECOND <= number / per_second < _LAST_SECOND:
            return datetime.fromtimestamp(number / per_second, UTC)
    return None


def _plausible(moment: datetime) -> datetime | None:
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return moment.astimezone(UTC) if EARLIEST <= moment < LATEST else None
