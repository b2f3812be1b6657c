import json
import re

import pytest
from django.db import connections
from django.utils import timezone

from memoryadmin.errors import InvalidInput
from memoryadmin.models import LedgerEntry, Receipt, Request
from memoryadmin.services import aftercare, audit, forget, ledger, replay, sync, upkeep
from tests.support.staff import ADMIN, configure, erase_now, ref


@pytest.fixture(autouse=True)
def people(agent):
    for person in ("ursula", "victor", "walter"):
        agent.put(f"{person}.facts", "old", f"Said before, by the one called {person[::-1]}")
        agent.talk(f"old-{person[0]}", user_id=person)
    configure()


def came_back():
    sync.sync()
    return [one.person.person for one in aftercare.returns(ADMIN)[0]]


def restore(agent, dump):
    connections.close_all()
    agent.sql("DROP SCHEMA memoryadmin, public CASCADE; CREATE SCHEMA public")
    agent.run("pg_restore", "--exit-on-error", input=dump)


def test_late_writes_are_erased_again_even_without_an_owner(agent):
    erase_now("ursula")
    agent.put("ursula.facts", "late", "x")
    agent.talk("old-u", "written back by a run in flight")
    assert came_back() == []
    aftercare.erase_late_writes()
    assert (agent.get("ursula.facts", "late"), agent.threads(), came_back()) == (None, {"old-v", "old-w"}, [])
    assert Receipt.objects.count() == 1


def test_a_worker_that_was_down_erases_only_what_fell_in_the_window(agent):
    erase_now("ursula")
    agent.put("ursula.facts", "late", "x")
    Request.objects.update(watch_until=timezone.now())
    agent.put("ursula.facts", "returned", "x")
    aftercare.erase_late_writes()
    assert [item.key for item in agent.store.search(("ursula",))] == ["returned"]
    assert Request.objects.values_list("watch_until", "clues").get() == (None, "")
    assert came_back() == ["ursula"]
    aftercare.accept_return(ADMIN, "ursula")
    assert came_back() == []


def test_a_return_is_seen_after_the_ledger_has_been_put_to_rest(agent):
    for person in ("ursula", "victor"):
        erase_now(person)
    Request.objects.update(watch_until=None)
    upkeep.notification_chores()
    assert not LedgerEntry.objects.filter(may_be_back=True).exists()
    agent.talk("returned", user_id="ursula")
    assert came_back() == ["ursula"]
    upkeep.notification_chores()
    assert came_back() == ["ursula"] and LedgerEntry.objects.filter(may_be_back=True).count() == 1


def test_a_real_restore_and_replay(agent, tmp_path):
    agent.put("ursula.facts", "updated", "Before")
    agent.put("handbook", "k", "Ask victor")
    agent.put("walter.facts", "list", {"facts": ["narwhal", "Nut allergy"]})
    dump, path = agent.run("pg_dump", "--format=custom"), tmp_path / "ledger.json"
    erase_now("ursula")
    erase_now("victor", decide="redact")
    forget.forget(ADMIN, [ref("walter.facts", "list", "facts", 0)])
    assert ledger.export(ADMIN, path) == 3
    entries = json.dumps(json.loads(path.read_text())["entries"])
    assert set(re.findall(r"[a-z]*[g-z][a-z]*", entries)) == {"people", "at", "facts", "redact"}

    restore(agent, dump)
    assert ledger.export(ADMIN, path) == 3
    agent.put("ursula.facts", "new", "Said after")
    agent.put("ursula.facts", "updated", "After")
    agent.talk("new-u", user_id="ursula")
    result = replay.replay(ADMIN, path.read_text())

    assert {key for prefix, key in agent.addresses() if prefix == "ursula.facts"} == {"new", "updated"}
    assert (result.flagged, result.complete) == ({"ursula": ["ursula.facts / updated"]}, False)
    assert (agent.threads(), agent.get("handbook", "k")) == ({"old-w", "new-u"}, {"text": "Ask [erased]"})
    assert agent.get("walter.facts", "list") == {"facts": ["Nut allergy"]}
    assert agent.dump_holds("alusru", "rotciv", "narwhal", "victor", but_requests=True) == []
    assert (came_back(), audit.verify(ADMIN).problem) == (["ursula"], "")
    before = agent.tables()
    assert (replay.replay(ADMIN, path.read_text()).erased, agent.tables()) == ([], before)


def test_an_altered_ledger_is_refused_and_a_strange_file_is_not_overwritten(agent, tmp_path):
    erase_now("ursula")
    ledger.export(ADMIN, path := tmp_path / "ledger.json")
    with pytest.raises(InvalidInput, match="altered"):
        replay.replay(ADMIN, path.read_text().replace(audit.person_hash("ursula"), audit.person_hash("victor")))
    path.write_text("my notes")
    with pytest.raises(InvalidInput, match="left alone"):
        ledger.export(ADMIN, path)
    assert path.read_text() == "my notes"


def test_the_scheduled_export(agent, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMORYADMIN_LEDGER_FILE", str(path := tmp_path / "ledger.json"))
    erase_now("ursula")
    ledger.export_on_schedule()
    assert audit.person_hash("ursula") in path.read_text()


def test_a_replay_erases_unassigned_conversations_unless_they_went_on(agent, tmp_path):
    agent.talk("only-trace", "I am zed")
    agent.talk("went-on", "I am ursula")
    agent.put("walter.facts", "list", {"facts": ["narwhal", "Tea"]})
    dump, path = agent.run("pg_dump", "--format=custom"), tmp_path / "ledger.json"
    agent.put("zed.facts", "k", "x")
    for person in ("zed", "ursula"):
        erase_now(person, decide="erase")
    forget.forget(ADMIN, [ref("walter.facts", "list", "facts", 0)])
    ledger.export(ADMIN, path)
    restore(agent, dump)
    agent.talk("went-on", "I am back")
    agent.put("ursula.facts", "new", "Said after")
    agent.put("walter.facts", "list", {"facts": ["narwhal", "Tea", "Jazz"]})
    result = replay.replay(ADMIN, path.read_text())
    assert agent.threads() == {"went-on", "old-v", "old-w"}
    assert result.flagged == {"unassigned": ["went-on"], "walter": ["walter.facts / list"]}
    # Taking up the request that the replay left open is a whole erasure.
    assert (erase_now("ursula", decide="erase")["outcome"], agent.get("ursula.facts", "new")) == ("erased", None)
