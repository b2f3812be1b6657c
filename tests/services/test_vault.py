import pytest
from django.utils import timezone
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.shallow import ShallowPostgresSaver

from memoryadmin.models import Protection, Revision, VaultItem
from memoryadmin.services import add, approval, edit, erase, export, forget, history, sweep, vault
from memoryadmin.services.protections import Protected
from memoryadmin.services.requests import Details
from tests.support.agent import Agent
from tests.support.staff import ADMIN, configure, erase_now, ref, retype

HOLD, RESTRICTION = Protection.Kind.HOLD, Protection.Kind.RESTRICTION


@pytest.fixture(autouse=True)
def people(agent):
    agent.put("u.facts", "k", "quokka", ttl=60)
    agent.put_raw("u.facts", "exact", '{"n": 0.12345678901234567890123, "p": 1.10}')
    agent.put_raw("u.facts", "null", "null")
    agent.put("v.facts", "k", "walrus", ttl=60)
    agent.talk("t", "quokka said", user_id="u")
    configure()


def exported():
    return export.export(ADMIN, ["u"], now=timezone.now()).text


def test_a_hold_stops_edits_erasure_and_sweeps(agent):
    [approved] = approval.approve(ADMIN, approval.drafts(ADMIN, ["u"], Details()))
    vault.protect(ADMIN, "u", HOLD, reason="Lawsuit")
    agent.expire("k")
    for attempt in (
        lambda: retype(ref("u.facts", "k"), "x"),
        lambda: edit.delete(ADMIN, ref("u.facts", "k"), reason="r"),
        lambda: forget.forget(ADMIN, [ref("u.facts", "k")]),
        lambda: erase_now("u"),
    ):
        with pytest.raises(Protected):
            attempt()
    erase.execute(ADMIN, [approved.pk])
    assert sweep.preview(ADMIN).expired == 1
    run = sweep.run(sweep.start(ADMIN).pk)
    assert (run.state, run.deleted, run.held) == ("done", 1, 1)
    assert (agent.get("u.facts", "k"), agent.threads()) == ({"text": "quokka"}, {"t"})


def test_a_hold_preserves_each_version_of_what_the_agent_deletes(agent):
    vault.protect(ADMIN, "u", HOLD, reason="Lawsuit")
    agent.put("u.facts", "k", "narwhal")
    vault.collect()
    copies = VaultItem.objects.count()
    vault.collect()
    agent.store.delete(("u", "facts"), "k")
    agent.saver.delete_thread("t")
    assert (copies, VaultItem.objects.count()) == (5, 5)
    assert all(word in exported() for word in ('"quokka"', "narwhal", "quokka said"))
    vault.release(ADMIN, "u", HOLD)
    assert agent.dump_holds("narwhal") == []


def test_a_restriction_hides_everything_and_lifts_exactly(agent):
    before = agent.tables()
    vault.protect(ADMIN, "u", RESTRICTION, reason="Disputed")
    assert (agent.addresses(), agent.threads()) == ({("v.facts", "k")}, set())
    assert "quokka said" in exported()
    with pytest.raises(Protected):
        target = add.targets(ADMIN, "u", expiring=False)[0]
        add.add(ADMIN, "u", target_id=target.id, text="x", expires_at=None, reason="r")
    assert vault.release(ADMIN, "u", RESTRICTION) == 0
    assert agent.tables() == before


def test_new_writes_are_moved_too_and_newer_rows_win_without_loss(agent):
    vault.protect(ADMIN, "u", RESTRICTION, reason="Disputed")
    agent.put("u.facts", "k", "moved later")
    agent.talk("t2", user_id="u")
    vault.collect()
    assert (agent.get("u.facts", "k"), agent.threads()) == (None, set())
    agent.put("u.facts", "exact", "live")
    assert vault.release(ADMIN, "u", RESTRICTION) == 2
    assert [agent.get("u.facts", key)["text"] for key in ("k", "exact")] == ["moved later", "live"]
    assert agent.threads() == {"t", "t2"}
    history.undo(ADMIN, Revision.objects.get(key="k").pk)
    assert agent.get("u.facts", "k") == {"text": "quokka"}


def test_erasure_reaches_restricted_data(agent):
    vault.protect(ADMIN, "u", RESTRICTION, reason="quokka dispute")
    assert erase_now("u")["deleted"]["set_aside"] == 4
    assert agent.dump_holds("quokka") == []


def test_a_hold_preserves_what_a_restriction_already_moved(agent):
    agent.expire("k")
    vault.protect(ADMIN, "u", RESTRICTION, reason="r")
    vault.protect(ADMIN, "u", HOLD, reason="r")
    vault.release(ADMIN, "u", RESTRICTION)
    agent.store.sweep_ttl()
    assert '"quokka"' in exported()


def test_an_address_that_passed_to_somebody_else_stays_out_of_the_export(agent):
    agent.put("crm.facts", "slot", {"text": "narwhal", "customer": {"id": "u"}})
    vault.protect(ADMIN, "u", RESTRICTION, reason="r")
    agent.put("crm.facts", "slot", {"text": "walrus", "customer": {"id": "v"}})
    vault.release(ADMIN, "u", RESTRICTION)
    assert ("narwhal" in exported(), "walrus" in exported()) == (True, False)


@pytest.mark.filterwarnings("ignore:ShallowPostgresSaver is deprecated")
@pytest.mark.parametrize("saver", [PostgresSaver, ShallowPostgresSaver])
def test_a_conversation_that_began_afresh_keeps_both_parts(agent, saver):
    agent.sql("DROP TABLE checkpoints, checkpoint_blobs, checkpoint_writes, checkpoint_migrations")
    with Agent(agent.url, saver=saver) as talker:
        talker.saver.setup()
        talker.talk("u@@1", "old words")
        vault.protect(ADMIN, "u", RESTRICTION, reason="r")
        talker.talk("u@@1", "new words")
        vault.collect()
        vault.release(ADMIN, "u", RESTRICTION)
        assert (
            talker.graph.get_state({"configurable": {"thread_id": "u@@1"}}).values["messages"][0].content == "new words"
        )
    assert all(words in exported() for words in ("old words", "new words"))
    assert (erase_now("u")["outcome"], agent.threads()) == ("erased", set())
