"""Creating our schema, and checking that it is ready before anything runs."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils.translation import gettext as _

from memoryadmin import environment
from memoryadmin.backend import base as backend
from memoryadmin.errors import SetupError
from memoryadmin.services import keyring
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
    _check_connection()
    other = connection.copy()
    try:
        with other.cursor() as cursor:
            cursor.execute("BEGIN")
            for timeout in ("lock", "statement", "idle_in_transaction_session"):
                cursor.execute(f"SET LOCAL {timeout}_timeout = 0")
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


def is_from_a_later_release() -> bool:
    loader = MigrationExecutor(connection).loader
    return any(key[0] == "memoryadmin" and key not in loader.disk_migrations for key in loader.applied_migrations)


def is_pooled() -> bool:
    return backend.is_pooled(connection)


def require_migrated() -> None:
    if not is_migrated():
        raise SetupError(_("Our schema is missing or out of date in this database. Run `memoryadmin migrate`."))


def require_ready() -> None:
    require_migrated()
    keyring.check()


def _check_connection() -> None:
    database.connect(database.MAIN)
    backend.require_settings(connection)
    if grant := sampling.schema_grant_needed():
        raise SetupError(
            _("The database role cannot create our tables. Ask its administrator to run:\n%(grant)s") % {"grant": grant}
        )
