"""Where a fact came from and when, as far as its value says."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from memoryadmin.rules import dates, lazy, values
from memoryadmin.rules.config import Layout
from memoryadmin.rules.values import MISSING, Json, Path

MAX_SOURCE_LENGTH = 200
OTHER_CHANNEL = "other"

USUAL_FIELDS = {
    "source": ("source", "origin", "source_id", "provenance", "источник"),
    "date": (
        *("date", "recorded_at", "timestamp", "created_at", "createdAt", "created", "saved_at", "added_at"),
        *("learned_at", "observed_at", "stored_at", "updated_at", "updatedAt", "last_updated", "ts", "дата"),
    ),
    "confirmed": ("confirmed_at", "last_confirmed", "last_confirmed_at", "confirmed", "verified_at", "last_verified"),
    "confidence": ("confidence",),
}
_CONTAINERS = ("metadata", "meta", "content")
_DATED_ROLES = ("date", "confirmed")
_SITE = re.compile(r"https?://(?:[^/@]*@)?([^/:?#]+)", re.IGNORECASE)
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")
_END_OF_HEAD = re.compile(r"[:/#@(]")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True)
class Provenance:
    source: str = ""
    dated: datetime | None = None
    confirmed: datetime | None = None
    confidence: str = ""

    @property
    def channel(self) -> str:
        return channel_of(self.source)


UNKNOWN = Provenance()


def locate(value: Json, layout: Layout | None) -> dict[str, Path]:
    """Where a value keeps its source, date, confirmation and confidence: as configured, else under a usual name."""
    found: dict[str, Path] = {}
    if not isinstance(value, dict):
        return found
    nested = [name for name in _CONTAINERS if name in value and isinstance(value[name], dict)]
    for role, configured in _configured(layout):
        if configured:
            paths = [values.field_path(configured)]
        else:
            names = USUAL_FIELDS[role]
            paths = [(name,) for name in names if name in value]
            for container in nested:
                paths += [(container, name) for name in names if name in value[container]]
        for path in paths:
            item = values.get(value, path)
            if item is not MISSING and (role not in _DATED_ROLES or not item or dates.parse(item)):
                found[role] = path
                break
    return found


def read(value: Json, paths: dict[str, Path], inherited: Provenance) -> Provenance:
    """`inherited` is the row's provenance, which a fact in a list falls back on."""
    if not paths:
        return inherited
    source = _source_text(values.get(value, paths["source"])) if "source" in paths else ""
    dated = dates.parse(values.get(value, paths["date"])) if "date" in paths else None
    confirmed = dates.parse(values.get(value, paths["confirmed"])) if "confirmed" in paths else None
    confidence = values.get(value, paths["confidence"]) if "confidence" in paths else None
    return Provenance(
        source or inherited.source,
        dated or _date_in(source) or inherited.dated,
        confirmed or inherited.confirmed,
        inherited.confidence if confidence is None else values.as_text(confidence),
    )


@lru_cache(maxsize=4096)
def channel_of(source: str) -> str:
    """The kind of place that a source names: `chat` for `chat-2026-10-04`, the site for a URL."""
    if not source:
        return ""
    if site := _SITE.match(source):
        return site.group(1).lower()
    if "@" in source and _EMAIL.fullmatch(source):
        return "email"
    return _channel_named(_UUID.sub("0", _END_OF_HEAD.split(dates.find(source)[1].lower(), 1)[0]))


@lazy.per_word(1024)
def _channel_named(head: str) -> str:
    words: list[str] = []
    for word in re.findall(r"[^\W_]+", head):
        if not word.isalpha() or re.fullmatch("[a-f]{8,}", word):
            break
        words.append(word)
    # A lone letter before a number is the start of an id, as in chat-c-1042.
    return "-".join(words[:-1] if len(words) > 1 and len(words[-1]) == 1 else words) or OTHER_CHANNEL


@lazy.per_word(4096)
def conversation_ids(source: str) -> frozenset[str]:
    """What a source may name: `chat:abc` and `chat-abc` may both be the conversation `abc`."""
    return frozenset([source, re.split(r"[\s:/#=_-]", source, maxsplit=1)[-1], *re.split(r"[\s:/#=]", source)])


@lru_cache(maxsize=4096)
def _date_in(source: str) -> datetime | None:
    return dates.find(source)[0]


def _configured(layout: Layout | None) -> Iterable[tuple[str, str | None]]:
    """Each role, with the field that the layout names for it."""
    if layout is None:
        return dict.fromkeys(USUAL_FIELDS).items()
    return (
        ("source", layout.source_field),
        ("date", layout.date_field),
        ("confirmed", layout.confirmed_field),
        ("confidence", layout.confidence_field),
    )


def _source_text(held: Json) -> str:
    if isinstance(held, str):
        return held.strip()[:MAX_SOURCE_LENGTH]
    parts = [values.as_text(leaf).strip() for _path, leaf in values.leaves(held) if leaf not in (None, "", [], {})]
    return " ".join(parts).strip()[:MAX_SOURCE_LENGTH]
