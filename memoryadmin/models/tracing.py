"""Whose a conversation is, and the state of capture and of the embedding check."""

from django.db import models
from django.utils import timezone

from memoryadmin.models.base import Attributed


class ThreadOwner(Attributed):
    """An owner whom the conversation itself does not name, or will not once it is pruned."""

    class Origin(models.TextChoices):
        HAND = "hand"
        PRUNING = "pruning"
        AGENT = "agent"

    thread_id = models.TextField()
    origin = models.TextField(choices=Origin)
    account = models.TextField()
    at = models.DateTimeField(default=timezone.now)

    class Meta(Attributed.Meta):
        constraints = [models.UniqueConstraint(fields=["thread_id", "person"], name="threadowner_once")]


class CaptureState(models.Model):
    """A single row, while capture is on."""

    since = models.DateTimeField()
    # The writes that the trigger could not record, and when we last noticed one.
    missed = models.BigIntegerField(default=0)
    missed_at = models.DateTimeField(null=True)


class EmbeddingCheck(models.Model):
    """A single row: the latest check or repair."""

    # The problems to repair.
    repair = models.JSONField(default=list)
    started_by = models.TextField()
    started_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    total = models.BigIntegerField()
    # Of catalog entries: the last that was checked, and some with each problem.
    position = models.BigIntegerField(default=0)
    examples = models.JSONField(default=dict)
    counts = models.JSONField(default=dict)
    error = models.TextField(default="")
