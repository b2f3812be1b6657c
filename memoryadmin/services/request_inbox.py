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
        rows = rows.filter(Q(people__hold_any=[query, *people.resolve([query])[query]]) | Q(reference__icontains=query))
    return paging.numbered(rows.order_by(*(("-closed_at", "-id") if view == "closed" else ("due_on", "id"))), cursor)


def counts(actor: Actor) -> dict[str, int]:
    if not actor.can(Permission.OPEN_REQUESTS):
        return {}
    # The closed ones are many, so they are counted apart, in an index.
    views = _views(actor)
    closed = requests.visible().filter(views.pop("closed")).count()
    counted = {name: Count("id", filter=condition) for name, condition in views.items()}
    return requests.visible().filter(views["open"]).aggregate(**counted) | {"closed": closed}


def _views(actor: Actor) -> dict[str, Q]:
    today, unclosed = timezone.localdate(), Q(state__in=[state for state in State if state != State.CLOSED])
    return {
        "open": unclosed,
        "overdue": unclosed & Q(due_on__lt=today),
        "due": unclosed & Q(due_on__range=(today, today + timedelta(days=DUE_SOON_DAYS))),
        "proposed": Q(state=State.PROPOSED),
        "mine": unclosed & Q(assignee=actor.name),
        "closed": Q(state=State.CLOSED),
    }
