"""The field in which an admin limits an account or a token."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _


class NamespacesField(forms.Field):
    """One on each line."""

    def __init__(self) -> None:
        super().__init__(
            label=_("Limit to namespaces (optional)"),
            required=False,
            widget=forms.Textarea({"rows": 2, "spellcheck": "false"}),
            help_text=_(
                "One on each line, with labels joined by dots, such as acme or memories.acme. All below it is "
                "included, and * stands for one label. Empty means the whole store. An admin cannot be limited."
            ),
        )

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[str]:
        return [line.strip() for line in (value or "").splitlines() if line.strip()]
