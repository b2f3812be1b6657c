"""Dates and times in the reader's language and time zone. Babel knows the cases that Russian needs; Django does not."""

from bisect import bisect
from datetime import UTC, date, datetime, time, timedelta
from functools import cache, lru_cache
from typing import TypeVar

from babel import Locale, dates
from django.conf import settings
from django.utils import timezone, translation
from django.utils.translation import gettext as _

D = TypeVar("D", bound=date)
# What a stored document or an export gives is in ISO 8601.
Moment = datetime | date | str | None
_UNITS = sorted(seconds for _name, seconds in dates.TIMEDELTA_UNITS)


def spelled(moment: Moment, pattern: str) -> str:
    """`pattern` is in CLDR's notation. Text that is no date stays as it is."""
    if isinstance(moment, str):
        try:
            moment = datetime.fromisoformat(moment)
        except ValueError:
            return str(moment)
    if not moment:
        return ""
    return _in_words(_local(moment), pattern, _language())


def day(moment: Moment) -> str:
    return spelled(moment, "d MMM y")


def long_day(moment: Moment) -> str:
    return spelled(moment, "d MMMM y")


def own_day(moment: datetime) -> str:
    """A date that was stored without a time is read as midnight in UTC, and is the same day everywhere."""
    in_utc = moment.astimezone(UTC)
    return day(in_utc.date() if in_utc.time() == time.min else moment)


def minute(moment: Moment) -> str:
    return spelled(moment, "d MMM y, HH:mm")


def exactly(moment: datetime | str | None) -> str:
    if not moment:
        return "—"
    local = _local(datetime.fromisoformat(moment) if isinstance(moment, str) else moment)
    # Most zones have no abbreviation, only an offset such as +05.
    zone = local.tzname() or ""
    said = f"{_in_words(local.date(), 'd MMM y', _language())}, {local.time().isoformat('seconds')}"
    return f"{said} {'UTC' if zone.startswith(('+', '-')) else ''}{zone}"


def relative(moment: datetime, now: datetime) -> str:
    """In the largest whole unit."""
    seconds = abs(moment - now).total_seconds()
    if seconds < 60:
        return _("just now") if moment <= now else _("in a moment")
    unit = _UNITS[bisect(_UNITS, seconds) - 1]
    whole = seconds // unit * unit
    return _span_in_words(whole if moment > now else -whole, _language())


def _in_words(moment: date, pattern: str, language: str) -> str:
    return _day_in_words(moment, pattern, language) if type(moment) is date else _apply(moment, pattern, language)


def _apply(moment: date, pattern: str, language: str) -> str:
    return dates.parse_pattern(pattern).apply(moment, _locale(language))


# A list says the same few days and spans many times. Moments are not kept: two in different zones can be equal.
_day_in_words = lru_cache(maxsize=2048)(_apply)
_locale = cache(Locale.parse)


@lru_cache(maxsize=512)
def _span_in_words(seconds: float, language: str) -> str:
    return dates.format_timedelta(timedelta(seconds=seconds), threshold=1, add_direction=True, locale=language)


def _local(moment: D) -> D:
    if not isinstance(moment, datetime) or timezone.is_naive(moment):
        return moment
    try:
        return moment.astimezone(timezone.get_current_timezone())
    except OverflowError:
        # The last hours of the year 9999, which some agents write for “never”.
        return moment


def _language() -> str:
    return (translation.get_language() or settings.LANGUAGE_CODE).partition("-")[0]
