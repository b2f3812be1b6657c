"""The legal basis for remembering things about a person."""

from datetime import date

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from memoryadmin.errors import InvalidField, NotFound
from memoryadmin.models import Action, Consent, Request
from memoryadmin.rules import ownership
from memoryadmin.rules.deadlines import Ground
from memoryadmin.services import audit, reach, requests
from memoryadmin.services.access import Actor, Permission
from memoryadmin.services.attachment import attach


@transaction.atomic
def record(actor: Actor, person: str, *, basis: str, given_on: date, note: str = "") -> None:
    """Earlier records stay, and the newest is the one in force."""
    actor.require(Permission.OPEN_REQUESTS, honours_limit=True)
    ownership.check_id(person)
    if actor.limit:
        reach.require_all(attach(), person)
    if (given_on - timezone.localdate()).days > 1:
        raise InvalidField("given_on", _("This date is in the future."))
    Consent.objects.create(person=person, basis=basis, given_on=given_on, note=note, account=actor.name)
    audit.record(actor, Action.CONSENT_RECORDED, person=person)


@transaction.atomic
def withdraw(actor: Actor, person: str, *, withdrawn_on: date) -> Request:
    """Opens an erasure request, whose deadline runs from the withdrawal."""
    actor.require(Permission.OPEN_REQUESTS, honours_limit=True)
    if actor.limit:
        reach.require_all(attach(), person)
    consent = Consent.objects.select_for_update().filter(person=person).order_by("-id").first()
    if consent is None or consent.withdrawn_on:
        raise NotFound(_("There is no basis on record that could be withdrawn."))
    if withdrawn_on < consent.given_on:
        raise InvalidField("withdrawn_on", _("This is before the basis was given."))
    consent.withdrawn_on = withdrawn_on
    consent.save()
    audit.record(actor, Action.CONSENT_WITHDRAWN, person=person)
    return requests.open_request(
        actor, [person], requests.Details(ground=Ground.CONSENT, received_on=withdrawn_on), resolve=False
    )
