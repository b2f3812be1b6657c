from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memoryadmin.models import Request
from memoryadmin.services import requests
from memoryadmin.web import words
from memoryadmin.web.forms import DayField, TextField, choice


class GroundsForm(forms.Form):
    regime = choice(_("Law"), words.REGIMES, empty=None)
    ground = choice(_("Ground"), words.GROUNDS, empty=None)
    received_on = DayField(label=_("Received on"), initial=timezone.localdate)
    reference = TextField(label=_("Ticket or letter"), required=False, max_length=200)

    @property
    def details(self) -> requests.Details:
        given = {name: self.cleaned_data[name] for name in vars(requests.Details()) if name in self.cleaned_data}
        return requests.Details(**given)


class DetailsForm(GroundsForm):
    assignee = forms.ChoiceField(label=_("Assigned to"), required=False)
    identity = forms.ChoiceField(label=_("Identity"), required=False, choices=Request.Identity.choices)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        names = dict.fromkeys([*requests.assignees(), *filter(None, [self.initial.get("assignee")])])
        self.fields["assignee"].choices = [("", _("Nobody")), *((name, name) for name in names)]  # type: ignore[attr-defined]


class NewRequestForm(DetailsForm):
    people = TextField(
        label=_("Whose data"),
        widget=forms.Textarea({"rows": 2}),
        help_text=_("An id, e-mail or phone. If the person has several ids, put each on its own line."),
    )
    kind = forms.ChoiceField(label=_("They ask for"), choices=Request.Kind.choices)
    note = TextField(label=_("Note"), required=False, max_length=5000, widget=forms.Textarea({"rows": 2}))

    field_order = ["people", "kind"]


class NoteForm(forms.Form):
    text = TextField(label=_("Note"), max_length=5000, widget=forms.Textarea({"rows": 3}))


class ExplanationForm(forms.Form):
    reason = TextField(
        label=_("Reason"),
        max_length=2000,
        widget=forms.Textarea({"rows": 3}),
        help_text=_("The reply to the customer gives this reason. It stays with the request, so quote no memory."),
    )
