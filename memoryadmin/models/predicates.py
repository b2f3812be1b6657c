"""Conditions on one column, written in SQL. Django takes milliseconds to build the same from querysets."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db.models import BooleanField, F, Func, Q


class Predicate(NamedTuple):
    # With `{0}` for the column.
    sql: str
    params: tuple[str, ...] = ()

    @classmethod
    def joined(cls, operator: str, parts: Sequence["Predicate"]) -> "Predicate":
        sql = f" {operator} ".join(part.sql for part in parts)
        return cls(f"({sql})", tuple(param for part in parts for param in part.params))

    def of(self, column: str) -> Q:
        return Q(_Applied(column, self))


class _Applied(Func):
    output_field = BooleanField()

    def __init__(self, column: str, predicate: Predicate) -> None:
        super().__init__(F(column))
        self.predicate = predicate

    def as_sql(self, compiler: Any, connection: Any, *args: Any, **named: Any) -> tuple[str, Any]:
        column, _none = compiler.compile(self.get_source_expressions()[0])
        return self.predicate.sql.format(column), self.predicate.params
