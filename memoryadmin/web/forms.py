"""Form parts that several pages share."""

from collections.abc import Callable, Mapping
from datetime import date, datetime, time
from typing import Any, ClassVar

from django import forms
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.safestring import SafeString
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from memoryadmin.errors import InvalidInput
from memoryadmin.rules import inputs, values
from memoryadmin.services.revise import MAX_REASON_LENGTH

ANY = _("Any")
LAST_DAY = date(9000, 1, 1)


class TextField(forms.CharField):
    """Says what is wrong with a NUL, and keeps line breaks as they are stored."""

    def to_python(self, value: Any) -> str:
        text = inputs.normalize(super().to_python(value) or "")
        try:
            values.check_text(text)
        except InvalidInput as error:
            raise forms.ValidationError(str(error)) from None
        return text


class DayField(forms.DateField):
    input_formats = ["%Y-%m-%d", "%d.%m.%Y"]

    def __init__(self, **options: Any) -> None:
        super().__init__(widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"), **options)

    def validate(self, value: date | None) -> None:
        super().validate(value)
        if value and not date(1900, 1, 1) < value < LAST_DAY:
            raise forms.ValidationError(self.error_messages["invalid"])


class ReasonForm(forms.Form):
    reason = TextField(
        label=_("Why"),
        max_length=MAX_REASON_LENGTH,
        widget=forms.TextInput({"list": "reasons", "autocomplete": "off", "placeholder": _("Kept with the change")}),
        error_messages={"required": _("Say why, so that whoever reads the history understands.")},
    )


class Filter(forms.BoundField):
    """Most filters of a list are empty, and those always look the same. Drawing them takes a tenth of the page."""

    _empty: ClassVar[dict[tuple[object, ...], SafeString]] = {}

    def __str__(self) -> SafeString:
        return self._drawn(super().__str__)

    def labelled(self) -> SafeString:
        return self._drawn(lambda: render_to_string("parts/field.html", {"field": self}))

    def _drawn(self, draw: Callable[[], SafeString]) -> SafeString:
        if self.data not in (None, "") or self.errors:
            return draw()
        choices = tuple(value for value, _label in getattr(self.field, "choices", ()))
        attributes = tuple(map(str, self.field.widget.attrs.values()))
        if (key := (draw.__name__, type(self.form), self.name, choices, attributes, get_language())) not in self._empty:
            self._empty[key] = draw()
        return self._empty[key]


class FilterForm(forms.Form):
    """Filters from the URL. A malformed one is shown with its error, and the list stays empty."""

    bound_field_class = Filter
    use_required_attribute = False

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        for field in self.fields.values():
            field.required = False


def choice(label: Any, options: Mapping[str, Any], *, empty: Any = ANY) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices=[("", empty), *options.items()] if empty else list(options.items()))


def end_of(day: date | None) -> datetime | None:
    return timezone.make_aware(datetime.combine(day, time(23, 59, 59))) if day else None
