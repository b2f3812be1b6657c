"""A throwaway database with LangGraph's tables and ours, and Django set up on it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import django
from django.core.management import call_command
from django.db import connections
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.store.postgres import PostgresStore

from memoryadmin import environment, private_postgres

LAYOUTS = '[[layouts]]\nnamespace = "{person}.**"'


@contextmanager
def database(toml: str = LAYOUTS) -> Iterator[str]:
    """Import services only inside it."""
    with tempfile.TemporaryDirectory() as home, private_postgres.running(Path(home)) as url:
        for opened in (PostgresStore.from_conn_string(url), PostgresSaver.from_conn_string(url)):
            with opened as tables:
                tables.setup()
        os.environ.update({environment.HOME: home, environment.DATABASE_URL: url})
        os.environ["DJANGO_SETTINGS_MODULE"] = "memoryadmin.settings"
        django.setup()
        call_command("migrate", verbosity=0)
        from memoryadmin.rules import config
        from memoryadmin.services import access, configure

        configure.save(access.COMMAND_LINE, config.from_toml(toml))
        try:
            yield url
        finally:
            connections.close_all()
