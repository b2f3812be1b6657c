"""The documented role, through PgBouncer in transaction mode, on the oldest PostgreSQL that we support."""

import json
import os
import re
from urllib.request import Request, urlopen

import psycopg
import pytest
from django.db import connection
from psycopg.conninfo import make_conninfo

from memoryadmin import environment, private_postgres
from memoryadmin.models import CatalogEntry
from memoryadmin.services import sweep, threads, tokens
from tests.support import servers
from tests.support.agent import Agent
from tests.support.commands import run
from tests.support.processes import CHECKOUT, eventually, serving
from tests.support.staff import ADMIN, configure, ref, retype

ROLE = "memoryadmin_app"
METRICS_TOKEN = "a-token-for-the-scraper"
OF_A_SESSION = (
    r"LISTEN|(statement|unnamed>): SET (?!LOCAL|TRANSACTION|CONSTRAINTS|application_name)|execute _pg|WITH HOLD"
)


@pytest.fixture
def pooled(tmp_path, django_db_blocker, monkeypatch):
    """Django is connected through the pooler, and the agent directly."""
    if not servers.PGBOUNCER and not os.environ.get("CI"):
        pytest.skip("PgBouncer is not installed")
    cluster = servers.create_cluster(tmp_path, servers.CHOSEN or "15")
    with private_postgres.running(tmp_path) as url, psycopg.connect(url, autocommit=True) as admin:
        admin.execute("CREATE DATABASE agents")
        admin.execute("ALTER DATABASE agents SET TimeZone = 'Asia/Tokyo'")
        admin.execute("REVOKE ALL ON DATABASE agents FROM PUBLIC")
        vectors = admin.execute("SELECT FROM pg_available_extensions WHERE name = 'vector'").rowcount
        with (
            Agent(make_conninfo(url, dbname="agents"), vectors=vectors) as agent,
            servers.pgbouncer(cluster, user=ROLE, password="CHANGE-ME", dbname="agents") as pooler,
            django_db_blocker.unblock(),
        ):
            for name, value in environment.database_settings(pooler, source="").items():
                monkeypatch.setitem(connection.settings_dict, name, value)
            yield agent, pooler, cluster.log
            connection.close()


def fetch(url, token):
    return urlopen(Request(url, headers={"Authorization": f"Bearer {token}"})).read().decode()


def test_a_whole_life_with_least_privilege(pooled):
    def reconnect():
        connection.close()
        with psycopg.connect(url, dbname="pgbouncer", autocommit=True) as console:
            console.execute("RECONNECT")

    agent, url, log = pooled
    agent.setup()
    agent.sql("CREATE TABLE orders (id int)")
    for person in ("ursula", "victor"):
        agent.put(f"{person}.facts", "k", "Likes tea")
        agent.talk(f"thread of {person}", user_id=person)
    role, settings = re.findall(r"```sql(.*?)```", (CHECKOUT / "docs/connecting.md").read_text(), re.DOTALL)
    agent.sql(f"{role} ALTER ROLE {ROLE} SET log_statement = 'all'")
    for statement in settings.strip().splitlines():
        if "timeout" in statement or "search_path" in statement or "TimeZone" in statement:
            assert statement in run("migrate", code=2)
            agent.sql(statement)
            reconnect()
    agent.sql(settings)

    run("migrate")
    configure()
    retype(ref("victor.facts", "k"), "Likes coffee")
    threads.prune(ADMIN, "thread of victor", seen=threads.describe(ADMIN, "thread of victor")[0].version)
    assert agent.sql("SELECT count(*) FROM checkpoints WHERE thread_id = 'thread of victor'") == [(1,)]
    token = tokens.issue(ADMIN, name="crm", roles=["support"]).secret
    variables = {"database_url": url, "metrics_token": METRICS_TOKEN, "log_format": "json"}
    with serving("serve", "--web-processes", "3", **variables) as server:
        eventually(lambda: CatalogEntry.objects.count() == 2)
        assert all("ursula" in fetch(f"{server.url}/api/v1/people?q=ursula", token) for _ in range(12))
        assert 'route="find_people",status="200"} 12.0' in fetch(f"{server.url}/metrics", METRICS_TOKEN)
        assert "through a pooler" in eventually(lambda: run("sync") and run("doctor"))
        assert "Stop `serve`" in run("uninstall", "--yes", code=2)
        run("erase", "ursula", "--yes")
        assert (agent.threads(), agent.get("victor.facts", "k")) == ({"thread of victor"}, {"text": "Likes coffee"})
        agent.expire()
        sweep.start(ADMIN)
        eventually(lambda: not agent.addresses())
        logged = [json.loads(line) for line in server.output.splitlines() if line.startswith("{")]
        assert "ursula" not in server.output
    assert [line.get("route") for line in logged].count("find_people") == 12
    assert {line["level"] for line in logged} == {"info"}
    assert "intact" in run("verify-audit")
    statements = log.read_text()
    assert "procrastinate_fetch_job" in statements and not re.search(OF_A_SESSION, statements)

    with psycopg.connect(url, autocommit=True) as ours:
        for forbidden in ("TABLE public.orders", "TRUNCATE public.store", "CREATE TABLE public.ours ()"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                ours.execute(forbidden)
    agent.sql(f"REVOKE DELETE ON store FROM {ROLE}")
    assert f"GRANT DELETE ON public.store TO {ROLE};" in run("doctor", code=2)
    run("uninstall", "--yes")
    assert agent.sql("SELECT FROM pg_namespace WHERE nspname = 'memoryadmin'") == []
