"""Access to the API. None of these tables holds personal data."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memoryadmin.models.accounts import Role
from memoryadmin.models.requests import Request


class Token(models.Model):
    """Kept after it ends, because the audit log names it."""

    class State(models.TextChoices):
        ACTIVE = "active", _("Active")
        EXPIRED = "expired", _("Expired")
        REVOKED = "revoked", _("Revoked")

    name = models.TextField()
    secret_hash = models.TextField(unique=True)
    roles = ArrayField(models.TextField(choices=Role))
    # Those that it is limited to. Empty: it has no limit.
    namespaces = ArrayField(models.TextField(), blank=True, default=list, db_default=[])
    per_minute = models.IntegerField()
    made_by = models.TextField()
    made_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(namespaces=[]) | ~models.Q(roles__contains=["admin"]), name="token_admin_unlimited"
            ),
        ]

    @property
    def state(self) -> State:
        if self.revoked_at:
            return self.State.REVOKED
        return self.State.ACTIVE if self.expires_at > timezone.now() else self.State.EXPIRED

    @property
    def title(self) -> str:
        """Its name in the audit log. No account can have a name with a space."""
        return f"token {self.pk} ({self.name})"


class IdempotencyKey(models.Model):
    """The request that a client's key opened. Key and body may name a person, so both are kept as keyed hashes."""

    key_hash = models.TextField(unique=True)
    body_hash = models.TextField()
    request = models.ForeignKey(Request, models.CASCADE)
    expires_at = models.DateTimeField(db_index=True)


class RateWindow(models.Model):
    """Calls counted in the current minute, for a token or for the keyed hash of an address."""

    caller = models.TextField(primary_key=True)
    calls = models.IntegerField()
    ends_at = models.DateTimeField()
