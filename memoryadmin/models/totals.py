"""Counts that pages read instead of counting. Triggers keep them exact, and drop a row that reaches zero."""

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models

from memoryadmin.models.catalog import Person


class Total(models.Model):
    class Facet(models.TextChoices):
        # Of memories.
        STATUS = "status"
        KIND = "kind"
        UNDATED = "undated"
        CREATED = "created"
        KNOWN = "known"
        CHANNEL = "channel"
        CHANNEL_UNDATED = "channel_undated"
        CHANNEL_KNOWN = "channel_known"
        PEOPLE = "people"
        CONVERSATIONS = "conversations"
        # Of findings, by rule. One that is snoozed still counts as open or as merely old.
        OPEN = "open"
        AGE = "age"
        ASKED = "asked"
        DISMISSED = "dismissed"
        # The four above by kind of memory, each named "facet kind rule".
        FINDINGS = "findings"

    facet = models.TextField()
    name = models.TextField()
    # In UTC. 1 January 1970 where the facet has no days.
    day = models.DateField()
    number = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["facet", "name", "day"], name="total_once")]


class Source(models.Model):
    """An empty name stands for memories with no source."""

    name = models.TextField()
    memories = models.BigIntegerField()
    # These three cannot be subtracted from, so they are exact only while `recounted` holds.
    people = models.BigIntegerField()
    first_seen = models.DateTimeField()
    last_seen = models.DateTimeField()
    recounted = models.BooleanField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name"], name="source_name")]
        indexes = [models.Index(fields=["-memories", "name"], name="source_largest")]


class _OfAnyKind(models.Manager["OldFacts"]):
    def get_queryset(self) -> "models.QuerySet[OldFacts]":
        return super().get_queryset().filter(kind="")


class OldFacts(models.Model):
    """How many of a person's open findings are about age alone, in memories of one kind or, under "", of any."""

    person = models.TextField()
    kind = models.TextField(db_default="")
    number = models.BigIntegerField()

    objects = _OfAnyKind()
    by_kind = models.Manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["person", "kind"], name="oldfacts_once")]
        indexes = [models.Index(fields=["kind", "-number", "person"], name="oldfacts_most_of_kind")]


class PersonTrigrams(models.Model):
    """Finds part of a name without pg_trgm, which we may not install. Apart, since a person's row changes often."""

    person = models.OneToOneField(Person, models.DO_NOTHING, primary_key=True, db_constraint=False)
    hashes = ArrayField(models.IntegerField())

    class Meta:
        indexes = [GinIndex(fields=["hashes"], name="person_trigrams")]
