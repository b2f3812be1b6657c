from collections.abc import Iterable
from typing import Any, TypeVar

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.expressions import RawSQL

M = TypeVar("M", bound=models.Model)

AT_ADDRESSES = "(prefix, key) IN (SELECT * FROM unnest(%s::text[], %s::text[]))"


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


def at(rows: models.QuerySet[M], addresses: Iterable[tuple[str, str]]) -> models.QuerySet[M]:
    """Those rows of ours that are about these memories."""
    addresses = list(addresses)
    columns = [[prefix for prefix, _key in addresses], [key for _prefix, key in addresses]]
    return rows.filter(RawSQL(AT_ADDRESSES, columns, models.BooleanField()))
