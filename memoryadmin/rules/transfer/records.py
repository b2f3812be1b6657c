"""One memory as a line of JSON. This is a released format: see docs/transfer.md."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

import simplejson

from memoryadmin.errors import InvalidInput
from memoryadmin.i18n import gettext as _
from memoryadmin.rules import dates, masking, patterns, values
from memoryadmin.rules.patterns import Address
from memoryadmin.rules.values import Json

FORMAT = 1
MAX_LINE = 8 * 1024 * 1024
MAX_DEPTH = values.MAX_PARSED_DEPTH
# PostgreSQL cannot index much more.
MAX_ADDRESS_BYTES = 2000
MAX_TTL_MINUTES = 2**31 - 1
DATES = ("created_at", "updated_at", "expires_at")
FIELDS = ("namespace", "key", "value", *DATES, "ttl_minutes", "format", "first", "last")

_SPELLINGS = {name.replace("_", ""): name for name in FIELDS} | {"prefix": "namespace"}
# JSON allows these inside a string, and some readers take them for the end of a line.
_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")


class Record(NamedTuple):
    line: int
    address: Address
    raw: str
    created_at: datetime | None = None
    updated_at: datetime | None = None
    expires_at: datetime | None = None
    ttl_minutes: int | None = None
    # False when the line says nothing of expiry, which is not the same as "never".
    states_expiry: bool = True


class Problem(NamedTuple):
    # Zero for the file as a whole.
    line: int
    cause: str


def as_line(record: Record, *, first: bool, last: bool) -> str:
    """Every line is a memory, so the version and the marks of the two ends are fields, not lines of their own."""
    moments = {name: getattr(record, name) for name in DATES}
    fields = {
        "namespace": patterns.split(record.address.prefix),
        "key": record.address.key,
        "value": simplejson.RawJSON(record.raw),
        **{name: moment and moment.astimezone(UTC).isoformat() for name, moment in moments.items()},
        "ttl_minutes": record.ttl_minutes,
        "format": FORMAT,
        **{name: True for name, marked in (("first", first), ("last", last)) if marked},
    }
    return _LINE_BREAKS.sub(lambda found: f"\\u{ord(found.group()):04x}", values.dumps(fields)) + "\n"


def parse(text: str) -> Json:
    """Numbers come back as PostgreSQL would return them, so that fingerprints agree."""
    if len(text) > MAX_LINE:
        raise InvalidInput(too_long())
    try:
        if text.count("[") + text.count("{") > MAX_DEPTH and isinstance(values.loads(text), simplejson.RawJSON):
            raise InvalidInput(too_deep())
        return _DECODER.decode(text)
    except simplejson.JSONDecodeError as error:
        if text.startswith(("NaN", "Infinity", "-Infinity"), error.pos):
            raise InvalidInput(_("PostgreSQL cannot store NaN or Infinity in JSON. Write null instead.")) from None
        if error.lineno > 1:
            raise InvalidInput(
                _("This is not valid JSON: check line %(line)d of this memory.") % {"line": error.lineno}
            ) from None
        raise InvalidInput(_("This is not valid JSON: check column %(column)d.") % {"column": error.colno}) from None
    except ArithmeticError:
        raise InvalidInput(_number_too_long()) from None


def named(item: Json) -> tuple[dict[str, Json], list[str]]:
    """The fields that we know, under their own names, and the names of the others."""
    if not isinstance(item, dict):
        raise InvalidInput(_("This is not an object with a namespace, a key and a value."))
    fields, others = {}, []
    for spelling, held in item.items():
        if (name := _field_name(spelling)) is None:
            others.append(spelling)
        elif name in fields:
            raise InvalidInput(_("The field %(name)r appears twice in one object.") % {"name": name})
        else:
            fields[name] = held
    return fields, others


def record(line: int, fields: Mapping[str, Json], *, now: datetime) -> Record:
    """What an export holds is taken as it was stored. Anything else must be what LangGraph's `put` would accept."""
    if exported := "format" in fields:
        _check_format(fields["format"])
    if missing := [name for name in FIELDS[:3] if name not in fields]:
        raise InvalidInput(_("A field is missing: %(names)s.") % {"names": ", ".join(missing)})
    if not (exported or isinstance(fields["value"], dict)):
        raise InvalidInput(_('The value must be an object, such as {"text": "…"}, or the agent\'s searches fail.'))
    address = Address(_prefix(fields["namespace"], exported), _text(fields["key"], _("The key must be a string.")))
    raw = values.dumps(fields["value"])
    values.check_text("".join([*address, raw]))
    if "\\u0000" in raw.replace("\\\\", ""):
        values.check_text("\x00")
    if len("".join(address).encode()) > MAX_ADDRESS_BYTES:
        raise InvalidInput(
            _("The namespace and key are too long: the limit is %(limit)d bytes.") % {"limit": MAX_ADDRESS_BYTES}
        )
    created_at, updated_at, expires_at = (_moment(name, fields.get(name)) for name in DATES)
    ttl_minutes = _minutes(fields.get("ttl_minutes"))
    if ttl_minutes is not None and not (expires_at or exported):
        expires_at = now + timedelta(minutes=ttl_minutes)
    states_expiry = "expires_at" in fields or "ttl_minutes" in fields
    return Record(line, address, raw, created_at, updated_at, expires_at, ttl_minutes, states_expiry)


def is_under(prefix: str, namespace: str) -> bool:
    return not namespace or f"{prefix}.".startswith(f"{namespace}.")


def too_long() -> str:
    return _("This memory is too large: the limit is %(limit)d MB.") % {"limit": MAX_LINE // 1024**2}


def too_deep() -> str:
    return _("This memory is nested too deeply: the limit is %(limit)d levels.") % {"limit": MAX_DEPTH}


@lru_cache(maxsize=64)
def _field_name(spelling: str) -> str | None:
    return _SPELLINGS.get(re.sub(r"[\s_-]", "", spelling).lower())


def _check_format(given: Json) -> None:
    if values.as_text(given) not in (str(FORMAT), f"{FORMAT}.0"):
        raise InvalidInput(
            _("This release reads format %(format)d only. Upgrade memoryadmin to read this file.") % {"format": FORMAT}
        )


def _prefix(namespace: Json, exported: bool) -> str:
    wrong = _("The namespace must be a list of labels, or labels joined by dots.")
    labels = namespace.split(".") if isinstance(namespace, str) else namespace
    if not (isinstance(labels, list) and labels):
        raise InvalidInput(wrong)
    labels = [_text(label, wrong) for label in labels]
    if any("." in label for label in labels):
        raise InvalidInput(_("A label of the namespace holds a dot. Write it as the agents do."))
    if not exported and (not all(labels) or labels[0] == "langgraph"):
        raise InvalidInput(_("LangGraph allows no empty label, and no namespace that begins with “langgraph”."))
    return ".".join(labels)


def _text(given: Json, otherwise: str) -> str:
    """The number 42 is the label or the key `42`."""
    if isinstance(given, str) or type(given) is int:
        return str(given)
    raise InvalidInput(otherwise)


def _moment(name: str, given: Json) -> datetime | None:
    if given is None or given == "":
        return None
    try:
        # `dates.parse` takes only the years that a fact could be from, and an expiry may lie beyond them.
        moment = datetime.fromisoformat(given if isinstance(given, str) and "-" in given else "")
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        if spelled := dates.parse(given):
            return spelled
    raise InvalidInput(
        _("%(name)s is not a date, or could mean two. Write it like 2026-10-04T09:30:00Z.") % {"name": name}
    )


def _minutes(given: Json) -> int | None:
    """Rounded up: the column holds whole minutes, and with zero the first read would expire the memory."""
    if given is None or given == "":
        return None
    if isinstance(given, str) and re.fullmatch(r"[0-9]{1,10}(\.[0-9]{1,20})?", given.strip()):
        given = Decimal(given)
    if not (values.is_number(given) and 0 <= given <= MAX_TTL_MINUTES):
        raise InvalidInput(_("ttl_minutes must be a number from 0 to %(limit)d.") % {"limit": MAX_TTL_MINUTES})
    return math.ceil(Decimal(given))


def _number_too_long() -> str:
    return _("A number is too long: the limit is %(limit)d digits.") % {"limit": values.MAX_EXPONENT}


def _decimal(digits: str) -> Decimal:
    if len(digits) > values.MAX_EXPONENT or abs((number := Decimal(digits)).adjusted()) > values.MAX_EXPONENT:
        raise InvalidInput(_number_too_long())
    return Decimal(format(number or number.copy_abs(), "f"))


def _integer(digits: str) -> int:
    if len(digits) > values.MAX_EXPONENT:
        raise InvalidInput(_number_too_long())
    return int(digits)


def _object(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    if len(found := dict(pairs)) < len(pairs):
        repeated = next(name for name, _held in pairs if found.pop(name, values.MISSING) is values.MISSING)
        name = masking.masked(repeated[:1000])[:60]
        raise InvalidInput(_("The field %(name)r appears twice in one object.") % {"name": name})
    return found


_DECODER = simplejson.JSONDecoder(parse_float=_decimal, parse_int=_integer, object_pairs_hook=_object)
