"""One action on many facts: a bulk action, a retraction, or a policy's turn."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memoryadmin.models.base import Addressed


class Run(models.Model):
    class Origin(models.TextChoices):
        QUEUE = "queue", _("Bulk action")
        RETRACTION = "retraction", _("Retraction")
        POLICY = "policy", _("Policy")

    class State(models.TextChoices):
        PLANNING = "planning", _("Looking")
        PREVIEW = "preview", _("Preview")
        WAITING = "waiting", _("Needs approval")
        ACTIVE = "active", _("Running")
        DONE = "done", _("Done")
        UNDOING = "undoing", _("Undoing")
        UNDONE = "undone", _("Undone")
        CANCELLED = "cancelled", _("Cancelled")

    origin = models.TextField(choices=Origin)
    state = models.TextField(choices=State, default=State.PLANNING)
    act = models.TextField()
    # The policy as it was when the run was planned.
    policy = models.JSONField(null=True)
    # It goes ahead by itself, unless it would remove an unusual share of the store.
    automatic = models.BooleanField(default=False)
    # What to look for, and why. Encrypted, since it may name a person, and emptied once the items are found.
    question = models.TextField(default="")
    expires_at = models.DateTimeField(null=True)
    # The limit of whoever started it. It holds for every step, whoever takes it.
    namespaces = ArrayField(models.TextField(), blank=True, default=list, db_default=[])
    started_by = models.TextField()
    approved_by = models.TextField(default="")
    started_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    # The number of memories in the store when it was planned, and of items by outcome when it ended.
    store_size = models.BigIntegerField(default=0)
    counts = models.JSONField(default=dict)
    error = models.TextField(default="")

    class Meta:
        indexes = [models.Index(fields=["-started_at", "-id"], name="run_newest")]

    @property
    def is_working(self) -> bool:
        return self.state in (self.State.PLANNING, self.State.ACTIVE, self.State.UNDOING)

    @property
    def awaits_decision(self) -> bool:
        return self.state in (self.State.PREVIEW, self.State.WAITING)


class RunItem(Addressed):
    """A fact as it was previewed. A run touches nothing else."""

    class Outcome(models.TextChoices):
        PENDING = "pending", _("To do")
        DONE = "done", _("Done")
        PINNED = "pinned", _("Left: pinned")
        HELD = "held", _("Left: under a hold or restriction")
        CHANGED = "changed", _("Left: changed or decided meanwhile")
        RESTORED = "restored", _("Left: staff put it back lately")
        SHARED = "shared", _("Left: several people used it")
        DELTA = "delta", _("Left: its DeltaChannel needs the old checkpoints")
        SHALLOW = "shallow", _("Left: the shallow saver keeps no old checkpoints")
        REFUSED = "refused", _("Left: not possible")
        UNDONE = "undone", _("Undone")
        OVERTAKEN = "overtaken", _("Not undone: changed since")

    run = models.ForeignKey(Run, models.CASCADE, related_name="items", db_index=False)
    # The same for the same fact, so that planning twice lists it once.
    token = models.TextField()
    path = models.JSONField(default=list)
    fingerprint = models.TextField(default="")
    # The finding that it answers, or the quarantined fact or revision to purge.
    subject = models.BigIntegerField(null=True)
    reason = models.TextField()
    outcome = models.TextField(choices=Outcome, default=Outcome.PENDING)
    # What undoing it takes back.
    revisions = models.JSONField(default=list)
    at = models.DateTimeField(default=timezone.now)

    class Meta(Addressed.Meta):
        constraints = [models.UniqueConstraint(fields=["run", "token"], name="runitem_once")]
        indexes = [
            *Addressed.Meta.indexes,
            models.Index(fields=["prefix", "key"], name="runitem_address"),
            models.Index(fields=["run", "outcome", "id"], name="runitem_order"),
        ]
