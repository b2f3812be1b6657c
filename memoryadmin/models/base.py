from collections.abc import Iterable
from typing import Any, TypeVar

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.expressions import RawSQL

from memoryadmin.backend import arrays

M = TypeVar("M", bound=models.Model)

# These columns keep no statistics, so for a long list the planner would read the whole table. This makes it probe.
PROBED = """id = ANY(ARRAY(
    SELECT found.id FROM unnest({arrays}) wanted({columns}),
    LATERAL (SELECT id FROM {table} WHERE ({columns}) = ({wanted}) OFFSET 0) found WHERE EXISTS (SELECT FROM {table})))
"""


@models.TextField.register_lookup
@models.BigIntegerField.register_lookup
class AnyOf(models.Lookup):
    """`field__any=values`: like `in`, but as one array, because a statement takes 65,535 parameters at most."""

    lookup_name = "any"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        return f"{column} = ANY(%s)", [*params, list(self.rhs)]


class Attributed(models.Model):
    """A row of ours that holds something about a person. Each such model needs an eraser."""

    person = models.TextField()
    # Instead of `person`, when it may be any of several people's.
    candidates = ArrayField(models.TextField(), default=list)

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
    """Theirs, or perhaps theirs. Said so that both halves have an index."""
    return models.Q(person=person) | (~models.Q(candidates=[]) & models.Q(candidates__contains=[person]))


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
