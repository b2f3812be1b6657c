from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils.translation import gettext_lazy as _

from memoryadmin.models.audit import Action, AuditEntry, actions
from memoryadmin.models.base import Addressed

# These leave the agent's row alone, and are undone by dropping what they recorded.
MARKING = (Action.CONFIRMED, Action.PINNED, Action.ASKED, Action.FACT_EXPIRY_SET)


class Revision(Addressed):
    """One change. For one by staff, it is the readable half of its audit entry: the half that erasure deletes."""

    class Alert(models.TextChoices):
        OVERWROTE = "overwrote", _("The agent overwrote a correction")
        QUARANTINED_AGAIN = "quarantined_again", _("The agent wrote a quarantined fact again")

    # None for a captured write of the agent's.
    entry = models.OneToOneField(AuditEntry, models.DO_NOTHING, related_name="revision", null=True)
    action = models.TextField(choices=actions)
    account = models.TextField()
    at = models.DateTimeField()
    reason = models.TextField()
    summary = models.TextField()
    # The source that the changed fact had.
    source = models.TextField()
    # The whole row, or null where there was none. Its value is kept as text, so that numbers stay exact.
    before = models.JSONField(null=True)
    after = models.JSONField(null=True)
    # The row's vectors before the change, so that undo needs no embedder. Null once a redaction dropped them.
    vectors = models.JSONField(default=dict, null=True)
    undone = models.BooleanField(default=False)
    # After a redaction: the conversations that held the secret then.
    conversations = ArrayField(models.TextField(), default=list)
    # The flags and marks that it did away with, serialised.
    displaced = models.TextField(default="")
    # The expiry that it set. A captured write is kept no longer than its memory would have been.
    expires_at = models.DateTimeField(null=True)
    alert = models.TextField(choices=Alert, default="")
    alert_seen = models.BooleanField(default=False)

    class Meta(Addressed.Meta):
        indexes = [
            *Addressed.Meta.indexes,
            models.Index(fields=["prefix", "key"], name="revision_address"),
            models.Index(fields=["at"], name="revision_at"),
            models.Index(fields=["expires_at"], condition=models.Q(expires_at__isnull=False), name="revision_expiry"),
            models.Index(fields=["-at", "-id"], condition=models.Q(alert__gt=""), name="revision_alerts"),
        ]

    @property
    def can_undo(self) -> bool:
        return not self.undone and (self.action in MARKING or self.before != self.after)


class Confirmation(Addressed):
    """Somebody checked that a fact is still true. It lapses when the fact changes."""

    fingerprint = models.TextField()
    at = models.DateTimeField()
    entry = models.ForeignKey(AuditEntry, models.DO_NOTHING, related_name="+")

    class Meta(Addressed.Meta):
        indexes = [*Addressed.Meta.indexes, models.Index(fields=["prefix", "key"], name="confirmation_address")]
