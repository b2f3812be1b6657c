"""Our settings travel as start-up options. Where a pooler refuses or drops those, the database role must carry them.

Nothing here runs a session-level SET, which a pooler would pass on to its next client.
"""

from typing import Any

import psycopg
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.postgresql import base
from django.utils.translation import gettext as _

from memoryadmin import environment
from memoryadmin.errors import SetupError

REFUSED_OPTIONS = "unsupported startup parameter"
NAMES_OF_UTC = ("UTC", "Etc/UTC", "GMT")
TIMESTAMPTZ = psycopg.adapters.types["timestamptz"].oid
COMPILED_TIME_LOADER = psycopg.adapters.get_loader(TIMESTAMPTZ, psycopg.pq.Format.TEXT)
SETTINGS_ARRIVED = """
    SELECT current_setting('search_path') = %s AND current_setting('statement_timeout') <> '0'
           AND current_setting('lock_timeout') <> '0'
"""


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        try:
            return super().get_new_connection(conn_params)
        except psycopg.OperationalError as error:
            if REFUSED_OPTIONS not in str(error) or "options" not in conn_params:
                raise
        # All threads share this dictionary, and the worker's and pruning's own connections are made from it.
        self.settings_dict["OPTIONS"].pop("options", None)
        return super().get_new_connection(self.get_connection_params())

    def create_cursor(self, name: str | None = None) -> Any:
        """Django's reader of times is written in Python. In UTC, psycopg's own gives the same, and sooner."""
        cursor = super().create_cursor(name)
        cursor.adapters.register_loader(TIMESTAMPTZ, COMPILED_TIME_LOADER)
        return cursor

    def init_connection_state(self) -> None:
        """Django would SET the time zone. It takes every date that it reads to be in UTC."""
        BaseDatabaseWrapper.init_connection_state(self)
        if self.connection.info.parameter_status("TimeZone") not in NAMES_OF_UTC:
            problem = _settings_missing(self)
            self.close()
            raise problem


def is_pooled(wrapper: BaseDatabaseWrapper) -> bool:
    """A pooler greets its client with a process id of its own invention."""
    with wrapper.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        return bool(cursor.fetchone()[0] != wrapper.connection.info.backend_pid)


def require_settings(wrapper: BaseDatabaseWrapper) -> None:
    """Without our search path Django would write into the agents' schema, and without timeouts we could stall them."""
    with wrapper.cursor() as cursor:
        cursor.execute(SETTINGS_ARRIVED, [environment.SCHEMA])
        if not cursor.fetchone()[0]:
            raise _settings_missing(wrapper)


def _settings_missing(wrapper: BaseDatabaseWrapper) -> SetupError:
    role, name = wrapper.connection.execute("SELECT quote_ident(user), quote_ident(current_database())").fetchone()
    advice = _(
        "Our search_path, time zone and timeouts did not reach the database, as happens behind a pooler. Connect to "
        "PostgreSQL directly, or use a role that the agents do not use. For that role, have an administrator run "
        "the following, and then RECONNECT in PgBouncer's console:"
    )
    statements = (
        f"ALTER ROLE {role} IN DATABASE {name} SET {setting} = '{value}';"
        for setting, value in environment.CONNECTION_SETTINGS.items()
    )
    return SetupError("\n".join([advice, *statements]))
