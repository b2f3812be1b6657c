from datetime import date

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memoryadmin.models.base import Addressed, Attributed
from memoryadmin.models.lookups import HoldsAny

DUE_SOON_DAYS = 7


class Outcome(models.TextChoices):
    ERASED = "erased", _("Erased")
    WITH_EXCEPTIONS = "erased_with_exceptions", _("Erased with stated exceptions")
    INCOMPLETE = "incomplete", _("Incomplete")
    NOTHING_FOUND = "nothing_found", _("Nothing found")
    FULFILLED = "fulfilled", _("Done")
    REFUSED = "refused", _("Refused")


class Request(models.Model):
    """The one place that keeps an erased person's id, until it expires."""

    class Kind(models.TextChoices):
        ERASURE = "erasure", _("Erasure")
        ACCESS = "access", _("Access")
        CORRECTION = "correction", _("Correction")
        RESTRICTION = "restriction", _("Restriction")

    class State(models.TextChoices):
        OPEN = "open", _("Open")
        PROPOSED = "proposed", _("Needs a second approver")
        APPROVED = "approved", _("Being erased")
        CLOSED = "closed", _("Closed")

    class Identity(models.TextChoices):
        UNCHECKED = "", _("Not checked")
        SIGNED_IN = "signed_in", _("They were signed in")
        CONTACT = "contact", _("Confirmed by a known e-mail or phone")
        DOCUMENT = "document", _("A document was seen")
        OTHER = "other", _("Checked in another way")

    kind = models.TextField(choices=Kind)
    state = models.TextField(choices=State, default=State.OPEN)
    outcome = models.TextField(choices=Outcome, default="")
    # The ids of one person.
    people = ArrayField(models.TextField())
    people.register_lookup(HoldsAny)
    only_facts = models.BooleanField(default=False)
    # The limit under which it was opened, or its erasure was proposed.
    namespaces = ArrayField(models.TextField(), blank=True, default=list, db_default=[])
    regime = models.TextField()
    ground = models.TextField()
    received_on = models.DateField()
    due_on = models.DateField()
    reference = models.TextField(default="")
    assignee = models.TextField(default="")
    identity = models.TextField(choices=Identity, default="")
    # Those made from one list share the id of the first.
    batch = models.BigIntegerField(null=True)
    opened_by = models.TextField()
    opened_at = models.DateTimeField(default=timezone.now)
    extension_reason = models.TextField(default="")
    closing_reason = models.TextField(default="")
    closed_at = models.DateTimeField(null=True)

    proposed_by = models.TextField(default="")
    approved_by = models.TextField(default="")
    approved_at = models.DateTimeField(null=True)
    # Keyed hashes of what the proposer saw, and of what was decided about each loose end.
    previewed = models.JSONField(default=dict)
    decisions = models.JSONField(default=dict)
    # Encrypted: the contacts and conversations to look for once the memories that named them are gone.
    clues = models.TextField(default="")
    # Counts by category, added to by every run.
    deleted = models.JSONField(default=dict)
    # The approval under which that was last done.
    deleted_for = models.DateTimeField(null=True)
    # For a ledger's replay: what was written after this stays.
    cutoff = models.DateTimeField(null=True)
    # Until then, late writes are erased again.
    watch_until = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["state", "due_on"], name="request_due"),
            models.Index(fields=["batch"], name="request_batch"),
            models.Index(fields=["closed_at"], name="request_closed"),
            models.Index(fields=["watch_until"], condition=models.Q(watch_until__isnull=False), name="request_watched"),
            GinIndex(fields=["people"], fastupdate=False, name="request_people"),
        ]

    @property
    def person(self) -> str:
        return self.people[0]

    @property
    def is_deleted(self) -> bool:
        """Only the recount and the receipt are left to do."""
        return self.deleted_for is not None and self.deleted_for == self.approved_at

    def urgency(self, today: date | None = None) -> str:
        days = (self.due_on - (today or timezone.localdate())).days
        return "" if self.closed_at or days > DUE_SOON_DAYS else "overdue" if days < 0 else "due"


class RequestNote(Attributed):
    """Apart from its request, because staff quote content in notes and erasure must reach them."""

    request = models.ForeignKey(Request, models.CASCADE, related_name="notes")
    account = models.TextField()
    at = models.DateTimeField(default=timezone.now)
    text = models.TextField()


class RequestFact(Addressed):
    """One of the facts that a request is limited to."""

    request = models.ForeignKey(Request, models.CASCADE, related_name="facts")
    at = models.DateTimeField(default=timezone.now)
    path = models.JSONField()
    fingerprint = models.TextField()

    class Meta(Addressed.Meta):
        indexes = [*Addressed.Meta.indexes, models.Index(fields=["prefix", "key"], name="requestfact_address")]


class Receipt(models.Model):
    """Outlives its request, and knows the person only by keyed hashes."""

    request = models.OneToOneField(Request, models.SET_NULL, null=True)
    people = ArrayField(models.TextField())
    people.register_lookup(HoldsAny)
    at = models.DateTimeField()
    document = models.JSONField()
    namespaces = ArrayField(models.TextField(), blank=True, default=list, db_default=[])

    class Meta:
        indexes = [
            models.Index(fields=["-at", "-id"], name="receipt_newest"),
            GinIndex(fields=["people"], fastupdate=False, name="receipt_people"),
        ]

    @property
    def outcome(self) -> Outcome:
        return Outcome(self.document["outcome"])


class LedgerEntry(models.Model):
    """An erasure, in the form in which it can be applied again after a restore: keyed hashes and a time."""

    people = ArrayField(models.TextField())
    people.register_lookup(HoldsAny)
    at = models.DateTimeField()
    # Empty when the whole person was erased.
    facts = ArrayField(models.TextField(), default=list)
    # Loose ends by what was decided: erase, redact or keep.
    decisions = models.JSONField(default=dict)
    # Somebody saw that the person came back, and accepted it.
    return_accepted = models.BooleanField(default=False)
    # Pages look for returns only among these. It is set again whenever one of the people is listed.
    may_be_back = models.BooleanField(default=True, db_default=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["people", "at"], name="ledger_once")]
        indexes = [
            GinIndex(fields=["people"], fastupdate=False, name="ledger_people"),
            models.Index(fields=["id"], condition=models.Q(may_be_back=True), name="ledger_back"),
        ]
