"""When a privacy request must be answered."""

import re
from datetime import date, timedelta
from enum import StrEnum

from dateutil.relativedelta import relativedelta
from pydantic import BaseModel, ConfigDict, field_validator

from memoryadmin.errors import InvalidInput
from memoryadmin.i18n import gettext as _

_PERIOD = re.compile(r"([1-9][0-9]{0,2}) (month|day|working day)s?")


class Regime(StrEnum):
    GDPR = "gdpr"
    CCPA = "ccpa"
    FZ152 = "152-fz"


class Ground(StrEnum):
    REQUEST = "request"  # The person's own request.
    INACCURATE = "inaccurate"  # The data is inaccurate, unlawfully obtained or unnecessary.
    STOP = "stop"  # A demand to stop processing.
    CONSENT = "consent"  # Consent was withdrawn, or the purpose is achieved.


def _parse(period: str) -> tuple[int, str]:
    match = _PERIOD.fullmatch(" ".join(period.lower().split()))
    if not match:
        raise ValueError(
            _('"%(period)s" is not a period. Write 1 to 999 and a unit: "1 month", "45 days" or "10 working days".')
            % {"period": period}
        )
    return int(match[1]), match[2]


class Deadline(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    period: str
    extension: str | None = None

    @field_validator("period", "extension")
    @classmethod
    def _is_period(cls, text: str | None) -> str | None:
        if text is not None:
            _parse(text)
        return text


DEFAULTS: dict[str, Deadline] = {
    "gdpr": Deadline(period="1 month", extension="2 months"),
    "ccpa": Deadline(period="45 days", extension="45 days"),
    "152-fz.access": Deadline(period="10 working days", extension="5 working days"),
    "152-fz.inaccurate": Deadline(period="7 working days"),
    "152-fz.stop": Deadline(period="10 working days", extension="5 working days"),
    "152-fz.consent": Deadline(period="30 days"),
}


def rule_name(regime: str, ground: str, kind: str) -> str:
    """The key in `DEFAULTS` for a request for erasure, access, correction or restriction."""
    if Regime(regime) is not Regime.FZ152:
        return str(regime)
    if kind == "access":
        return f"{regime}.access"
    if ground == Ground.REQUEST:
        ground = Ground.INACCURATE if kind == "correction" else Ground.STOP
    return f"{regime}.{Ground(ground)}"


def check_country(code: str) -> str:
    """The code in capitals, if there is a calendar of holidays for it."""
    from holidays.registry import COUNTRIES

    country = code.strip().upper()
    if not any(country in codes for _class_name, *codes in COUNTRIES.values()):
        raise ValueError(
            _('There is no calendar of holidays for "%(code)s". Use a two-letter country code, such as RU or DE.')
            % {"code": code}
        )
    return country


def due(deadline: Deadline, received: date, *, extended: bool, country: str) -> date:
    """The last day to answer on. Counting starts the day after receipt."""
    count, unit = _parse(deadline.period)
    if not extended:
        return _after(received, count, unit, country)
    if deadline.extension is None:
        raise InvalidInput(_("This deadline cannot be extended. Answer by the original date, or refuse with a reason."))
    extra, extra_unit = _parse(deadline.extension)
    if extra_unit == unit:
        # In one step, or 31 January would clamp to February's end and lose those days for good.
        return _after(received, count + extra, unit, country)
    return _after(_after(received, count, unit, country), extra, extra_unit, country)


def _after(start: date, count: int, unit: str, country: str) -> date:
    if unit == "month":
        return start + relativedelta(months=count)
    if unit == "day":
        return start + timedelta(days=count)
    import holidays

    return holidays.country_holidays(check_country(country)).get_nth_working_day(start, count)
