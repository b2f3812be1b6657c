"""The list of conversations, one conversation, and where a fact came from."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from memoryadmin.services import browse, origins, subjects, sync, threads
from memoryadmin.web import http, links, words
from memoryadmin.web.forms import FilterForm, TextField, choice

MESSAGES_SHOWN = 200


class Filters(FilterForm):
    q = forms.CharField(label=gettext_lazy("Part of its id"), max_length=500)
    person = forms.CharField(label=gettext_lazy("Person's id"), strip=False)
    owner = choice(gettext_lazy("Whose"), {name: label for name, label in words.OWNERS.items() if name != "shared"})
    size = choice(gettext_lazy("Size"), {"oversized": gettext_lazy("Oversized")})


class AssignForm(forms.Form):
    person = TextField(
        label=gettext_lazy("The person's id, e-mail or phone"),
        required=False,
        help_text=gettext_lazy("Leave it empty to take an earlier assignment back."),
    )


class DeleteForm(forms.Form):
    seen = forms.CharField(widget=forms.HiddenInput)


def index(request: http.Request) -> HttpResponse:
    actor, form = request.actor, Filters(request.GET)
    context = {"form": form, "status": sync.status(), "oversized": browse.oversized_above()}
    is_valid, in_all = form.is_valid(), None
    # While an id is being typed into the filter, it is not yet anybody's.
    if (person := form.cleaned_data.get("person", "")).strip() and not request.htmx:
        context["subject"] = subjects.viewed(actor, person)
    else:
        context["counts"] = counts = browse.conversation_counts(actor)
        in_all = counts["all"]
    if is_valid:
        wanted = {"cursor": http.cursor(request), **form.cleaned_data}
        context["page"] = browse.conversations(actor, estimating=True, in_all=in_all, **wanted)
    return render(request, "conversations/index.html", context)


def detail(request: http.Request) -> HttpResponse:
    """`message` is one to point at. Its page is the one shown, and otherwise the last."""
    opened = threads.read(request.actor, request.GET.get("id", ""))
    said = opened.transcript.messages
    pointed = min(http.number(request, "message"), len(said))
    start = http.number(request, "from") or max((pointed or len(said)) - 1, 0) // MESSAGES_SHOWN * MESSAGES_SHOWN + 1
    context = {
        "opened": opened,
        "said": said[start - 1 : start - 1 + MESSAGES_SHOWN],
        "pointed": pointed,
        "earlier": max(start - MESSAGES_SHOWN, 1) if start > 1 else 0,
        "later": start + MESSAGES_SHOWN if start + MESSAGES_SHOWN <= len(said) else 0,
    }
    return render(request, "conversations/detail.html", context)


def assign(request: http.Request) -> HttpResponse:
    thread_id = request.GET.get("id", "")

    def save(form: AssignForm) -> None:
        person = threads.assign(request.actor, thread_id, form.cleaned_data["person"])
        messages.success(request, _("Assigned.") if person else _("It is no longer assigned by hand."))

    explanation = _("It will be exported and erased with that person.")
    form, back = AssignForm(http.posted(request)), links.conversation(thread_id)
    return http.ask(request, form, save, title=_("Assign"), explanation=explanation, back=back)


def delete(request: http.Request) -> HttpResponse:
    thread, owner = threads.describe(request.actor, request.GET.get("id", ""))
    form = DeleteForm(http.posted(request), initial={"seen": thread.version})
    if form.is_valid():
        with http.errors_into(form):
            threads.delete(request.actor, thread.id, seen=form.cleaned_data["seen"])
            messages.success(request, _("The conversation is deleted."))
            return http.leave(request, links.url("conversations", person=owner.person), stay=False)
    context = {"form": form, "thread": thread, "owner": owner, "back": links.conversation(thread.id)}
    return http.dialog(request, "conversations/delete.html", context)


def origin(request: http.Request) -> HttpResponse:
    found = origins.trace(request.actor, links.ref_from(request.GET))
    back = links.home_of(found.examined.address, found.examined.owner.person)
    return http.dialog(request, "conversations/origin.html", {"origin": found, "back": back})
