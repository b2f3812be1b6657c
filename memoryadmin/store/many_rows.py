"""Writing many rows of ours as one JSON parameter, which is several times faster than Django's `bulk_create`."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import Model

from memoryadmin.backend import arrays
from memoryadmin.store import database

UPSERT = """
    INSERT INTO {table} ({columns})
    SELECT {columns} FROM json_populate_recordset(json_populate_record(NULL::{table}, %s::json), %s::json)
    ON CONFLICT ({unique}) DO UPDATE SET ({changing}) = ROW({new}) WHERE ({old}) IS DISTINCT FROM ({new})
    RETURNING {unique}
"""
INSERT = """
    INSERT INTO {table} ({columns}) SELECT {columns} FROM json_populate_recordset(NULL::{table}, %s::json)
    {on_conflict} RETURNING id
"""
UPDATE = """
    UPDATE {table} t SET ({changing}) = ROW({new}) FROM json_populate_recordset(NULL::{table}, %s::json) given
    WHERE t.id = given.id AND t.id = ANY(%s::bigint[])
"""

Row = Mapping[str, Any]
_ENCODER = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, separators=(",", ":"), default=lambda moment: moment.isoformat()
)


def upsert(
    model: type[Model], rows: Sequence[Row], *, unique: str, changing: Sequence[str], defaults: Row | None = None
) -> list[Any]:
    """Of a row that exists, only `changing` are written, and only if they differ. Returns `unique` of those written."""
    if not rows:
        return []
    table, columns = model._meta.db_table, _of("", list(defaults or rows[0]))
    names = {"changing": _of("", changing), "new": _of("excluded.", changing), "old": _of(f"{table}.", changing)}
    sql = UPSERT.format(table=table, columns=columns, unique=unique, **names)
    return [one for (one,) in database.rows(sql, [as_json(defaults or {}), as_json(rows)])]


def insert(new: Sequence[Model], *, on_conflict: str = "") -> None:
    """Either all have an id, or none. They get theirs, unless `on_conflict` passes over one."""
    if not new:
        return
    meta = new[0]._meta
    columns = [field.attname for field in meta.concrete_fields if new[0].pk or not field.primary_key]
    conflict = on_conflict and f"ON CONFLICT {on_conflict}"
    sql = INSERT.format(table=meta.db_table, columns=_of("", columns), on_conflict=conflict)
    ids = database.rows(sql, [as_json([{name: getattr(one, name) for name in columns} for one in new])])
    for one, (pk,) in zip(new, ids, strict=True) if len(ids) == len(new) else ():
        one.pk, one._state.adding, one._state.db = pk, False, database.MAIN


def update(changed: Sequence[Model], columns: Sequence[str]) -> None:
    if changed:
        sql = UPDATE.format(table=changed[0]._meta.db_table, changing=_of("", columns), new=_of("given.", columns))
        rows = [{name: getattr(one, name) for name in ("id", *columns)} for one in changed]
        database.execute(sql, [as_json(rows), arrays.whole_numbers(one.pk for one in changed)])


def as_json(rows: Sequence[Row] | Row) -> str:
    return _ENCODER.encode(rows)


def _of(table: str, columns: Sequence[str]) -> str:
    return ", ".join(f'{table}"{column}"' for column in columns)
