"""Which deadlines somebody has not been told of. Each is told once per request, stage and date."""

from collections.abc import Sequence
from datetime import date, timedelta

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from memoryadmin.models import Request
from memoryadmin.models.notifications import Event, Reminder
from memoryadmin.models.requests import DUE_SOON_DAYS
from memoryadmin.services import outbox
from memoryadmin.store import database

WEBHOOKS = ""
TAKE_TURN = "SELECT pg_try_advisory_xact_lock(hashtextextended('memoryadmin reminders ' || %s, 0))"


def pressing(today: date) -> QuerySet[Request]:
    """One that is being erased needs nobody's attention, unless it is late."""
    soon = Q(due_on__lte=today + timedelta(days=DUE_SOON_DAYS), state__in=(Request.State.OPEN, Request.State.PROPOSED))
    return Request.objects.filter(soon | Q(due_on__lt=today, state=Request.State.APPROVED))


def claim(recipient: str, among: QuerySet[Request], today: date) -> Sequence[Request]:
    """Notes these as told, in the caller's transaction. None while another process is telling this recipient."""
    if not database.scalar(TAKE_TURN, [recipient]):
        return []
    told = Reminder.objects.filter(recipient=recipient, request=OuterRef("pk"), due_on=OuterRef("due_on"))
    untold = among.filter(
        Q(~Exists(told.filter(stage="overdue")), due_on__lt=today)
        | Q(~Exists(told.filter(stage="due")), due_on__gte=today)
    )
    found = list(untold.defer("previewed", "decisions", "clues").order_by("due_on", "id"))
    Reminder.objects.bulk_create(
        [Reminder(request=one, stage=one.urgency(today), due_on=one.due_on, recipient=recipient) for one in found],
        batch_size=1000,
    )
    return found


def announce_overdue(today: date) -> None:
    if outbox.listeners(Event.OVERDUE):
        with transaction.atomic():
            outbox.about_requests(Event.OVERDUE, claim(WEBHOOKS, pressing(today).filter(due_on__lt=today), today))


def drop_outdated() -> None:
    """So a deadline that moves away and back is told again."""
    Reminder.objects.filter(Q(request__state=Request.State.CLOSED) | ~Q(due_on=F("request__due_on"))).delete()
