from datetime import timedelta

from django import forms
from django.http import HttpResponse, QueryDict
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from memoryadmin.services import add as add_service
from memoryadmin.web import http, links, outcomes, tags, value_forms, words
from memoryadmin.web.forms import DayField, ReasonForm, TextField, end_of

NOTE_DAYS = 7


class AddForm(ReasonForm):
    text = TextField(label=gettext_lazy("What should the agent remember?"), widget=forms.Textarea({"rows": 3}))
    expires = DayField(
        label=gettext_lazy("Expires at the end of"),
        help_text=gettext_lazy("A fixed date, in your time zone: the agent's reads do not renew it."),
    )
    target = forms.ChoiceField(label=gettext_lazy("Where"))

    def __init__(
        self, data: QueryDict | None, targets: list[add_service.Target], *, note: bool, **initial: str
    ) -> None:
        super().__init__(data, initial={"expires": timezone.localdate() + timedelta(days=NOTE_DAYS), **initial})
        self.fields["target"].choices = [(target.id, _place(target)) for target in targets]  # type: ignore[attr-defined]
        if not note:
            del self.fields["expires"]


def add(request: http.Request) -> HttpResponse:
    person, note = request.GET.get("person", ""), "note" in request.GET
    targets = add_service.targets(request.actor, person, expiring=note)
    if "keep_both" in request.POST:
        # From a conflict: what was typed there becomes a fact of its own.
        text = "\n".join(value_forms.touched(request.POST)[0].values()) or request.POST.get("draft", "")
        form = AddForm(None, targets, note=note, text=text, reason=request.POST.get("reason", ""))
    else:
        form = AddForm(http.posted(request), targets, note=note)
    if form.is_valid():
        data = form.cleaned_data
        with http.errors_into(form):
            result = add_service.add(
                request.actor,
                person,
                target_id=data["target"],
                text=data["text"],
                expires_at=end_of(data.get("expires")),
                reason=data["reason"],
            )
            return outcomes.saved(request, result, _("Added."))
    return http.dialog(
        request, "facts/add.html", {"form": form, "note": note, "targets": targets, "back": links.person(person)}
    )


def _place(target: add_service.Target) -> str:
    if target.row and target.row.memory.expires_at:
        return _("The list %(key)s, which expires, and this fact with it") % {"key": target.row.key}
    place = f"{words.word(target.kind)}: {tags.labels(target.prefix)}"
    return _("%(place)s, in the list %(key)s") % {"place": place, "key": target.row.key} if target.row else place
