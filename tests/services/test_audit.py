from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from django.db import connection

from memoryadmin.errors import SetupError
from memoryadmin.models import Action, AuditEntry
from memoryadmin.services import audit
from tests.support.staff import ADMIN

LOG = "memoryadmin.memoryadmin_auditentry"
HEAD = "memoryadmin.memoryadmin_audithead"


@pytest.fixture(autouse=True)
def entries(agent):
    for number in range(5):
        audit.record(ADMIN, Action.VIEWED, person=f"u{number}", counts={"n": number})


def tamper(agent, statement):
    agent.sql("SET session_replication_role = replica")
    agent.sql(statement)


@pytest.mark.parametrize(
    "statement", [f"DELETE FROM {LOG}", f"UPDATE {LOG} SET account = 'x'", f"TRUNCATE {LOG} CASCADE"]
)
def test_the_database_refuses_changes(agent, statement):
    with pytest.raises(psycopg.errors.RaiseException, match="append-only"):
        agent.sql(statement)


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        (f"UPDATE {LOG} SET account = 'x' WHERE position = 2", "Entry 2 was altered"),
        (f"UPDATE {LOG} SET at = at + interval '1 us' WHERE position = 5", "Entry 5 was altered"),
        (f"UPDATE {LOG} SET counts = '{{}}' WHERE position = 1", "Entry 1 was altered"),
        (f"DELETE FROM {LOG} WHERE position = 3", "Entry 3 is missing"),
        (f"DELETE FROM {LOG} WHERE position > 3", "Entry 4 and all after it"),
        (f"DELETE FROM {LOG}", "Entry 1 and all after it"),
        (f"UPDATE {HEAD} SET position = 3", "head"),
        (f"DELETE FROM {HEAD}", "head"),
        (
            f"INSERT INTO {LOG} (at, action, account, person_hash, counts, signature, chain_hash) "
            "VALUES (now(), 'x', 'x', '', '{}', 'forged', '')",
            "Entry 6 was altered",
        ),
        (
            f"INSERT INTO {LOG} (at, action, account, person_hash, counts, signature, chain_hash) "
            f"SELECT at, action, account, person_hash, counts, signature, '' FROM {LOG} WHERE position = 1",
            "Entry 6 was altered",
        ),
    ],
)
def test_tampering_shows(agent, statement, problem):
    assert audit.verify(ADMIN).problem == ""
    tamper(agent, statement)
    assert problem in audit.verify(ADMIN).problem


def test_a_rollback_to_an_older_head_shows_against_a_saved_one(agent):
    agent.sql(f"CREATE TEMP TABLE old AS SELECT * FROM {HEAD}")
    audit.record(ADMIN, Action.VIEWED)
    saved = audit.verify(ADMIN).head
    assert audit.verify(ADMIN, earlier_head=saved).problem == ""
    tamper(agent, f"DELETE FROM {LOG} WHERE position = 6; DELETE FROM {HEAD}; INSERT INTO {HEAD} SELECT * FROM old")
    assert "cut short" in audit.verify(ADMIN, earlier_head=saved).problem


def test_nobody_waits_for_the_chain(agent):
    with agent.transaction() as other:
        other.execute(f"SELECT FROM {HEAD} FOR UPDATE")
        entry = audit.record(ADMIN, Action.VIEWED)
        assert AuditEntry.objects.get(pk=entry.pk).position is None
    assert audit.verify(ADMIN).entries == 6


def test_concurrent_entries_make_one_chain(agent):
    def write(_number):
        for _ in range(10):
            audit.record(ADMIN, Action.VIEWED)
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    result = audit.verify(ADMIN)
    assert (result.entries, result.problem) == (45, "")


def test_other_keys_are_a_loud_error(agent, settings):
    settings.AUDIT_KEY = "another"
    with pytest.raises(SetupError, match="other keys"):
        audit.check_keys()
