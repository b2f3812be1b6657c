from django.db import models
from django.utils.translation import gettext_lazy as _


class Sweep(models.Model):
    class State(models.TextChoices):
        ACTIVE = "active", _("Running")
        DONE = "done", _("Done")
        PARTIAL = "partial", _("Some left")
        FAILED = "failed", _("Failed")

    state = models.TextField(choices=State, default=State.ACTIVE)
    started_by = models.TextField()
    # Also the cut-off: a memory that expires later is left to the next sweep.
    started_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)
    expected = models.BigIntegerField()
    deleted = models.BigIntegerField(default=0)
    # Expired, but locked by an agent whenever we came by.
    left = models.BigIntegerField(default=0)
    # Expired, but of people under a legal hold.
    held = models.BigIntegerField(default=0)
    error = models.TextField(default="")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["state"], condition=models.Q(state="active"), name="one_active_sweep")
        ]

    @property
    def spared(self) -> int:
        """Renewed or removed by an agent while the sweep ran."""
        return max(self.expected - self.deleted - self.left, 0) if self.state in ("done", "partial") else 0
