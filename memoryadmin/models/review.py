"""Findings, what staff have said about facts, and facts taken away from the agent."""

from datetime import UTC, datetime

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.utils import timezone

from memoryadmin.models.audit import AuditEntry
from memoryadmin.models.base import LABELS, Addressed, hashed
from memoryadmin.models.catalog import CatalogEntry, Person

AT_ONCE = datetime.fromtimestamp(0, UTC)


class Finding(Addressed):
    """Something wrong with a fact. It holds positions, not words, and goes when the fact changes."""

    class Origin(models.TextChoices):
        MEMORY = "memory"
        PERSON = "person"
        FLAG = "flag"

    class State(models.TextChoices):
        OPEN = "open"
        ASKED = "asked"
        DISMISSED = "dismissed"

    # The same for the same complaint about the same facts, so that a rescan keeps what staff decided.
    token = models.TextField(unique=True)
    origin = models.TextField(choices=Origin)
    rule = models.TextField()
    reason = models.TextField()
    # Zero for age alone.
    severity = models.SmallIntegerField()
    kind = models.TextField()
    source = models.TextField()
    path = models.JSONField()
    fingerprint = models.TextField()
    twin = models.IntegerField(default=0)
    spots = models.JSONField(default=list)
    other_prefix = models.TextField(null=True)
    other_key = models.TextField(null=True)
    other_path = models.JSONField(default=list)
    other_fingerprint = models.TextField(default="")
    other_twin = models.IntegerField(default=0)
    other_spots = models.JSONField(default=list)
    # Of a flag: who raised it, and why.
    account = models.TextField(default="")
    note = models.TextField(default="")
    state = models.TextField(choices=State, default=State.OPEN)
    snoozed_until = models.DateTimeField(null=True)
    assignee = models.TextField(default="")
    at = models.DateTimeField(default=timezone.now)

    class Meta(Addressed.Meta):
        indexes = [
            *Addressed.Meta.indexes,
            models.Index(fields=["prefix", "key"], name="finding_address"),
            models.Index(
                fields=["other_prefix", "other_key"], condition=models.Q(other_key__isnull=False), name="finding_other"
            ),
            models.Index(fields=["-severity", "id"], name="finding_queue"),
            models.Index(fields=["kind", "-severity", "id"], name="finding_queue_of_kind"),
            models.Index(fields=["prefix"], opclasses=["text_pattern_ops"], name="finding_namespace"),
            GinIndex(LABELS, name="finding_labels"),
            models.Index(hashed(models.F("source")), models.F("severity"), name="finding_of_source"),
            models.Index(fields=["-severity", "id"], condition=~models.Q(state="open"), name="finding_decided"),
            models.Index(
                fields=["snoozed_until"], condition=models.Q(snoozed_until__isnull=False), name="finding_snoozed"
            ),
            models.Index(fields=["assignee"], condition=~models.Q(assignee=""), name="finding_assigned"),
            models.Index(fields=["id"], condition=models.Q(origin="flag"), name="finding_flags"),
        ]


class Mark(Addressed):
    """Like a confirmation, it lapses when the fact changes."""

    class Kind(models.TextChoices):
        PIN = "pin"
        ASK = "ask"
        # For a fact in a list or a profile, whose row must outlive it.
        EXPIRY = "expiry"

    kind = models.TextField(choices=Kind)
    path = models.JSONField()
    fingerprint = models.TextField()
    note = models.TextField(default="")
    until = models.DateTimeField(null=True)
    account = models.TextField()
    at = models.DateTimeField()
    entry = models.ForeignKey(AuditEntry, models.DO_NOTHING, related_name="+")

    class Meta(Addressed.Meta):
        indexes = [
            *Addressed.Meta.indexes,
            models.Index(fields=["prefix", "key"], name="mark_address"),
            models.Index(fields=["until"], condition=models.Q(until__isnull=False), name="mark_expiry"),
        ]


class Quarantined(Addressed):
    """A fact that was moved out of the agents' store, and can be put back."""

    path = models.JSONField()
    # Its row as it was, without the other facts. `path` leads to the fact in it.
    row = models.JSONField()
    # Where it stood in its list, counting those that were in quarantine then, and whether it had a twin there.
    position = models.IntegerField(default=0)
    twin = models.BooleanField(default=False)
    # Those in it that only the rest of its row gave away.
    secrets = models.JSONField(default=list)
    # The row's vectors, and the fingerprint of the value that they are for.
    vectors = models.JSONField(default=dict)
    vectors_of = models.TextField(default="")
    reason = models.TextField()
    account = models.TextField()
    at = models.DateTimeField()
    entry = models.ForeignKey(AuditEntry, models.DO_NOTHING, related_name="+")

    class Meta(Addressed.Meta):
        indexes = [
            *Addressed.Meta.indexes,
            models.Index(fields=["prefix", "key"], name="quarantined_address"),
            models.Index(fields=["-at", "-id"], name="quarantined_newest"),
        ]


class MemoryScan(models.Model):
    """When a memory is next to be scanned. The database deletes it with its catalog entry."""

    entry = models.OneToOneField(CatalogEntry, models.DO_NOTHING, primary_key=True, db_constraint=False)
    due = models.DateTimeField(null=True)
    # Keyed hashes of what in it could be somebody's id or contact, for when that somebody becomes known.
    suspects = ArrayField(models.BigIntegerField(), null=True)

    class Meta:
        indexes = [
            models.Index(fields=["due"], condition=models.Q(due__isnull=False), name="memoryscan_due"),
            GinIndex(fields=["suspects"], condition=models.Q(suspects__isnull=False), name="memoryscan_suspects"),
        ]


class PersonScan(models.Model):
    """A person whose memory has changed since it was compared. The database deletes it with the person."""

    person = models.OneToOneField(Person, models.DO_NOTHING, primary_key=True, db_constraint=False)


class ScanState(models.Model):
    """A single row."""

    # A hash of all that decides the findings besides the memories themselves.
    settings = models.CharField(max_length=32, default="")
    finished_at = models.DateTimeField(null=True)
    judge_failed_at = models.DateTimeField(null=True)


class Tally(models.Model):
    """How many findings were open at a day's last scan, apart from age alone."""

    day = models.DateField(unique=True)
    findings = models.BigIntegerField()
