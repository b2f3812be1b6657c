"""The commands, in processes of their own, on databases that somebody else's agent wrote."""

import json
from uuid import uuid4

import pytest
from langgraph.checkpoint.postgres.shallow import ShallowPostgresSaver
from psycopg.conninfo import make_conninfo

from tests.support.agent import Agent
from tests.support.processes import command
from tests.support.staff import configure


@pytest.fixture
def run(empty_url):
    def run(*arguments, code=0, **options):
        result = command(*arguments, **{"database_url": empty_url, "embeddings": None, **options})
        assert (result.returncode, "Traceback" in result.stderr) == (code, False), result.stderr
        return result.stdout + (result.stderr if code == 2 else "")

    return run


def write(agent, *, talk=True):
    for person in ("u-1", "u-10", "u-2"):
        agent.put(f"memories.{person}", "k", {"content": f"Fact of {person}"})
        if talk:
            agent.talk(f"thread of {person}", user_id=person)


@pytest.mark.filterwarnings("ignore:ShallowPostgresSaver is deprecated")
def test_another_schema_a_shallow_saver_and_another_django_app(empty_url, run):
    with Agent(empty_url, schema="Ag%ents".join('""'), saver=ShallowPostgresSaver) as agent:
        agent.sql('CREATE SCHEMA "Ag%ents"; CREATE TABLE public.django_migrations (id serial, app text, name text)')
        agent.setup()
        write(agent)
        before = agent.tables()
        proposed = run("inspect", "--toml")
        assert "shallow saver" in run("inspect")
        assert agent.sql("SELECT FROM pg_namespace WHERE nspname = 'memoryadmin'") == []
        assert "memoryadmin migrate" in run("sync", code=2)
        run("migrate")
        assert "not confirmed" in run("erase", "u-1", "--yes", code=2)
        run("configure", "-", stdin=proposed)
        assert run("configure", "--show") == proposed
        assert json.loads(run("export", "u-1"))["conversations"][0]["state"]["messages"]
        assert json.loads(run("erase", "u-1", "--dry-run", "--json"))["people"][0]["counts"]["memories"] == 1
        assert agent.tables() == before
        run("erase", "u-1", "--yes")
        assert agent.threads() == {"thread of u-10", "thread of u-2"}
        assert agent.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == [("django_migrations",)]
        assert agent.sql("SELECT * FROM public.django_migrations") == []
        assert "intact" in run("verify-audit")


def test_a_checkpointer_in_another_database(agent, empty_url):
    write(agent, talk=False)
    configure('[[layouts]]\nnamespace = "memories.{person}"')
    assert "checkpoint tables are not there" in command("erase", "u-1", "--yes", checkpoint_url=empty_url).stderr
    with Agent(empty_url) as apart:
        apart.setup()
        write(apart)
        result = command("erase", "u-1", "--yes", checkpoint_url=empty_url)
        assert (result.returncode, apart.threads()) == (0, {"thread of u-10", "thread of u-2"}), result.stderr


def test_missing_tables_and_langgraph_js(empty_url, run):
    assert "PostgresStore.setup()" in run("inspect", code=2)
    assert "PostgresStore.setup()" in run("serve", "--port", "0", code=2)
    with Agent(empty_url) as agent:
        agent.sql("CREATE TABLE store (namespace_path text, key text, value jsonb)")
    assert "LangGraph.js" in run("inspect", code=2)


def test_an_unreachable_database(empty_url, run, tmp_path):
    for change in ({"host": str(tmp_path)}, {"password": "s3cret-guess"}, {"dbname": "absent"}):
        said = run("inspect", code=2, database_url=make_conninfo(empty_url, **change))
        assert ("MEMORYADMIN_DATABASE_URL" in said, "s3cret" in said) == (True, False)
    said = run("inspect", code=2, database_url="mysql://root:s3cret@localhost/db")
    assert ("not a PostgreSQL URL" in said, "s3cret" in said) == (True, False)


def test_the_grants_that_it_asks_for_are_enough(empty_url, run):
    def grant(said):
        statements = [line for line in said.splitlines() if line.startswith(("GRANT", "CREATE"))]
        assert statements
        agent.sql(" ".join(statements))

    role = f"guest_{uuid4().hex}"
    guest = {"database_url": make_conninfo(empty_url, user=role, password="guest")}
    with Agent(empty_url) as agent:
        agent.setup()
        write(agent)
        agent.sql(f"CREATE ROLE {role} LOGIN PASSWORD 'guest'")
        grant(run("inspect", code=2, **guest))
        grant(run("migrate", code=2, **guest))
        grant(run("inspect", **guest))
        run("migrate", **guest)
        run("configure", "-", stdin=run("inspect", "--toml", **guest), **guest)
        run("erase", "u-1", "--yes", **guest)
        assert len(agent.threads()) == len(agent.addresses()) == 2
