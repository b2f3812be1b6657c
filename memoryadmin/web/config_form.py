"""A configuration being edited, either in the guided form or as TOML."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from memoryadmin.rules import config, inputs
from memoryadmin.rules.config import Config

LAYOUT_COLUMNS = ("namespace", "key", "person_field", "kind", "text_field")
# The other keys that the guided form offers: section, key, whether it is a list, label and hint.
OPTIONS = (
    ("store", "schema", False, _("Schema of the store"), ""),
    ("people", "dots", False, _("Written instead of a dot"), _("Only if ids such as e-mails appear in namespaces")),
    ("people", "name_fields", True, _("Name fields"), _("Profile fields, one per line")),
    ("people", "contact_fields", True, _("Contact fields"), _("Profile fields, one per line")),
    ("threads", "metadata_keys", True, _("Conversation metadata naming the owner"), _("One key per line")),
    (
        "threads",
        "id_patterns",
        True,
        _("Conversation ids naming the owner"),
        _("Such as user-{person}-*, one per line"),
    ),
)
SWITCHES = (
    ("second_approver", _("An erasure needs a second approver")),
    ("customer_page", _("Customers can be sent a link to their own page")),
)


@dataclass
class Draft:
    # In the guided form this is hidden, and carries the keys that the form does not show.
    toml: str
    as_toml: bool = False
    layouts: list[dict[str, str]] = field(default_factory=list)
    options: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, source: Config, *, as_toml: bool = False, reasons: Sequence[str] = ()) -> Self:
        data = config.to_data(source)
        layouts = [
            {"origin": str(index), "reason": reasons[index] if reasons else ""}
            | {name: layout.get(name, "") for name in LAYOUT_COLUMNS}
            for index, layout in enumerate(data["layouts"])
        ]
        options = {
            key: "\n".join(data[section][key]) if is_list else data[section].get(key, "")
            for section, key, is_list, *_words in OPTIONS
        }
        options |= {key: "on" if data["privacy"][key] else "" for key, _label in SWITCHES}
        return cls(config.to_toml(source), as_toml, layouts, options)

    @classmethod
    def posted(cls, data: QueryDict) -> Self:
        names = ("origin", *LAYOUT_COLUMNS)
        layouts = [dict(zip(names, row, strict=True)) for row in zip(*map(data.getlist, names), strict=False)]
        options = {key: str(data.get(key, "")) for _section, key, *_rest in OPTIONS}
        options |= {key: str(data.get(key, "")) for key, _label in SWITCHES}
        return cls(inputs.normalize(str(data.get("toml", ""))), "guided" not in data, layouts, options)

    @property
    def shown_options(self) -> list[dict[str, Any]]:
        return [
            {"name": key, "is_list": is_list, "label": label, "hint": hint, "text": self.options[key]}
            for _section, key, is_list, label, hint in OPTIONS
        ]

    @property
    def switches(self) -> list[tuple[str, Any, bool]]:
        return [(key, label, bool(self.options[key])) for key, label in SWITCHES]

    def config(self) -> Config:
        base = config.from_toml(self.toml)
        if self.as_toml:
            return base
        data = config.to_data(base)
        hidden = {str(index): layout for index, layout in enumerate(data["layouts"])}
        data["layouts"] = [
            hidden.get(row["origin"], {}) | {name: row[name].strip() or None for name in LAYOUT_COLUMNS}
            for row in self.layouts
            if row["namespace"].strip()
        ]
        for section, key, is_list, *_words in OPTIONS:
            lines = [line.strip() for line in self.options[key].splitlines() if line.strip()]
            data[section].pop(key, None)
            if is_list or lines:
                data[section][key] = lines if is_list else lines[0]
        data["privacy"] |= {key: on for key, _label, on in self.switches}
        return config.from_data(data)
