"""The first-run page and the settings: one form, with a live preview of whose rows are whose."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from memoryadmin.errors import InvalidInput, SetupError
from memoryadmin.rules.config import Config
from memoryadmin.services import configure, inspection
from memoryadmin.web import http, words
from memoryadmin.web.config_form import Draft


def index(request: http.Request) -> HttpResponse:
    current = configure.current(request.actor)
    context: dict[str, Any] = {"first_run": not (current and current.layouts), "kinds": words.KINDS}
    if request.method == "POST":
        draft = Draft.posted(request.POST)
        try:
            if "switch" not in request.POST:
                configure.save(request.actor, draft.config())
                messages.success(request, _("The configuration is saved."))
                return redirect("overview" if context["first_run"] else "settings")
            draft = Draft.of(draft.config(), as_toml=not draft.as_toml)
        except (InvalidInput, SetupError) as error:
            context["problem"] = str(error)
    elif context["first_run"] or "propose" in request.GET:
        schema = current.store.schema_name if current and context["first_run"] else None
        found = context["inspection"] = inspection.inspect(request.actor, schema=schema)
        draft = Draft.of(found.config, reasons=found.reasons)
    else:
        draft = Draft.of(current or Config())
    return render(request, "settings/index.html", context | {"draft": draft, **_tried(request, draft)})


@require_POST
def preview(request: http.Request) -> HttpResponse:
    return render(request, "settings/preview.html", _tried(request, Draft.posted(request.POST)))


def _tried(request: http.Request, draft: Draft) -> dict[str, Any]:
    try:
        return {"preview": configure.preview(request.actor, draft.config())}
    except (InvalidInput, SetupError) as error:
        return {"preview_problem": str(error)}
