"""A pruned conversation goes on as if nothing had happened, and a huge one can still be read."""

import json

import pytest
from langchain_core.messages import RemoveMessage
from langgraph.checkpoint.postgres.shallow import ShallowPostgresSaver
from langgraph.types import Command
from psycopg import sql

from memoryadmin.rules import dialogue
from memoryadmin.store import database, pruning, transcript_rows, whole_rows
from tests.support import graphs
from tests.support.agent import Agent
from tests.support.graphs import checkpoint_tables, lines, say, thread, transcript

WHOLE = ["one", "Re: one", "two", "Re: two", "three", "Re: three"]


def contents(state):
    return [message.content for message in state["messages"]]


def checkpoints(agent, thread_id="t"):
    return agent.sql("SELECT count(*) FROM checkpoints WHERE thread_id = %s AND checkpoint_ns = ''", thread_id)[0][0]


@pytest.mark.parametrize(
    "build",
    [graphs.plain, graphs.nested, lambda saver: graphs.nested(saver, remembers=True)],
    ids=["plain", "subgraph", "subgraph with a memory"],
)
def test_a_pruned_thread_resumes(agent, build):
    graph = build(agent.saver)
    say(graph, "one", "two")
    say(graph, "other", thread_id="neighbour")
    assert pruning.why_not(checkpoint_tables(), ["t", "missing"]) == {}
    for thread_id in ("t", "t", "missing"):
        pruning.prune(checkpoint_tables(), thread_id)
    assert (checkpoints(agent), checkpoints(agent, "neighbour")) == (1, 3)
    assert contents(say(graph, "three")) == WHOLE
    assert [message.at is not None for message in transcript().messages] == [False] * 4 + [True] * 2


@pytest.mark.parametrize("inside", [False, True], ids=["in the graph", "in a subgraph"])
def test_a_pending_interrupt_survives(agent, inside):
    steps = graphs.chain(None if inside else agent.saver, reply=graphs.echo, ask=graphs.ask)
    graph = graphs.chain(agent.saver, billing=steps) if inside else steps
    say(graph, "one")
    pruning.prune(checkpoint_tables(), "t")
    assert checkpoints(agent) == 1
    assert transcript().interrupts == ({"question": "Refund?"},)
    assert contents(graph.invoke(Command(resume="yes"), thread())) == ["one", "Re: one", "Approved: yes"]
    assert not any(part.interrupts for part in transcript().walk())


def test_another_schema_is_pruned_and_public_is_not(agent):
    schema = 'My "Ag%ents\\, too'
    name = sql.Identifier(schema).as_string()
    agent.sql(f"CREATE SCHEMA {name}")
    agent.talk("t")
    with Agent(agent.url, schema=name.replace("\\", "\\\\").replace(" ", "\\ ")) as other:
        other.saver.setup()
        say(graphs.plain(other.saver), "one", "two")
        pruning.prune(checkpoint_tables(schema), "t")
        assert (checkpoints(other), checkpoints(agent)) == (1, 3)
        assert transcript_rows.for_reading(checkpoint_tables(schema), "t")[1]
        assert contents(say(graphs.plain(other.saver), "three")) == WHOLE


def test_delta_threads_are_refused_and_untouched(agent):
    say(graphs.delta(agent.saver), "one", "two")
    say(graphs.delta(agent.saver, snapshot_frequency=1), "one", thread_id="snapshots")
    agent.talk("plain")
    before = agent.tables()
    assert pruning.why_not(checkpoint_tables(), ["t", "snapshots", "plain"]) == {"t": "delta", "snapshots": "delta"}
    for thread_id in ("t", "snapshots"):
        with pytest.raises(pruning.CannotPrune) as refusal:
            pruning.prune(checkpoint_tables(), thread_id)
        assert refusal.value.reason == "delta"
    assert agent.tables() == before


@pytest.mark.filterwarnings("ignore:ShallowPostgresSaver is deprecated")
def test_the_shallow_saver_is_read_and_not_pruned(agent):
    agent.sql("CREATE SCHEMA shallow")
    with Agent(agent.url, schema="shallow", saver=ShallowPostgresSaver) as other:
        other.saver.setup()
        say(graphs.plain(other.saver), "one", "two")
    tables = checkpoint_tables("shallow")
    rows, complete = transcript_rows.for_reading(tables, "t")
    assert complete
    assert [(message.text, message.at) for message in dialogue.read(rows).messages] == [(t, None) for t in WHOLE[:4]]
    assert pruning.why_not(tables, ["t"]) == {"t": "shallow"}
    with pytest.raises(pruning.CannotPrune, match="shallow"):
        pruning.prune(tables, "t")


def test_pruning_gives_way_to_the_agent(agent):
    agent.talk("t")
    before = agent.tables()
    with agent.transaction() as other:
        other.execute("SELECT FROM checkpoint_blobs FOR UPDATE")
        with pytest.raises(database.Contended):
            pruning.prune(checkpoint_tables(), "t")
    assert agent.tables() == before


def test_a_small_thread_is_read_whole(agent):
    say(graphs.nested(agent.saver), "one", "two")
    agent.talk("neighbour")
    before = agent.tables()
    for thread_id in ("t", "missing"):
        whole = whole_rows.of_thread(checkpoint_tables(), thread_id)
        assert transcript_rows.for_reading(checkpoint_tables(), thread_id) == (whole, True)
    assert agent.tables() == before


def test_a_large_thread_loses_old_versions_before_it_loses_messages(agent):
    graph = graphs.plain(agent.saver)
    state = say(graph, *(f"{number} {'word ' * 200}" for number in range(20)))
    graph.update_state(thread(), {"messages": [RemoveMessage(state["messages"][-2].id)]})
    whole = transcript()

    rows, complete = transcript_rows.for_reading(checkpoint_tables(), "t", budget=600_000)
    assert not complete
    assert len(json.dumps(rows)) < 600_000
    assert dialogue.read(rows) == whole

    rows, complete = transcript_rows.for_reading(checkpoint_tables(), "t", budget=150_000)
    assert len(json.dumps(rows)) < 150_000
    assert lines(dialogue.read(rows)) == lines(whole)
    times = [message.at for message in dialogue.read(rows).messages]
    assert (times[0], times[-1]) == (None, whole.messages[-1].at)
