"""Each test gets a real database of its own, copied from a template that LangGraph and `migrate` set up."""

import gc
import os
from contextlib import contextmanager
from uuid import uuid4

import psycopg
import pytest
from django.conf import settings
from django.core.management import call_command
from django.db import connections
from django.test import Client
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings
from psycopg.conninfo import make_conninfo

from memoryadmin import private_postgres
from memoryadmin.models import Account
from tests.support.agent import Agent

hypothesis_settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or each full collection goes through every imported module again


@pytest.fixture(scope="session")
def server():
    with (
        private_postgres.running(settings.TEST_HOME) as url,
        psycopg.connect(url, autocommit=True) as connection,
    ):
        for setting in ("fsync", "full_page_writes"):
            connection.execute(f"ALTER SYSTEM SET {setting} = off")
        connection.execute("SELECT pg_reload_conf()")
        yield connection


@pytest.fixture(scope="session")
def pgvector(server):
    available = bool(server.execute("SELECT FROM pg_available_extensions WHERE name = 'vector'").rowcount)
    assert available or not os.environ.get("CI"), "CI must run with pgvector"
    return available


@pytest.fixture
def needs_vectors(pgvector):
    if not pgvector:
        pytest.skip("this PostgreSQL has no pgvector")


@contextmanager
def database(server, name, template="template0"):
    quickly = "STRATEGY FILE_COPY" if server.info.server_version >= 150_000 else ""
    server.execute(f"CREATE DATABASE {name} TEMPLATE {template} {quickly}")
    try:
        yield make_conninfo(private_postgres.connection_url(settings.TEST_HOME), dbname=name)
    finally:
        server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="module")
def scratch_url(server):
    with database(server, f"scratch_{uuid4().hex}") as url:
        yield url


@pytest.fixture
def empty_url(server):
    with database(server, f"empty_{uuid4().hex}") as url:
        yield url


@pytest.fixture(scope="session")
def template(server, pgvector, django_db_blocker):
    with database(server, "test") as url, django_db_blocker.unblock():
        with Agent(url, vectors=pgvector) as agent:
            agent.setup()
        call_command("migrate", verbosity=0)
        connections.close_all()
        server.execute("CREATE DATABASE ready TEMPLATE test")
    return "ready"


@pytest.fixture
def agent(server, template, pgvector, django_db_blocker):
    """An agent on the database that Django is connected to."""
    with database(server, "test", template) as url, django_db_blocker.unblock(), Agent(url, vectors=pgvector) as agent:
        yield agent
        connections.close_all()


@pytest.fixture
def sign_in(agent):
    def sign_in(*roles, **options):
        client = Client(**options)
        client.force_login(Account.objects.get_or_create(username="+".join(roles) or "nobody", roles=list(roles))[0])
        return client

    return sign_in
