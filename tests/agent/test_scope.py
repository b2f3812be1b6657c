"""A bound store sees one person, and on what is allowed it behaves as the bare store does."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langgraph.store.base import GetOp, InvalidNamespaceError, Item, ListNamespacesOp, MatchCondition, PutOp, SearchOp

from memoryadmin.agent import GovernedStore, Refused
from memoryadmin.services import sync
from tests.agent.scripts import rules
from tests.support.agent import Agent
from tests.support.staff import LAYOUTS, configure


def rows_of(person):
    spelt = int(person) if person.isdigit() else person
    return [
        ((person, "facts"), "a", {}),
        ((person, "facts"), "b", {}),
        ((person, "facts", "deep"), "a", {}),
        (("memories", "acme", person), "a", {}),
        (("users",), person, {}),
        (("crm", "facts"), f"of-{person}", {"customer": {"id": spelt}}),
    ]


def test_a_bound_store_cannot_touch_anyone_else(agent, store):
    for namespace, key, value in [*rows_of("12"), (("crm", "facts"), "both", {"customer": {"id": [1, 12]}})]:
        agent.store.put(namespace, key, value | {"text": "Walrus"}, ttl=60)
    agent.put("handbook", "k", "Returns are free")
    before, mine = agent.tables(), store.bound_to(1)
    theirs = [*rows_of("12"), (("crm", "facts"), "both", {})]
    for namespace, key, _value in theirs:
        assert mine.get(namespace, key) is None
        assert mine.search(namespace) == mine.search(namespace, query="Walrus") == []
        for value in (None, {"text": "Mine now", "customer": {"id": 1}}):
            with pytest.raises(Refused):
                mine.batch([PutOp(("1", "facts"), "k", {"text": "Tea"}), PutOp(namespace, key, value)])
    for namespace in (("handbook",), ("memories",)):
        with pytest.raises(Refused):
            asyncio.run(mine.aput(namespace, "k", {"text": "Tea"}))
    with pytest.raises(InvalidNamespaceError):
        mine.batch([GetOp(("12.facts",), "a")])
    with pytest.raises(ValueError, match="already bound"):
        mine.bound_to(12)
    assert [item.key for item in mine.search(())] == ["k"]
    assert mine.list_namespaces() == [("handbook",)]
    assert GovernedStore(agent.store, per_run=True).search(("12",)) == []
    assert agent.tables() == before


def test_ids_that_share_a_label_are_nobodys(agent, store):
    configure(rules(more='[people]\ndots = "-"'))
    store.bound_to("a.b").put(("a-b", "facts"), "k", {"text": "Likes tea"})
    assert store.bound_to("a.b").search(())
    agent.talk("t", user_id="a.b")
    sync.sync()
    assert store.bound_to("a-b").search(()) == []


WORDS = st.sampled_from(["Likes tea", "Has a dog", "Живёт в Твери"])
PREFIXES = st.sampled_from([(), ("1",), ("1", "facts"), ("memories",), ("users",), ("crm",), ("handbook",), ("12",)])
FILTERS = st.sampled_from([None, {"text": "Likes tea"}, {"n": {"$gt": 1}}, {"n": {"$ne": 2, "$lte": 4}}])
MATCHES = st.builds(MatchCondition, st.sampled_from(["prefix", "suffix"]), st.sampled_from([("*", "facts"), ("1",)]))
OPS = st.one_of(
    st.builds(
        lambda row, text, ttl: PutOp(*row[:2], text and row[2] | {"text": text}, ttl=ttl),
        st.sampled_from(rows_of("1")),
        st.none() | WORDS,
        st.sampled_from([None, 60]),
    ),
    st.sampled_from([GetOp(*row[:2]) for row in rows_of("1")]),
    st.builds(SearchOp, PREFIXES, FILTERS, st.integers(0, 5), st.integers(0, 3)),
    st.builds(lambda prefix, query: SearchOp(prefix, None, 20, 0, query), PREFIXES, WORDS),
    st.builds(
        ListNamespacesOp,
        st.lists(MATCHES, max_size=2).map(tuple),
        st.none() | st.integers(1, 3),
        st.integers(1, 5),
        st.integers(0, 2),
    ),
)


def comparable(result):
    if isinstance(result, Item):
        return result.namespace, result.key, result.value, round(getattr(result, "score", None) or 0, 5)
    if not isinstance(result, list):
        return result
    listed = list(map(comparable, result))
    scored = result and getattr(result[0], "score", None) is not None
    return ([one[3] for one in listed], sorted(listed, key=str)) if scored else listed


@pytest.mark.parametrize("bound", [False, True])
def test_allowed_operations_give_what_the_bare_store_gives(agent, pgvector, empty_url, bound):
    """The bare store holds only what the bound one may see."""
    configure(LAYOUTS)
    governed = GovernedStore(agent.store, person="1" if bound else None)
    with Agent(empty_url, vectors=pgvector) as plain:
        plain.store.setup()
        for number, (namespace, key, value) in enumerate([(("handbook",), "k", {}), *rows_of("1")]):
            for one in (agent, plain):
                one.store.put(namespace, key, value | {"text": f"Tea {number}", "n": number})
        for namespace, key, value in rows_of("12") if bound else ():
            agent.store.put(namespace, key, value | {"text": "Likes tea", "n": 3})

        @settings(max_examples=40)
        @given(st.lists(OPS, min_size=1, max_size=4))
        def agree(ops):
            # Writes of one batch share a time, and LangGraph's order has no tie-break.
            puts = [op for op in ops if isinstance(op, PutOp)]
            ops = [op for op in ops if op not in puts[1:]]
            assert list(map(comparable, governed.batch(ops))) == list(map(comparable, plain.store.batch(ops)))

        agree()
        rows = "SELECT prefix, key, value::text, ttl_minutes FROM store WHERE prefix || key NOT LIKE '%12%'"
        assert sorted(agent.sql(rows), key=str) == sorted(plain.sql(rows), key=str)
