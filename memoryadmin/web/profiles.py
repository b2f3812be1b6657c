from contextlib import suppress

from django import forms
from django.http import HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from memoryadmin.errors import NotFound
from memoryadmin.rules.patterns import Address
from memoryadmin.services import profiles
from memoryadmin.services.revise import Conflict
from memoryadmin.web import http, links, outcomes
from memoryadmin.web.forms import TextField
from memoryadmin.web.value_forms import ValueForm


class ProfileForm(ValueForm):
    new_name = TextField(label=gettext_lazy("New field"), required=False, max_length=100)
    new_value = TextField(label=gettext_lazy("Its value"), required=False)

    def clean(self) -> None:
        if self.cleaned_data.get("new_value") and self.cleaned_data.get("new_name") == "":
            raise forms.ValidationError({"new_name": _("Give the new field a name.")})


def change(request: http.Request) -> HttpResponse:
    address = links.address_from(request.GET)
    profile, form = _open(request, address)
    if profile and form.is_valid():
        data = form.cleaned_data
        new_field = (data["new_name"], data["new_value"]) if data["new_name"] else None
        with suppress(Conflict, NotFound), http.errors_into(form):
            result = profiles.save(
                request.actor, address, typed=form.typed, seen=form.seen, new_field=new_field, reason=data["reason"]
            )
            return outcomes.saved(request, result, _("The profile is saved."), address)
        if not form.errors:
            profile, form = _open(request, address)
    back = links.home_of(address, profile.first.owner.person if profile else "")
    overtaken = any(row["overtaken"] for row in form.rows)
    return http.dialog(
        request, "facts/profile.html", {"form": form, "profile": profile, "overtaken": overtaken, "back": back}
    )


def _open(request: http.Request, address: Address) -> tuple[profiles.Profile | None, ProfileForm]:
    try:
        profile = profiles.open_profile(request.actor, address, viewing=request.method == "GET")
    except NotFound:
        if request.method == "GET":
            raise
        return None, ProfileForm(request.POST, [])
    return profile, ProfileForm(http.posted(request), profile.inputs)
