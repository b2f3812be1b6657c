"""Rows from SQL that every page runs. Django takes longer to build a query and its rows than PostgreSQL to answer."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from django.db import connection
from django.db.models import Model
from django.db.models.base import ModelState

from memoryadmin.models.base import M


def rows(model: type[M], sql: str, params: Sequence[Any] = ()) -> list[M]:
    """As `raw` gives them, for columns that Django need not convert. The fields that are left out are deferred."""
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        names = _checked(model, tuple(column.name for column in cursor.description))
        found = cursor.fetchall()
    made = [model.__new__(model) for _row in found]
    for one, row in zip(made, found, strict=True):
        one.__dict__.update(zip(names, row, strict=True))
        one._state = state = ModelState()
        state.adding, state.db = False, connection.alias
    return made


@cache
def _checked(model: type[Model], names: tuple[str, ...]) -> tuple[str, ...]:
    plain = {field.attname for field in model._meta.concrete_fields if not field.get_db_converters(connection)}
    if others := set(names) - plain:
        raise TypeError(f"{model.__name__} cannot be read directly with {', '.join(sorted(others))}")
    return names
