from collections.abc import Iterable
from typing import TypeVar

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.expressions import RawSQL

from memoryadmin.backend import arrays
from memoryadmin.models import lookups

M = TypeVar("M", bound=models.Model)

# These columns keep no statistics, so for a long list the planner would read the whole table. This makes it probe.
PROBED = """id = ANY(ARRAY(
    SELECT found.id FROM unnest({arrays}) wanted({columns}),
    LATERAL (SELECT id FROM {table} WHERE ({columns}) = ({wanted}) OFFSET 0) found WHERE EXISTS (SELECT FROM {table})))
"""
# Of a namespace. Their index serves a limit such as `*.acme`, which no range of namespaces holds.
LABELS = models.Func(models.F("prefix"), template="string_to_array(%(expressions)s, '.')")


class Attributed(models.Model):
    """A row of ours that holds something about a person. Each such model needs an eraser."""

    person = models.TextField()
    person.register_lookup(lookups.IsPerson)
    person.register_lookup(lookups.IsAmongPeople)
    # Instead of `person`, when it may be any of several people's.
    candidates = ArrayField(models.TextField(), default=list)
    candidates.register_lookup(lookups.Perhaps)

    class Meta:
        abstract = True
        indexes = [
            models.Index(fields=["person"], name="%(class)s_person"),
            models.Index(fields=["id"], condition=~models.Q(candidates=[]), name="%(class)s_ambiguous"),
        ]


class Addressed(Attributed):
    """A row of ours about one memory."""

    prefix = models.TextField()
    key = models.TextField()

    class Meta(Attributed.Meta):
        abstract = True


def concerning(person: str) -> models.Q:
    """Theirs, or perhaps theirs."""
    return models.Q(person=person) | models.Q(candidates__perhaps=[person])


def hashed(text: models.F | models.Value) -> models.Func:
    """For an index of texts that may be too long for one."""
    return models.Func(text, function="hashtext", output_field=models.IntegerField())


def unindexed(condition: models.Q) -> models.Func:
    """Hidden from its index, which the planner would otherwise read through to find a few rows."""
    return models.Func(condition, template="(%(expressions)s) IS TRUE", output_field=models.BooleanField())


def at(rows: models.QuerySet[M], addresses: Iterable[tuple[str, str]]) -> models.QuerySet[M]:
    """Those rows of ours that are about these memories."""
    addresses = list(addresses)
    return among(rows, prefix=[prefix for prefix, _key in addresses], key=[key for _prefix, key in addresses])


def among(rows: models.QuerySet[M], **wanted: Iterable[str]) -> models.QuerySet[M]:
    """Those that have one of these values, by a probe for each. The columns must lead an index."""
    condition = PROBED.format(
        table=rows.model._meta.db_table,
        arrays=", ".join(["%s::text[]"] * len(wanted)),
        columns=", ".join(wanted),
        wanted=", ".join(f"wanted.{column}" for column in wanted),
    )
    return rows.filter(RawSQL(condition, list(map(arrays.texts, wanted.values())), models.BooleanField()))
