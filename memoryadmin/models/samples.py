"""A fixed sample of one of our tables, for estimates."""

from django.db import connection
from django.db.models import BooleanField, Q, QuerySet
from django.db.models.expressions import RawSQL

from memoryadmin.models.base import M

# Where ids have left gaps, up to this many are tried for each row that is wanted.
MAX_TRIED = 10

EXTENT = "SELECT min(id), max(id), (SELECT reltuples FROM pg_class WHERE oid = %s::regclass) FROM {table}"
# One id from each stretch. Neighbouring rows are alike, so this says much more than as many rows in whole blocks.
IN_SAMPLE = """{table}.id = ANY(ARRAY(
    SELECT start + (hashint8(start) & 2147483647) %% %s FROM generate_series(%s::bigint, %s::bigint, %s::bigint) start))
"""
THINNED = "{table}.id %% %s = (hashint8({table}.id / %s) & 2147483647) %% %s"


def thinned(rows: QuerySet[M], step: int) -> QuerySet[M]:
    """One from each stretch of `step` ids, for rows that are quicker to read in full than `drawn` is to probe."""
    return rows.filter(RawSQL(THINNED.format(table=rows.model._meta.db_table), [step] * 3, BooleanField()))


def drawn(rows: QuerySet[M], size: int) -> tuple[QuerySet[M], int]:
    """Those that are among about `size` rows of the table, and how many each stands for."""
    table = rows.model._meta.db_table
    with connection.cursor() as cursor:
        cursor.execute(EXTENT.format(table=table), [table])
        first, last, estimated = cursor.fetchone()
    ids = 0 if first is None else last - first + 1
    step = int(min(ids, max(estimated, ids / MAX_TRIED)) // size)
    if step <= 1:
        return rows, 1
    return rows.filter(Q(RawSQL(IN_SAMPLE.format(table=table), [step, first, last, step], BooleanField()))), step
