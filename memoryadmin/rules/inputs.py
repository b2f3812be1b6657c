"""One part of a value as a form field: how it is shown, and how typing becomes JSON of the same type."""

import re
from dataclasses import dataclass, field
from enum import StrEnum

from memoryadmin.errors import InvalidInput
from memoryadmin.i18n import gettext as _
from memoryadmin.rules import masking, values
from memoryadmin.rules.profile_schema import Schema
from memoryadmin.rules.values import MISSING, Json, Path


class Widget(StrEnum):
    TEXT = "text"
    NUMBER = "number"
    CHOICE = "choice"
    LINES = "lines"
    JSON = "json"


@dataclass(frozen=True)
class Input:
    key: str
    path: Path
    label: str
    value: Json
    rule: Schema = field(default_factory=dict)
    masker: masking.Masker = masking.NOTHING

    @property
    def name(self) -> str:
        """Stays the same when the agent adds or removes other fields."""
        return "f" + values.digest([self.key, self.path])[:12]

    @property
    def widget(self) -> Widget:
        if self.choices and not self.is_masked:
            return Widget.CHOICE
        if self._type == "array":
            plain = self.rule.get("items", {}) if isinstance(self.rule.get("items"), dict) else {}
            items = self.value if isinstance(self.value, list) else []
            fits = all(isinstance(item, str) and item == item.strip() and len(item.splitlines()) == 1 for item in items)
            return (
                Widget.LINES if fits and "$ref" not in plain and plain.get("type") in (None, "string") else Widget.JSON
            )
        return {"string": Widget.TEXT, "number": Widget.NUMBER, "integer": Widget.NUMBER}.get(self._type, Widget.JSON)

    @property
    def choices(self) -> list[Json]:
        options = list(self.rule.get("enum", [True, False] if self._type == "boolean" else []))
        if options and not self._empty and not any(values.same(self.value, option) for option in options):
            options.append(self.value)
        return [option for option in options if option is not None]

    @property
    def shown(self) -> str:
        if self._empty:
            return ""
        if self.widget is Widget.JSON:
            return self.masker.json(self.value)
        safe = self.masker.value(self.value, numbered=True)
        return "\n".join(safe) if self.widget is Widget.LINES else normalize(values.as_text(safe))

    @property
    def is_masked(self) -> bool:
        return not self._empty and not values.same(self.masker.value(self.value), self.value)

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.shown)

    def parse(self, typed: str) -> Json:
        """An emptied field keeps its place, because the agent's code may expect it."""
        values.check_text(typed)
        if self.is_masked:
            typed = self.masker.unmask(typed, original=values.dumps(self.value), in_json=self.widget is Widget.JSON)
        if self.widget is Widget.LINES:
            return [line.strip() for line in typed.splitlines() if line.strip()]
        if not typed.strip():
            return self._emptied()
        if self.widget is Widget.CHOICE:
            return next((option for option in self.choices if values.as_text(option) == typed), typed)
        if self.widget is Widget.NUMBER:
            return _number(typed)
        return values.parse_typed(typed) if self.widget is Widget.JSON else self._spaced_as_before(typed)

    def _spaced_as_before(self, typed: str) -> str:
        """Browsers and people add and drop outer spaces and rewrite line breaks without meaning to."""
        old = self.value if isinstance(self.value, str) and self.value.strip() else "-"
        typed = typed.replace("\n", "\r\n") if "\r\n" in old else typed
        return old[: len(old) - len(old.lstrip())] + typed + old[len(old.rstrip()) :]

    @property
    def _empty(self) -> bool:
        return self.value is MISSING or self.value is None

    @property
    def _declared_types(self) -> list[str]:
        rules = [self.rule, *(rule for rule in self.rule.get("anyOf", ()) if isinstance(rule, dict))]
        named = [rule["type"] for rule in rules if "type" in rule]
        return [name for names in named for name in ([names] if isinstance(names, str) else names)]

    @property
    def _type(self) -> str:
        declared = next((name for name in self._declared_types if name != "null"), None)
        if self._empty or (declared in ("number", "integer", "string") and not isinstance(self.value, dict | list)):
            return declared or "string"
        if values.is_number(self.value):
            return "number"
        return {bool: "boolean", str: "string", list: "array"}.get(type(self.value), "object")

    def _emptied(self) -> Json:
        if self.rule:
            return None if "null" in self._declared_types else MISSING
        return "" if self.widget is Widget.TEXT else None


def normalize(text: str) -> str:
    """Browsers send every line break as CRLF."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def fingerprint(text: str) -> str:
    """Sent with a form beside each field, to tell afterwards whether it was touched."""
    return values.digest(normalize(text))[:16]


def _number(typed: str) -> Json:
    text = "".join(typed.split())
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        raise InvalidInput(_("A comma here could mean thousands or decimals. Write 1234 or 1.234."))
    text = text.replace(",", ".")
    if not re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", text):
        raise InvalidInput(_("Enter a number, such as 12 or 12.5."))
    return values.parse_typed(text)
