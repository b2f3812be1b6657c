"""What views share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.db import Error
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh
from django_htmx.middleware import HtmxDetails

from memoryadmin.errors import Busy, InvalidField, InvalidInput, SetupError
from memoryadmin.services import failures, paging
from memoryadmin.services.access import Actor


class Request(HttpRequest):
    """What the middleware has added by the time a view runs."""

    actor: Actor
    htmx: HtmxDetails


def cursor(request: Request) -> str:
    return request.GET.get("after", "")


def number(request: Request, name: str) -> int:
    """Zero when the query has none."""
    return paging.offset(request.GET.get(name, ""))


def posted(request: Request) -> Any:
    """The data to bind a form to."""
    return request.POST if request.method == "POST" else None


def dialog(request: Request, template: str, context: dict[str, Any]) -> HttpResponse:
    """One template serves the dialog over a page and, when its link is opened by itself, a page of its own."""
    frame = "frames/dialog.html" if request.htmx else "frames/form_page.html"
    return render(request, template, {"frame": frame, "action": request.get_full_path(), **context})


def leave(request: Request, url: str, *, stay: bool = True) -> HttpResponse:
    """After a dialog: refresh the page under it, unless that page may be gone."""
    if not request.htmx:
        return HttpResponseRedirect(url)
    return HttpResponseClientRefresh() if stay else HttpResponseClientRedirect(url)


@contextmanager
def errors_into(form: forms.Form) -> Iterator[None]:
    """A refusal comes back inside the form, with the typing kept."""
    try:
        yield
    except (InvalidInput, SetupError, Busy) as error:
        form.add_error(
            error.name if isinstance(error, InvalidField) and error.name in form.fields else None, str(error)
        )
    except Error as error:
        if not (known := failures.explain(error)):
            raise
        form.add_error(None, str(known))


def ask(
    request: Request, form: forms.Form, save: Callable[[Any], object], *, title: str, explanation: str = "", back: str
) -> HttpResponse:
    """A small form in a dialog, whose title is also its button."""
    if form.is_valid():
        with errors_into(form):
            save(form)
            return leave(request, back)
    return dialog(request, "parts/ask.html", {"form": form, "title": title, "explanation": explanation, "back": back})
