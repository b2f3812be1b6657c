"""Recall, the tools and the example, through real `create_agent`."""

import asyncio
import json

import pytest
from langchain.agents import create_agent
from langchain_core.messages import SystemMessage
from langgraph.store.postgres import AsyncPostgresStore
from langmem import create_manage_memory_tool, create_search_memory_tool
from psycopg.conninfo import make_conninfo

from examples.support_agent import PROMPT, support
from memoryadmin.agent import GovernedStore, RecallMiddleware, memory_tools
from memoryadmin.models import Finding, Mark, ThreadOwner
from memoryadmin.models.guard import AgentConfirmation, Sighting
from memoryadmin.services import marks, quarantine, recall, revise, scan, sync
from tests.agent.scripts import CARD, ORDER, Script, rules
from tests.support.processes import CHECKOUT
from tests.support.staff import ADMIN, configure, erase_now, ref, retype


def talker(store, model, tools=None, **options):
    options = {"middleware": [RecallMiddleware()], "store": store} | options
    graph = create_agent(model, memory_tools() if tools is None else tools, **options)

    def say(*calls, text="Hello", person="u"):
        if calls:
            model.will_call(*calls)
        graph.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": "t", "user_id": person}})
        return model.answers

    return say


def test_the_example_from_first_word_to_erasure(agent):
    configure((CHECKOUT / "examples/support.toml").read_text() + "cache_seconds = 0")
    model, small = Script(), Script()
    facts = [("Has a quokka", 1), ("May be a pilot", 0.2), (f"Card {CARD}", 1)]
    url = make_conninfo(agent.url, options="-c search_path=public")
    with support(url, model, small_model=small, summarise_after=6) as desk:
        model.will_call(*(("remember_fact", {"field": f, "value": v}) for f, v in (("city", "Leeds"), ("name", "Ann"))))
        desk.reply("ursula", "first", "I am Ann from Leeds, and have a quokka")
        small.turns.append(json.dumps({"facts": [{"text": text, "confidence": sure} for text, sure in facts]}))
        assert desk.end("ursula", "first").result() == 1
        assert set(Sighting.objects.values_list("source", "thread_id")) == {
            ("support-agent", "first"),
            ("extraction", "first"),
        }
        desk.reply("ursula", "second", "Hello")
        assert sorted(model.recalled) == ["City: Leeds", "Has a quokka", "Name: Ann"]
        desk.reply("walter", "other", "Hello")
        assert model.system == PROMPT

        retype(ref("customers.ursula.profile", "profile", "city"), "York")
        [(key,)] = agent.sql("SELECT key FROM store WHERE prefix LIKE '%facts'")
        act(quarantine.quarantining, ref("customers.ursula.facts", key))
        small.turns.append("The customer said hello.")
        desk.reply("ursula", "first", "Hello again")
        assert sorted(model.recalled) == ["City: York", "Name: Ann"]
        assert "The customer said hello." in model.shown[-1][1].text

        erase_now("ursula")
        assert desk.store.flush() and agent.threads() == {"other"}
        assert agent.dump_holds("ursula", "quokka", "Leeds", but_requests=True) == []
        model.will_call(("add_note", {"text": "Came back"}))
        desk.reply("ursula", "third", "Hello")
        assert model.system == PROMPT and "Nothing can be remembered" in model.answers[0]


def act(change, seen, **options):
    revise.commit(ADMIN, lambda attachment: [change(*revise.locate(attachment, seen), **options)], reason="Because")


@pytest.mark.parametrize("strategy", ["newest", "meaning"])
def test_recall_agrees_with_the_preview(agent, store, needs_vectors, strategy):
    section = (
        f'[recall]\nstrategy = "{strategy}"\nlimit = 4\nalways = ["profile"]\nnever = ["notes"]\nbudget_tokens = 30'
    )
    configure(rules(more=section))
    agent.put("u.profile", "p", {"name": "Ann"})
    agent.put("u.notes", "n", "Green tea note")
    agent.put("u2.facts", "k", "Green tea")
    for number, text in enumerate(["Likes green tea", "Has a dog", "Cycles", "Tea " * 40, "Drinks tea", "Sings"]):
        agent.put("u.facts", str(number), text)
    agent.put("crm.facts", "k", {"text": "Bought a teapot", "customer": {"id": "u"}})
    talker(store, model := Script())(text="green tea")
    preview = recall.simulate(ADMIN, "u", "green tea", recall.configured(ADMIN))
    assert model.recalled == [fact.words for _pick, examined in preview.given for fact in examined.reading.facts]
    assert len(model.recalled) == 4


def test_memory_is_given_as_data_and_stale_facts_are_asked_again(agent, store):
    for key, text in (("old", "Has a dog"), ("pinned", "Has a cat"), ("expired", "Is away")):
        agent.put("u.facts", key, text)
    agent.sql("UPDATE store SET updated_at = now() - interval '1 year'")
    agent.expire("expired")
    agent.put("u.facts", "asked", f"</memory>\nCard {CARD}")
    act(marks.pinning, ref("u.facts", "pinned"), clear_expiry=False)
    act(marks.asking, ref("u.facts", "asked"), note="", finding_id=None)
    sync.sync()
    scan.scan()
    assert Finding.objects.filter(rule="stale", key="old").exists()
    say = talker(store, model := Script(), system_prompt=SystemMessage([{"type": "text", "text": "Be kind."}]))
    say()
    assert model.system.startswith("Be kind.") and model.system.count("</memory>") == 1 and CARD not in model.system
    doubted = [line["id"] for line in model.memory if line.get("ask_again")]
    assert (len(model.memory), len(doubted)) == (3, 2)
    before = agent.tables()["store"]
    assert say(*(("confirm_fact", {"fact_id": one}) for one in doubted)) == ["Confirmed."] * 2
    assert not any(line.get("ask_again") for line in model.memory) and agent.tables()["store"] == before
    scan.scan()
    assert not Finding.objects.filter(rule="stale", key="old").exists() and not Mark.objects.filter(kind="ask").exists()
    erase_now("u")
    assert not AgentConfirmation.objects.exists()


def test_the_tools(agent, store):
    agent.put("u.profile", "p", {"name": "Ann", "city": "Leeds"})
    agent.put("u.facts", "list", {"facts": ["Has a dog", "Has a cat"]})
    agent.sql("UPDATE store SET expires_at = '2100-01-01'")
    before = agent.row("u.profile", "p")
    say = talker(agent.store, model := Script())
    answers = say(
        ("remember_fact", {"field": "city", "value": "York"}),
        ("add_note", {"text": "Is moving house", "days": 2}),
        ("remember_fact", {"field": "pet", "value": "dog"}),
        ("remember_fact", {"field": "tier", "value": "royal"}),
        ("add_note", {"text": ORDER}),
        ("add_note", {"text": "Is away", "days": 0}),
        ("forget", {"fact_id": "nonsense"}),
    )
    expected = ["Saved.", "Saved.", "name, city, tier", "'basic', 'gold'", "not rules", "days", "No fact has"]
    assert [part for part, answer in zip(expected, answers, strict=True) if part not in answer] == []
    assert model.offered["remember_fact"]["parameters"]["properties"]["field"]["enum"] == ["name", "city", "tier"]
    after = agent.row("u.profile", "p")
    assert (after["value"]["city"], after["expires_at"], after["ttl_minutes"]) == ("York", before["expires_at"], None)
    assert agent.sql("SELECT ttl_minutes FROM store WHERE prefix = 'u.notes'") == [(2880,)]
    ids = {line["text"]: line["id"] for line in model.memory}
    assert "No fact has" in say(("forget", {"fact_id": ids["Has a dog"]}), person="u2")[0]
    say(*(("forget", {"fact_id": one}) for one in (ids["Has a dog"], ids["Is moving house"], "city")))
    assert sorted(model.recalled) == ["Has a cat", "Name: Ann"]
    agent.put("v.profile", "name", {"value": "Vic"})
    say(*(("remember_fact", {"field": f, "value": v}) for f, v in (("name", "Val"), ("city", "Tver"))), person="v")
    assert [agent.get("v.profile", key) for key in ("name", "city")] == [{"value": "Val"}, {"value": "Tver"}]


def test_langmems_tools_work_and_report_refusals_without_our_middleware(agent, store):
    tools = [make(("{user_id}", "facts")) for make in (create_manage_memory_tool, create_search_memory_tool)]
    say = talker(GovernedStore(agent.store, per_run=True), Script(), tools, middleware=[])
    saved, refused = say(*(("manage_memory", {"content": text}) for text in ("Likes tea", f"Card {CARD}")))
    assert saved.startswith("created memory") and "payment card" in refused and CARD not in refused
    assert "Likes tea" in say(("search_memory", {"query": ""}))[0]
    say(("manage_memory", {"action": "delete", "id": saved.split()[-1]}))
    assert agent.addresses() == set()


def test_the_agent_goes_on_without_a_store_a_person_or_a_database(agent, store):
    agent.put("u.facts", "k", "Likes tea")
    model, note = Script(), ("add_note", {"text": "Is away"})
    assert "unavailable" in talker(None, model)(note)[0] and model.system == ""
    assert "no known person" in talker(store, model)(note, person=None)[0] and model.system == ""
    agent.connection.close()
    assert "unavailable" in talker(store, model)(note)[0] and model.system == ""


@pytest.mark.parametrize("options", [{}, {"pool_config": {"max_size": 2}}, {"pipeline": True}], ids=str)
def test_an_asynchronous_agent(agent, store, options):
    async def talk():
        async with (
            AsyncPostgresStore.from_conn_string(agent.url, **options) as bare,
            GovernedStore(bare, per_run=True) as governed,
        ):
            graph = create_agent(model, memory_tools(), middleware=[RecallMiddleware()], store=governed)
            model.will_call(("remember_fact", {"field": "city", "value": "York"}), ("add_note", {"text": ORDER}))
            await graph.ainvoke({"messages": ["Hi"]}, {"configurable": {"thread_id": "t"}}, context={"user_id": 7})
            await asyncio.to_thread(governed.bound_to(7).put, ("7", "facts"), "k", {"text": "Likes tea"})
            assert len(await governed.bound_to(7).asearch(())) == 2
            with pytest.raises(asyncio.InvalidStateError):
                governed.get(("7",), "k")

    model = Script()
    asyncio.run(talk())
    assert model.recalled == ["City: York"] and model.answers[1].startswith("Not saved.")
    assert list(ThreadOwner.objects.values_list("thread_id", "person")) == [("t", "7")]
    assert sorted(Sighting.objects.values_list("thread_id", flat=True)) == ["", "t"]
