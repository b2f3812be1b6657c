"""Rows from SQL that every page runs. Django takes longer to build a query and its rows than PostgreSQL to answer."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from django.db import connection
from django.db.models import Model
from django.db.models.base import ModelState

from memoryadmin.models.base import M


def rows(model: type[M], sql: str, params: Sequence[Any] = ()) -> list[M]:
    """As `raw` gives them. The fields that are left out are deferred."""
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        names = [column.name for column in cursor.description]
        found = cursor.fetchall()
    converted = [field for field in _converted(model) if field.attname in names]
    made = [model.__new__(model) for _row in found]
    for one, row in zip(made, found, strict=True):
        one.__dict__.update(zip(names, row, strict=True))
        for field in converted:
            for convert in field.get_db_converters(connection):
                setattr(one, field.attname, convert(getattr(one, field.attname), field.cached_col, connection))
        one._state = state = ModelState()
        state.adding, state.db = False, connection.alias
    return made


@cache
def _converted(model: type[Model]) -> list[Any]:
    return [field for field in model._meta.concrete_fields if field.get_db_converters(connection)]
