"""Conditions that keep PostgreSQL on our indexes.

Identifying columns keep no statistics, since `pg_stats` would hold erased values. Left to its defaults, the planner
takes one person for 0.5% of a table and nearly every row for ambiguous, and reads millions of rows to find twenty.
"""

from typing import Any

from django.db import models
from django.db.models import lookups

from memoryadmin.backend import arrays

AMBIGUOUS = """{alias}.id = ANY(ARRAY(
    SELECT id FROM (SELECT id, candidates FROM {table} WHERE NOT (candidates = '{{}}') ORDER BY id OFFSET 0) few
    WHERE candidates && %s::text[]))
"""
HOLDING = """{alias}.id = ANY(ARRAY(
    SELECT found.id FROM unnest(%s::text[]) wanted,
    LATERAL (SELECT id FROM {table} WHERE {column} @> ARRAY[wanted] OFFSET 0) found))
"""


@models.TextField.register_lookup
@models.BigIntegerField.register_lookup
class AnyOf(models.Lookup):
    """`field__any=values`: like `in`, but as one array, because a statement takes 65,535 parameters at most."""

    lookup_name = "any"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        array, values = ("%s", [_array(list(self.rhs))]) if self.rhs_is_direct_value() else compiler.compile(self.rhs)
        return f"{column} = ANY({array})", [*params, *values]


def _array(items: list[Any]) -> str | list[Any]:
    """A literal takes the type of the column."""
    if (types := set(map(type, items))) == {int} and max(map(abs, items)) < 2**63:
        return arrays.whole_numbers(items)
    return arrays.texts(items) if types == {str} else items


class Perhaps(models.Lookup):
    """`candidates__perhaps=people`: the ambiguous rows that may be one of these people's."""

    lookup_name = "perhaps"
    prepare_rhs = False
    template = AMBIGUOUS

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        field = self.lhs.target
        sql = self.template.format(alias=self.lhs.alias, table=field.model._meta.db_table, column=field.column)
        return sql, [arrays.texts(self.rhs)]


class HoldsAny(Perhaps):
    """`people__hold_any=people`: like `overlap`, but by a probe of the column's index for each."""

    lookup_name = "hold_any"
    template = HOLDING


class _SaidTwice(models.Lookup):
    """The planner multiplies the two guesses, which comes close to the truth."""

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        sql, params = super().as_sql(compiler, connection)
        if not self.rhs_is_direct_value() or self.rhs == "":
            return sql, params
        column, _none = self.process_lhs(compiler, connection)
        people = [self.rhs] if isinstance(self.rhs, str) else list(self.rhs)
        return f"({sql} AND {column} = ANY(%s::text[]))", [*params, people]


class IsPerson(_SaidTwice, lookups.Exact):
    pass


class IsAmongPeople(_SaidTwice, lookups.In):
    pass
