"""A form built from the parts of a value. It knows which were touched, and which the agent changed meanwhile."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _

from memoryadmin.rules import facts, inputs, values
from memoryadmin.rules.inputs import Input, Widget
from memoryadmin.web.forms import ReasonForm, TextField

SEEN = "seen_"
ONE_LINE = 70


def touched(data: QueryDict) -> tuple[dict[str, str], dict[str, str]]:
    """The inputs that differ from how they were shown, and the fingerprints that they were shown with."""
    seen = {name.removeprefix(SEEN): str(data[name]) for name in data if name.startswith(SEEN)}
    typed = {name: str(data[name]) for name in seen if name in data}
    return {name: text for name, text in typed.items() if inputs.fingerprint(text) != seen[name]}, seen


class ValueForm(ReasonForm):
    """Untouched inputs always show the value as it is now, and touched ones what was typed."""

    def __init__(self, data: QueryDict | None, parts: Sequence[Input], *, roomy: bool = False) -> None:
        self.typed, self.seen = touched(data) if data is not None else ({}, {})
        shown = {part.name: self.typed.get(part.name, part.shown) for part in parts}
        super().__init__(None if data is None else {**data.dict(), **shown}, initial=shown)
        self.parts = parts
        for part in parts:
            widget = _widget(part, shown[part.name], roomy)
            self.fields[part.name] = TextField(label=part.label, required=False, strip=False, widget=widget)
            self.fields[part.name].help_text = part.rule.get("description") or _hint(part)

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "field": self[part.name],
                "part": part,
                "wide": isinstance(self.fields[part.name].widget, forms.Textarea) and part.widget is not Widget.LINES,
                "overtaken": part.name in self.typed and self.seen[part.name] != part.fingerprint,
            }
            for part in self.parts
        ]

    @property
    def draft(self) -> str:
        return "\n".join(self.typed.values())

    @property
    def orphans(self) -> list[str]:
        """What was typed into inputs that no longer exist."""
        return [text for name, text in self.typed.items() if name not in self.fields]


def _widget(part: Input, text: str, roomy: bool) -> forms.Widget:
    if part.widget is Widget.CHOICE:
        return forms.Select(choices=[("", "—"), *((values.as_text(one), facts.readable(one)) for one in part.choices)])
    if part.widget is Widget.NUMBER:
        return forms.TextInput({"inputmode": "decimal"})
    if part.widget is Widget.TEXT and not roomy and "\n" not in text and len(text) <= ONE_LINE:
        return forms.TextInput()
    rows = min(max(text.count("\n") + 1 + len(text) // ONE_LINE, 2), 14)
    return forms.Textarea({"rows": rows, "class": "code" if part.widget is Widget.JSON else ""})


def _hint(part: Input) -> str:
    return {Widget.LINES: _("One per line"), Widget.JSON: _("As JSON")}.get(part.widget, "")
