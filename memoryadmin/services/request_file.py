"""All that a request's page shows."""

from dataclasses import dataclass

from memoryadmin.models import Person, Protection, Receipt, Request, RequestNote
from memoryadmin.rules.config import PrivacySection
from memoryadmin.services import limits, people, requests, revise, snapshots
from memoryadmin.services.access import Actor
from memoryadmin.services.attachment import attach
from memoryadmin.services.request_handling import matches_somebody


@dataclass(frozen=True)
class File:
    request: Request
    people: list[tuple[str, Person | None]]
    notes: list[RequestNote]
    # The facts that it is limited to. An empty text is one that has changed or gone.
    facts: list[str]
    receipt: Receipt | None
    matches: bool
    on_hold: bool
    privacy: PrivacySection


def open_file(actor: Actor, request_id: int) -> File:
    request, attachment = requests.get(actor, request_id), attach()
    named = people.named(request.people)
    held = limits.people_inside(request.people) if actor.limit else request.people
    return File(
        request=request,
        people=[(person, named.get(person)) for person in request.people],
        notes=list(request.notes.order_by("id")),
        facts=chosen_facts(request),
        receipt=Receipt.objects.filter(request=request).first(),
        matches=bool(request.closed_at or named or not attachment.confirmed or matches_somebody(request)),
        on_hold=Protection.objects.filter(person__any=held, kind=Protection.Kind.HOLD).exists(),
        privacy=attachment.config.privacy,
    )


def chosen_facts(request: Request) -> list[str]:
    attachment, texts = attach(), []
    for ref in requests.refs(request):
        try:
            texts.append(snapshots.describe(*revise.locate(attachment, ref)) or "—")
        except revise.Conflict:
            texts.append("")
    return texts
