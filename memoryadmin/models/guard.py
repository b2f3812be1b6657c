"""What the guard in the agents' process records, through the functions of migration 0005."""

from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _

from memoryadmin.models.base import Addressed
from memoryadmin.rules.guard import Reason

REASONS = {
    Reason.SECRET: _("A secret"),
    Reason.REDACTED: _("A secret, saved redacted"),
    Reason.INSTRUCTION: _("An instruction as a fact"),
    Reason.LOW_CONFIDENCE: _("Low confidence"),
    Reason.SCHEMA: _("Outside the profile's schema"),
    Reason.RESTRICTED: _("The person is restricted"),
    Reason.CONSENT_WITHDRAWN: _("Consent was withdrawn"),
    Reason.ERASED: _("The person was just erased"),
    Reason.NOT_THEIRS: _("Not that person's memory"),
    Reason.UNAVAILABLE: _("Configuration out of reach"),
}


class Sighting(Addressed):
    """Where and when the guard first saw a fact written. It lapses when the fact changes."""

    fingerprint = models.TextField()
    source = models.TextField()
    thread_id = models.TextField()
    at = models.DateTimeField()

    class Meta(Addressed.Meta):
        constraints = [models.UniqueConstraint(fields=["prefix", "key", "fingerprint"], name="sighting_once")]


class AgentConfirmation(Addressed):
    """The person told the agent that a fact still holds. Unlike one by staff, it has no audit entry and no undo."""

    fingerprint = models.TextField()
    at = models.DateTimeField()

    class Meta(Addressed.Meta):
        constraints = [models.UniqueConstraint(fields=["prefix", "key", "fingerprint"], name="agentconfirmation_once")]


# Whatever drops the confirmations of a fact drops these too.
ABOUT_FACTS: tuple[Any, ...] = (Sighting, AgentConfirmation)


class RefusalCount(models.Model):
    """It holds no content and no id."""

    day = models.DateField()
    reason = models.TextField()
    count = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["day", "reason"], name="refusalcount_once")]
