"""Webhooks and e-mail. These tables outlive an erasure, so they hold numbers and keyed hashes, and no person's id."""

from uuid import uuid4

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memoryadmin.models.requests import Request


class Event(models.TextChoices):
    OPENED = "request.opened", _("A request was opened")
    EXTENDED = "request.extended", _("A request was extended")
    REFUSED = "request.refused", _("A request was refused")
    CLOSED = "request.closed", _("A request was carried out and closed")
    ERASED = "erasure.completed", _("An erasure was completed")
    INCOMPLETE = "erasure.incomplete", _("An erasure left something to decide")
    OVERDUE = "alert.request_overdue", _("A request is overdue")
    OVERWROTE = "alert.correction_overwritten", _("The agent overwrote a correction")
    QUARANTINED_AGAIN = "alert.quarantined_again", _("The agent wrote a quarantined fact again")
    CAME_BACK = "alert.person_returned", _("An erased person came back")
    RUN_WAITING = "alert.run_needs_approval", _("A policy run waits for approval")
    TEST = "webhook.test", _("A test")


class Webhook(models.Model):
    url = models.TextField()
    events = ArrayField(models.TextField())
    # Encrypted.
    secret = models.TextField()
    # Its deliveries wait.
    paused = models.BooleanField(default=False)


class Delivery(models.Model):
    """One event for one webhook. Its body is built from these references each time it is sent."""

    class State(models.TextChoices):
        PENDING = "pending", _("Waiting")
        DONE = "done", _("Delivered")
        FAILED = "failed", _("Failed")

    class Problem(models.TextChoices):
        UNKNOWN_HOST = "unknown_host", _("The host's name was not found")
        FORBIDDEN = "forbidden", _("The host has an address that webhooks may not use")
        NO_CONNECTION = "no_connection", _("The connection failed")
        TLS = "tls", _("TLS failed, or the certificate is not trusted")
        TIMEOUT = "timeout", _("No answer in time")
        NOT_HTTP = "not_http", _("The answer was not HTTP")
        EXPIRED = "expired", _("The request's record has expired")

    # No constraint, or removing a webhook could fail an erasure that is recording an event for it.
    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries", db_constraint=False)
    message_id = models.UUIDField(default=uuid4)
    event = models.TextField(choices=Event)
    at = models.DateTimeField(default=timezone.now)
    request_id = models.BigIntegerField(null=True)
    revision_id = models.BigIntegerField(null=True)
    person_hash = models.TextField(default="")
    # The part of the body that names nobody, as it was at the event.
    details = models.JSONField(default=dict)

    state = models.TextField(choices=State, default=State.PENDING)
    attempts = models.IntegerField(default=0)
    next_at = models.DateTimeField(default=timezone.now)
    # Until then it is some process's to send.
    claimed_until = models.DateTimeField(null=True)
    # The last attempt: the answer's HTTP status, or why there was none.
    tried_at = models.DateTimeField(null=True)
    status = models.IntegerField(null=True)
    problem = models.TextField(choices=Problem, default="")

    class Meta:
        indexes = [
            models.Index(fields=["webhook", "next_at", "id"], condition=models.Q(state="pending"), name="delivery_due"),
            models.Index(fields=["-at", "-id"], name="delivery_newest"),
        ]


class Reminder(models.Model):
    """Somebody was told that a request is due soon or overdue."""

    request = models.ForeignKey(Request, models.CASCADE, related_name="+")
    # As `Request.urgency` names it.
    stage = models.TextField()
    due_on = models.DateField()
    # A keyed hash of the e-mail address. Empty for the webhooks.
    recipient = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["recipient", "request", "stage", "due_on"], name="reminder_once")
        ]


class AnnouncedReturn(models.Model):
    """The webhooks were told that a person came back after this erasure."""

    person_hash = models.TextField()
    erased_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["person_hash", "erased_at"], name="return_once")]


class MailState(models.Model):
    """One row: the staff who get every digest, and how sending last went."""

    recipients = ArrayField(models.TextField(), default=list)
    sent_at = models.DateTimeField(null=True)
    failed_at = models.DateTimeField(null=True)
    error = models.TextField(default="")
