import pytest

from memoryadmin.models import Confirmation
from memoryadmin.rules.patterns import Address
from memoryadmin.services import edit, forget
from memoryadmin.services.revise import Conflict
from tests.support.staff import ADMIN, configure, ref, retype


def test_a_forgotten_fact_leaves_no_trace_in_any_version(agent):
    agent.put("u.facts", "zebrakey", {"text": "quokka", "source": "walrus"})
    configure()
    retype(ref("u.facts", "zebrakey"), "narwhal", reason="axolotl")
    edit.confirm(ADMIN, ref("u.facts", "zebrakey"))
    words = ["zebrakey", "quokka", "walrus", "narwhal", "axolotl"]
    assert agent.dump_holds(*words) == words
    forget.forget(ADMIN, [ref("u.facts", "zebrakey")])
    assert agent.dump_holds(*words) == []


def test_forgetting_some_of_a_list_keeps_the_rest(agent, needs_vectors):
    agent.put("u.facts", "all", {"facts": ["quokka", "allergy", "narwhal", "quokka"]}, index=["facts[*]"])
    configure()
    for index in range(3):
        edit.confirm(ADMIN, ref("u.facts", "all", "facts", index))
    forget.forget(ADMIN, [ref("u.facts", "all", "facts", 0), ref("u.facts", "all", "facts", 2)])
    assert agent.get("u.facts", "all") == {"facts": ["allergy"]}
    assert agent.vectors("u.facts", "all") == {"facts[*]": agent.embedding_of("allergy")}
    assert Confirmation.objects.count() == 1
    assert agent.dump_holds("quokka", "narwhal", agent.embedding_of("quokka")) == []


def test_a_forgotten_contact_leaves_the_people_list(agent):
    agent.put("u.profile", "p", {"name": "Ann", "email": "quokka@example.com"})
    configure()
    forget.forget(ADMIN, [ref("u.profile", "p", "email")])
    assert agent.get("u.profile", "p") == {"name": "Ann"}
    assert agent.dump_holds("quokka") == []


def test_a_deleted_facts_history_can_be_forgotten(agent):
    agent.put("u.facts", "k", "quokka")
    configure()
    edit.delete(ADMIN, ref("u.facts", "k"), reason="r")
    assert agent.dump_holds("quokka")
    forget.forget_history(ADMIN, Address("u.facts", "k"))
    assert not agent.dump_holds("quokka")


def test_the_preview_names_conversations_that_hold_the_text(agent):
    agent.put("u.facts", "k", "аллергия на орехи")
    configure()
    agent.talk("said", "У меня аллергия на орехи", user_id="u")
    agent.talk("said", user_id="v")
    agent.talk("unrelated", user_id="u")
    assert forget.preview(ADMIN, [ref("u.facts", "k")]).conversations == ["said"]


def test_nothing_is_forgotten_if_one_of_the_facts_changed(agent):
    agent.put("u.facts", "a", "one")
    agent.put("u.facts", "b", "two")
    seen = [ref("u.facts", "a"), ref("u.facts", "b")]
    agent.put("u.facts", "b", "three")
    with pytest.raises(Conflict):
        forget.forget(ADMIN, seen)
    assert len(agent.addresses()) == 2
