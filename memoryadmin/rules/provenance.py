"""Where a fact came from and when, as far as its value says."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from memoryadmin.rules import dates, values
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
_CONTAINERS: tuple[Path, ...] = ((), ("metadata",), ("meta",), ("content",))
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


def locate(value: Json, layout: Layout | None) -> dict[str, Path]:
    """Where a value keeps its source, date, confirmation and confidence: as configured, else under a usual name."""
    found: dict[str, Path] = {}
    if not isinstance(value, dict):
        return found
    containers = [(path, inner) for path in _CONTAINERS if isinstance(inner := values.get(value, path), dict)]
    for role, names in USUAL_FIELDS.items():
        if configured := getattr(layout, f"{role}_field", None):
            paths = [values.field_path(configured)]
        else:
            paths = [(*path, name) for path, inner in containers for name in names if name in inner]
        for path in paths:
            item = values.get(value, path)
            if item is not MISSING and (role in ("source", "confidence") or not item or dates.parse(item)):
                found[role] = path
                break
    return found


def read(value: Json, paths: dict[str, Path], inherited: Provenance) -> Provenance:
    """`inherited` is the row's provenance, which a fact in a list falls back on."""
    held = {role: values.get(value, path) for role, path in paths.items()}
    source = _source_text(held.get("source"))
    confidence = held.get("confidence")
    return Provenance(
        source=source or inherited.source,
        dated=dates.parse(held.get("date")) or _date_in(source) or inherited.dated,
        confirmed=dates.parse(held.get("confirmed")) or inherited.confirmed,
        confidence=inherited.confidence if confidence is None else values.as_text(confidence),
    )


@lru_cache(maxsize=4096)
def channel_of(source: str) -> str:
    """The kind of place that a source names: `chat` for `chat-2026-10-04`, the site for a URL."""
    if not source:
        return ""
    if site := re.match(r"https?://(?:[^/@]*@)?([^/:?#]+)", source, re.IGNORECASE):
        return site.group(1).lower()
    if re.fullmatch(r"[^@\s]+@[^@\s]+\.\w+", source):
        return "email"
    head = re.split(r"[:/#@(]", _UUID.sub("0", dates.find(source)[1].lower()))[0]
    words: list[str] = []
    for word in re.findall(r"[^\W_]+", head):
        if not word.isalpha() or re.fullmatch("[a-f]{8,}", word):
            break
        words.append(word)
    # A lone letter before a number is the start of an id, as in chat-c-1042.
    return "-".join(words[:-1] if len(words) > 1 and len(words[-1]) == 1 else words) or OTHER_CHANNEL


def conversation_ids(source: str) -> set[str]:
    """What a source may name: `chat:abc` and `chat-abc` may both be the conversation `abc`."""
    return {source, re.split(r"[\s:/#=_-]", source, maxsplit=1)[-1], *re.split(r"[\s:/#=]", source)}


@lru_cache(maxsize=4096)
def _date_in(source: str) -> datetime | None:
    return dates.find(source)[0]


def _source_text(held: Json) -> str:
    parts = [values.as_text(leaf).strip() for _path, leaf in values.leaves(held) if leaf not in (None, "", [], {})]
    return " ".join(parts).strip()[:MAX_SOURCE_LENGTH]
