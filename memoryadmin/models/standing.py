"""A person's legal standing with us."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memoryadmin.models.base import Addressed, Attributed


class Protection(Attributed):
    class Kind(models.TextChoices):
        HOLD = "hold", _("Legal hold")
        RESTRICTION = "restriction", _("Restricted")

    kind = models.TextField(choices=Kind)
    reason = models.TextField()
    account = models.TextField()
    at = models.DateTimeField(default=timezone.now)

    class Meta(Attributed.Meta):
        constraints = [models.UniqueConstraint(fields=["person", "kind"], name="protection_once")]


class VaultItem(Addressed):
    """One version of a memory or a conversation: copied under a hold, or moved here by a restriction."""

    kind = models.TextField(choices=Protection.Kind)
    # For a conversation, instead of the address.
    thread_id = models.TextField(null=True)
    # Its rows by table, as JSON.
    content = models.TextField()
    content_hash = models.TextField()
    at = models.DateTimeField(default=timezone.now)

    class Meta(Addressed.Meta):
        indexes = [*Addressed.Meta.indexes, models.Index(fields=["prefix", "key"], name="vaultitem_address")]


class Consent(Attributed):
    class Basis(models.TextChoices):
        CONSENT = "consent", _("Consent")
        CONTRACT = "contract", _("Contract")
        LEGAL_DUTY = "legal_duty", _("Legal duty")
        LEGITIMATE_INTEREST = "legitimate_interest", _("Legitimate interest")

    basis = models.TextField(choices=Basis)
    given_on = models.DateField()
    withdrawn_on = models.DateField(null=True)
    note = models.TextField(default="")
    account = models.TextField()
    at = models.DateTimeField(default=timezone.now)


class CustomerLink(Attributed):
    token_hash = models.TextField(unique=True)
    at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
