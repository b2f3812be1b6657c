"""Creating our schema, and checking that it is ready before anything runs."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils.translation import gettext as _

from memoryadmin import environment
from memoryadmin.errors import SetupError
from memoryadmin.services import audit
from memoryadmin.services.attachment import WRITE_LOCK, likely_schema
from memoryadmin.store import database, sampling, tables

MIGRATION_LOCK = WRITE_LOCK + 1


def create_schema() -> None:
    _check_connection()
    # IF NOT EXISTS would need the right to create schemas even when an administrator has made ours.
    if database.scalar("SELECT current_schema()") is None:
        database.execute(f"CREATE SCHEMA IF NOT EXISTS {environment.SCHEMA}")


@contextmanager
def migration_lock() -> Iterator[None]:
    """Two servers that start together must not both migrate. Held on a connection of its own."""
    other = connection.copy()
    try:
        with other.cursor() as cursor:
            cursor.execute("BEGIN; SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0")
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [MIGRATION_LOCK])
        yield
    finally:
        other.close()


def require_store() -> None:
    """Before a first start, so that a mistyped database name gets no schema of ours."""
    tables.open_store(likely_schema())


def is_migrated() -> bool:
    _check_connection()
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def require_ready() -> None:
    if not is_migrated():
        raise SetupError(_("Our schema is missing or out of date in this database. Run `memoryadmin migrate`."))
    audit.check_keys()


def _check_connection() -> None:
    database.connect(database.MAIN)
    # A pooler may drop start-up options, and Django would then write into the agents' schema.
    if database.scalar("SHOW search_path") != environment.SCHEMA:
        raise SetupError(
            _("Our search_path did not reach the database. Connect to PostgreSQL directly, not through a pooler.")
        )
    if grant := sampling.schema_grant_needed():
        raise SetupError(
            _("The database role cannot create our tables. Ask its administrator to run:\n%(grant)s") % {"grant": grant}
        )
