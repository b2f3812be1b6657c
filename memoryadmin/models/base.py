from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import models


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
