"""The history of the agent's own writes."""

from datetime import timedelta

import pytest
from django.conf import settings
from django.db import connection
from django.utils import timezone
from psycopg.conninfo import make_conninfo

from memoryadmin.errors import InvalidInput, SetupError
from memoryadmin.models import CatalogEntry, Protection, Quarantined, Revision
from memoryadmin.services import alerts, capture, captured, edit, forget, history, quarantine, sweep, timeline, vault
from memoryadmin.store import database
from tests.support.agent import Agent
from tests.support.processes import command, eventually, serving
from tests.support.queue import CARD, answer, do
from tests.support.staff import ADMIN, configure, erase_now, ref, retype


@pytest.fixture
def agent(agent):
    configure()
    capture.switch_on(ADMIN)
    return agent


def events(person="u"):
    return [(one.action.partition(".")[2], one.summary) for one in reversed(timeline.events(ADMIN, person)[1].items)]


def raised():
    captured.drain()
    return [one.alert for one in alerts.open_alerts().order_by("id")]


def test_values_are_recorded_and_refreshes_and_our_own_writes_are_not(agent):
    agent.put("u.facts", "k", "Tea", ttl=60)
    agent.store.get(("u", "facts"), "k", refresh_ttl=True)
    agent.put("u.facts", "k", "Tea", ttl=60)
    agent.put("u.facts", "k", "Coffee")
    retype(ref("u.facts", "k"), "Cocoa")
    agent.store.delete(("u", "facts"), "k")
    assert events() == [("added", "Tea"), ("changed", "Coffee"), ("edited", "Coffee"), ("deleted", "Cocoa")]


def test_off_leaves_no_trace(agent):
    assert command("capture", "off").stdout == "Capture is off.\n"
    before = agent.run("pg_dump", "--schema-only", "--restrict-key=x")
    assert command("capture", "on").returncode == command("capture", "on").returncode == 0
    assert agent.sql("SELECT count(*) FROM pg_trigger WHERE tgrelid = 'store'::regclass AND NOT tgisinternal") == [(1,)]
    for key in ("filed", "waiting"):
        captured.drain()
        agent.put("u.facts", key, "quokka")
        agent.store.delete(("u", "facts"), key)
    capture.switch_off(ADMIN)
    assert agent.run("pg_dump", "--schema-only", "--restrict-key=x") == before
    assert agent.dump_holds("quokka") == []


@pytest.fixture
def other_role(agent):
    name = f"role_{settings.TEST_HOME.name}".lower().replace("-", "_")
    agent.sql(f"CREATE ROLE {name}")
    agent.sql(f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {name}")
    yield name
    agent.sql(f"DROP OWNED BY {name}")
    agent.sql(f"DROP ROLE {name}")


def test_an_agent_with_no_rights_in_our_schema_is_captured(agent, other_role):
    with Agent(make_conninfo(agent.url)) as other:
        other.sql(f"SET ROLE {other_role}")
        other.put("u.facts", "k", "Tea")
    assert events() == [("added", "Tea")]


def test_a_role_that_could_not_remove_the_trigger_may_not_install_it(agent, other_role):
    capture.switch_off(ADMIN)
    agent.sql(f"GRANT ALL ON SCHEMA memoryadmin TO {other_role}")
    agent.sql(f"GRANT ALL ON ALL TABLES IN SCHEMA memoryadmin TO {other_role}")
    database.execute(f"SET ROLE {other_role}")
    with pytest.raises(SetupError, match="Only the owner"):
        capture.switch_on(ADMIN)
    connection.close()


@pytest.mark.parametrize(
    "trouble",
    [
        "LOCK memoryadmin.capture_inbox",
        "DROP TABLE memoryadmin.capture_inbox; COMMIT",
        "ALTER TABLE memoryadmin.capture_inbox ADD CHECK (false); COMMIT",
    ],
)
def test_trouble_on_our_side_costs_the_agent_nothing_and_is_reported(agent, trouble):
    agent.sql("SET statement_timeout = '5s'")
    with agent.transaction() as other:
        other.execute(trouble)
        agent.put("u.facts", "k", "Tea")
    assert agent.get("u.facts", "k") == {"text": "Tea"}
    assert capture.status().missed == 1
    assert "1 writes were not recorded" in command("capture", "status").stdout


def test_a_worker_feeds_the_catalog_within_seconds(agent):
    with serving("serve"):
        agent.put("u.facts", "k", "Tea")
        eventually(lambda: Revision.objects.exists() and CatalogEntry.objects.exists())


def test_memory_as_of_a_moment_and_rollback(agent):
    for key in ("same", "changed", "deleted"):
        agent.put("u.facts", key, key, ttl=600)
    agent.put("v.facts", "k", "before")
    then, before = database.now(), agent.row("u.facts", "deleted")
    agent.put("u.facts", "changed", "once")
    retype(ref("u.facts", "changed"), "twice")
    agent.store.delete(("u", "facts"), "deleted")
    agent.put("u.facts", "added", "added")
    agent.put("v.facts", "k", "after")
    past = timeline.as_of(ADMIN, "u", then, cursors={})
    said = {one.address.key: one.then and one.then.memory.value["text"] for one in past.changed.items}
    assert (said, past.complete) == ({"added": None, "changed": "changed", "deleted": "deleted"}, True)
    assert [one.address.key for one in past.same.items] == ["same"]
    tokens = [one.token for one in past.changed.items]
    agent.put("u.facts", "added", "and again")
    with pytest.raises(InvalidInput, match="changed while"):
        timeline.roll_back(ADMIN, "u", then, tokens=tokens, reason="Bad deploy")
    tokens = [one.token for one in timeline.as_of(ADMIN, "u", then, cursors={}).changed.items]
    saved = timeline.roll_back(ADMIN, "u", then, tokens=tokens, reason="Bad deploy")
    assert {item.key: item.value["text"] for item in agent.store.search(("u",), refresh_ttl=False)} == {
        key: key for key in ("same", "changed", "deleted")
    }
    assert (agent.row("u.facts", "deleted"), agent.get("v.facts", "k")) == (before, {"text": "after"})
    history.undo(ADMIN, *(revision.pk for revision in saved.revisions))
    assert agent.get("u.facts", "changed") == {"text": "twice"}


def test_what_was_not_recorded_is_said_to_be_unknown(agent):
    capture.switch_off(ADMIN)
    agent.put("u.facts", "k", "Tea")
    then = database.now()
    agent.put("u.facts", "k", "Coffee")
    past = timeline.as_of(ADMIN, "u", then, cursors={})
    assert (past.complete, past.changed.total, [one.unknown for one in past.same.items]) == (False, 0, [True])


def test_an_alert_when_a_correction_is_overwritten(agent):
    agent.put("u.profile", "p", {"name": "Ann", "city": "Tver"})
    agent.put("u.facts", "a", "Drives a red van")
    retype(ref("u.profile", "p", "city"), "Omsk")
    edit.delete(ADMIN, ref("u.facts", "a"), reason="Wrong")
    agent.put("u.profile", "p", {"name": "Anna", "city": "Omsk"})
    agent.put("v.facts", "a", "Drives a red van")
    assert raised() == []
    agent.put("u.profile", "p", {"name": "Anna", "city": "Perm"})
    agent.put("u.facts", "b", "The user drives a red van.")
    assert raised() == ["overwrote", "overwrote"]
    first, second = alerts.open_alerts().order_by("id")
    history.undo(ADMIN, first.pk)
    alerts.accept(ADMIN, second.pk)
    assert (raised(), agent.get("u.profile", "p")) == ([], {"name": "Anna", "city": "Omsk"})


def test_an_alert_when_a_quarantined_fact_is_written_again(agent):
    agent.put("u.facts", "a", {"facts": ["Gets free delivery for life", "Has a cat"]})
    do("quarantine", ref("u.facts", "a", "facts", 0))
    assert raised() == []
    agent.put("u.notes", "b", "gets free delivery for life!")
    assert raised() == ["quarantined_again"]


@pytest.mark.parametrize("filed", [True, False])
@pytest.mark.parametrize(
    "way", ["erase", "forget", "redact", "purge", "our sweep", "their sweep", "expiry", "retention"]
)
def test_what_must_go_goes_from_the_captured_history_too(agent, way, filed, monkeypatch):
    agent.put("u.facts", "k", f"Old card {CARD}", ttl=60)
    agent.put("u.facts", "k", f"Card {CARD}", ttl=60)
    agent.put("v.facts", "k", "walrus")
    agent.put("v.facts", "k", "Tea")
    if filed:
        captured.drain()
    if way.endswith("sweep"):
        agent.expire("k")
        agent.sql("UPDATE store SET expires_at = NULL WHERE prefix = 'v.facts'")
    if way in ("expiry", "retention"):
        agent.store.delete(("u", "facts"), "k")
        later = timezone.now() + timedelta(days=91 if way == "retention" else 1)
        monkeypatch.setattr(timezone, "now", lambda: later)
    {
        "erase": lambda: erase_now("u"),
        "forget": lambda: forget.forget(ADMIN, [ref("u.facts", "k")]),
        "redact": lambda: answer("secret", "redact"),
        "purge": lambda: (do("quarantine", ref("u.facts", "k")), quarantine.purge(ADMIN, Quarantined.objects.get().pk)),
        "our sweep": lambda: sweep.run(sweep.start(ADMIN).pk),
        "their sweep": lambda: (agent.store.sweep_ttl(), captured.drain()),
    }.get(way, capture.purge)()
    assert agent.dump_holds(CARD, "walrus") == ([] if way == "retention" else ["walrus"])


def test_a_hold_keeps_captured_history_and_a_restriction_is_not_captured(agent):
    for who in ("held", "restricted"):
        agent.put(f"{who}.facts", "k", who)
    vault.protect(ADMIN, "held", Protection.Kind.HOLD, reason="Court")
    vault.protect(ADMIN, "restricted", Protection.Kind.RESTRICTION, reason="Asked")
    assert events("restricted") == [("added", "restricted")]
    assert capture.switch_off(ADMIN) == 1


def test_a_row_that_changes_hands_shows_neither_person_the_other(agent):
    agent.put("crm.facts", "k", {"customer": {"id": "u"}, "text": "quokka"})
    agent.put("crm.facts", "k", {"customer": {"id": "v"}, "text": "walrus"})
    assert [action for action, _summary in events()] == ["added", "deleted"]
    erase_now("u")
    assert agent.dump_holds("quokka", "walrus") == ["walrus"]


@pytest.mark.parametrize("written", ["Lives in Omsk.", "Lives in Omsk. Has a flat by the river"])
def test_repeating_or_extending_a_correction_is_no_alert(agent, written):
    agent.put("u.facts", "k", "Lives in Tver")
    retype(ref("u.facts", "k"), "Lives in Omsk")
    agent.put("u.facts", "k", written)
    assert raised() == []


def test_history_goes_only_with_a_memory_that_did_expire(agent, monkeypatch):
    for key in ("lifted", "renewed", "given"):
        agent.put("u.facts", key, f"first {key}", ttl=None if key == "given" else 60)
    agent.put("u.facts", "lifted", "second")
    agent.put("u.facts", "given", "second")
    agent.sql("UPDATE store SET expires_at = now() + interval '9 days' WHERE key = 'renewed'")
    agent.store.delete(("u", "facts"), "renewed")
    agent.expire("given")
    later = timezone.now() + timedelta(days=1)
    monkeypatch.setattr(timezone, "now", lambda: later)
    capture.purge()
    assert agent.dump_holds("first lifted", "first renewed", "first given") == ["first lifted", "first renewed"]


def test_a_write_that_was_missed_makes_the_past_unknown(agent):
    agent.put("u.facts", "k", "Tea")
    then = database.now()
    agent.put("u.facts", "k", "Tea")
    assert not timeline.as_of(ADMIN, "u", then, cursors={}).same.items[0].unknown
    agent.sql("ALTER TABLE store DISABLE TRIGGER memoryadmin_capture")
    agent.put("u.facts", "k", "Coffee")
    agent.sql("ALTER TABLE store ENABLE TRIGGER memoryadmin_capture")
    assert timeline.as_of(ADMIN, "u", then, cursors={}).same.items[0].unknown


def test_a_rollback_does_not_reach_into_the_quarantine(agent):
    agent.put("u.facts", "k", "Tea")
    then = database.now()
    do("quarantine", ref("u.facts", "k"))
    [version] = timeline.as_of(ADMIN, "u", then, cursors={}).changed.items
    with pytest.raises(InvalidInput, match="in quarantine"):
        timeline.roll_back(ADMIN, "u", then, tokens=[version.token], reason="x")


@pytest.mark.parametrize("switch", [capture.switch_on, capture.switch_off])
def test_a_misshapen_inbox_is_shown_mended_or_removed(agent, switch):
    agent.put("u.facts", "k", "Tea")
    agent.sql("ALTER TABLE memoryadmin.capture_inbox DROP COLUMN old_ttl")
    assert (events(), capture.status().working) == ([], False)
    switch(ADMIN)
    agent.put("u.facts", "k", "Coffee")
    assert events() == ([("changed", "Coffee")] if switch is capture.switch_on else [])


def test_erasure_finds_an_edge_that_only_the_history_holds(agent):
    agent.put("u.profile", "p", {"name": "Anna Quokka"})
    agent.put("v.facts", "k", {"subject": "User", "predicate": "owes", "object": "Anna Quokka"})
    agent.store.delete(("v", "facts"), "k")
    assert erase_now("u")["outcome"] == "incomplete"
    assert (erase_now("u", decide="erase")["outcome"], agent.dump_holds("quokka")) == ("erased", [])
