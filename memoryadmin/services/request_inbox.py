"""The lists of privacy requests, and how many each holds."""

from datetime import timedelta

from django.db.models import Count, Q
from django.utils import timezone

from memoryadmin.models import Request
from memoryadmin.models.requests import DUE_SOON_DAYS
from memoryadmin.services import paging, people, requests
from memoryadmin.services.access import Actor, Permission

State = Request.State


def inbox(actor: Actor, *, view: str = "", query: str = "", cursor: str = "") -> paging.Page[Request]:
    """Open ones by deadline, or closed ones newest first."""
    actor.require(Permission.OPEN_REQUESTS, honours_limit=True)
    rows = requests.visible().filter(_views(actor)[view or "open"]).defer("previewed", "decisions", "clues")
    if query:
        rows = rows.filter(Q(people__overlap=[query, *people.resolve([query])[query]]) | Q(reference__icontains=query))
    return paging.numbered(rows.order_by(*(("-closed_at", "-id") if view == "closed" else ("due_on", "id"))), cursor)


def counts(actor: Actor) -> dict[str, int]:
    views = {name: Count("id", filter=condition) for name, condition in _views(actor).items()}
    return requests.visible().aggregate(**views) if actor.can(Permission.OPEN_REQUESTS) else {}


def _views(actor: Actor) -> dict[str, Q]:
    today, unclosed = timezone.localdate(), ~Q(state=State.CLOSED)
    return {
        "open": unclosed,
        "overdue": unclosed & Q(due_on__lt=today),
        "due": unclosed & Q(due_on__range=(today, today + timedelta(days=DUE_SOON_DAYS))),
        "proposed": Q(state=State.PROPOSED),
        "mine": unclosed & Q(assignee=actor.name),
        "closed": ~unclosed,
    }
