"""What lists, filters and charts are served from. All of it can be rebuilt from the agents' tables."""

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex, HashIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import models

from memoryadmin.models.base import LABELS, Addressed, Attributed, hashed

# Most memories have one source, and are listed by date straight from an index. Its hash is shorter.
FIRST_SOURCE = hashed(models.F("sources__0"))
HAS_SEVERAL_SOURCES = models.Q(sources__1__isnull=False)
NOT_OWNED = ~models.Q(status="owned")
# Beside the words in their index, so that a search can keep to the newest days without reading the other rows.
DAY = models.Func(models.F("updated_at"), template="ARRAY[(%(expressions)s AT TIME ZONE 'UTC')::date]")
# Beside the channels in theirs. A channel and a kind may each hold millions, and never meet.
KIND = models.Func(models.F("kind"), template="ARRAY[%(expressions)s]", output_field=ArrayField(models.TextField()))
# The first two labels of a namespace, cut to this length so that both fit into an index beside the longest id.
HEAD_LABEL = 64
FIRST_LABEL, SECOND_LABEL = (
    models.Func(
        models.F("prefix"), template=f"(left(split_part(%(expressions)s, '.', {place}), {HEAD_LABEL}) COLLATE \"C\")"
    )
    for place in (1, 2)
)
# For a limit that begins with `*`.
SECOND_HASHED, THIRD_HASHED = (
    models.Func(models.F("prefix"), template=f"hashtext(split_part(%(expressions)s, '.', {place}))") for place in (2, 3)
)


class CatalogEntry(Addressed):
    """One memory."""

    status = models.TextField()
    kind = models.TextField()
    # Of all its facts. An empty string stands for facts with no source.
    sources = ArrayField(models.TextField())
    channels = ArrayField(models.TextField())
    created_at = models.DateTimeField()
    updated_at = models.DateTimeField()
    # The earliest date that its facts give for themselves, else `created_at`.
    known_since = models.DateTimeField()
    undated = models.BooleanField()
    sensitive = models.BooleanField(default=False)
    # What its relations lead from and to, in one spelling each.
    ends = ArrayField(models.TextField(), null=True)
    terms = SearchVectorField()
    identity = models.JSONField(null=True)
    # With `[people] dots`: the label that named the person, and the known ids that it could stand for.
    label = models.TextField()
    spellings = ArrayField(models.TextField())
    content_hash = models.TextField()
    rules = models.BigIntegerField()

    class Meta(Addressed.Meta):
        constraints = [models.UniqueConstraint(fields=["prefix", "key"], name="catalog_address")]
        indexes = [
            *Addressed.Meta.indexes,
            models.Index(fields=["-updated_at", "-id"], name="catalog_newest"),
            models.Index(fields=["created_at"], include=["updated_at", "id"], name="catalog_created"),
            models.Index(fields=["known_since"], include=["updated_at", "id"], name="catalog_known"),
            models.Index(fields=["kind"], condition=~models.Q(kind="facts"), name="catalog_not_facts"),
            GinIndex(models.F("channels"), KIND, name="catalog_channels_and_kind"),
            models.Index(fields=["label"], condition=models.Q(label__gt=""), name="catalog_label"),
            models.Index(fields=["prefix"], opclasses=["text_pattern_ops"], name="catalog_namespace"),
            GinIndex(LABELS, name="catalog_labels"),
            models.Index(FIRST_LABEL, models.F("person"), name="catalog_tenant"),
            models.Index(FIRST_LABEL, SECOND_LABEL, models.F("person"), name="catalog_subtenant"),
            models.Index(SECOND_HASHED, models.F("person"), name="catalog_second_label"),
            models.Index(THIRD_HASHED, models.F("person"), name="catalog_third_label"),
            models.Index(fields=["status", "-updated_at", "-id"], condition=NOT_OWNED, name="catalog_not_owned_newest"),
            models.Index(fields=["id"], condition=models.Q(sensitive=True), name="catalog_sensitive"),
            GinIndex(models.F("terms"), DAY, name="catalog_terms"),
            GinIndex(fields=["sources"], name="catalog_sources"),
            models.Index(FIRST_SOURCE, models.F("updated_at"), models.F("id"), name="catalog_first_source"),
            GinIndex(fields=["sources"], condition=HAS_SEVERAL_SOURCES, fastupdate=False, name="catalog_more_sources"),
            GinIndex(fields=["ends"], condition=models.Q(ends__isnull=False), name="catalog_ends"),
        ]


class Conversation(Attributed):
    thread_id = models.TextField()
    status = models.TextField()
    checkpoints = models.BigIntegerField()
    size = models.BigIntegerField(default=0)
    started = models.DateTimeField(null=True)
    last_active = models.DateTimeField()

    class Meta(Attributed.Meta):
        constraints = [models.UniqueConstraint(fields=["thread_id"], name="conversation_thread")]
        indexes = [
            *Attributed.Meta.indexes,
            models.Index(fields=["-last_active", "-id"], name="conversation_newest"),
            models.Index(fields=["status"], condition=NOT_OWNED, name="conversation_not_owned"),
            models.Index(fields=["-size", "id"], name="conversation_largest"),
        ]


class Person(models.Model):
    """Somebody who owns a memory or a conversation."""

    person = models.TextField()
    # What the audit log knows them by.
    person_hash = models.TextField()
    name = models.TextField()
    contacts = ArrayField(models.TextField())
    # E-mails and phones in one spelling each.
    contact_keys = ArrayField(models.TextField())
    search_text = models.TextField()
    memories = models.BigIntegerField()
    conversations = models.BigIntegerField()
    last_active = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["person"], name="person_id")]
        indexes = [
            models.Index(fields=["person_hash"], name="person_hash"),
            models.Index(fields=["-last_active", "-id"], name="person_newest"),
            HashIndex(fields=["name"], name="person_name"),
            GinIndex(fields=["contact_keys"], name="person_contacts"),
        ]

    @property
    def title(self) -> str:
        return self.name or self.person


class SyncState(models.Model):
    """A single row: how current the catalog is."""

    # The configuration that the last finished sync ran under.
    rules = models.BigIntegerField(null=True)
    finished_at = models.DateTimeField(null=True)
    thorough_at = models.DateTimeField(null=True)
    seconds = models.FloatField(default=0)
    # By the database's clock: the catalog has the writes up to then. And the last look at recent ones alone.
    read_until = models.DateTimeField(null=True)
    recent_at = models.DateTimeField(null=True)
    recent_seconds = models.FloatField(default=0)
