from django.contrib.postgres.fields import ArrayField
from django.db import models

from memoryadmin.models.audit import Action, AuditEntry
from memoryadmin.models.base import Addressed

# These leave the agent's row alone, and are undone by dropping what they recorded.
MARKING = (Action.CONFIRMED, Action.PINNED, Action.ASKED, Action.FACT_EXPIRY_SET)


class Revision(Addressed):
    """One change by staff. It is also the readable half of its audit entry: the half that erasure deletes."""

    entry = models.OneToOneField(AuditEntry, models.DO_NOTHING, related_name="revision")
    action = models.TextField(choices=Action)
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

    class Meta(Addressed.Meta):
        indexes = [*Addressed.Meta.indexes, models.Index(fields=["prefix", "key"], name="revision_address")]

    @property
    def can_undo(self) -> bool:
        return not self.undone and (self.action in MARKING or self.before != self.after)


class Confirmation(Addressed):
    """Somebody checked that a fact is still true. It lapses when the fact changes."""

    fingerprint = models.TextField()
    at = models.DateTimeField()
    entry = models.OneToOneField(AuditEntry, models.DO_NOTHING, related_name="+")

    class Meta(Addressed.Meta):
        indexes = [*Addressed.Meta.indexes, models.Index(fields=["prefix", "key"], name="confirmation_address")]
