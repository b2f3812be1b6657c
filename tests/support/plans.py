"""How much of a table some work reads, which tells a plan that grows with the store from one that does not."""

from django.db import transaction

from memoryadmin.store import database

ROWS_READ = """
    SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables WHERE relname ~ ('^(memoryadmin_)?' || %s)
"""


def rows_read(tables, work, *, page_cost=None):
    """With its result. Behind a pooler, `page_cost` may be PostgreSQL's default of 4 instead of ours."""
    with transaction.atomic():
        if page_cost:
            database.execute(f"SET LOCAL random_page_cost = {page_cost}")
        before, result = database.scalar(ROWS_READ, [tables]), work()
        return database.scalar(ROWS_READ, [tables]) - before, result
