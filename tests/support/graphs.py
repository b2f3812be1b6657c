"""Small real graphs, one for each way in which agents keep a conversation."""

import operator
from typing import Annotated, TypedDict

from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langgraph.channels.delta import DeltaChannel
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.message import _messages_delta_reducer
from langgraph.types import interrupt

from memoryadmin.rules import dialogue
from memoryadmin.store import tables, whole_rows


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def thread(thread_id="t"):
    return {"configurable": {"thread_id": thread_id}}


def chain(saver, state=MessagesState, **nodes):
    graph = StateGraph(state).add_sequence(list(nodes.items()))
    return graph.add_edge(START, next(iter(nodes))).compile(checkpointer=saver)


def say(graph, *texts, thread_id="t"):
    """The last state."""
    return [graph.invoke({"messages": [("user", text)]}, thread(thread_id)) for text in texts][-1]


def echo(state):
    return {"messages": [("ai", f"Re: {state['messages'][-1].content}")]}


def ask(state):
    return {"messages": [("ai", f"Approved: {interrupt({'question': 'Refund?'})}")]}


def plain(saver):
    return chain(saver, reply=echo)


def nested(saver, node=echo, *, remembers=None):
    return chain(saver, billing=chain(remembers, inner=node))


def delta(saver, snapshot_frequency=100):
    def extend(held, writes):
        return [*held, *(item for write in writes for item in write)]

    class State(TypedDict):
        messages: Annotated[list, DeltaChannel(_messages_delta_reducer, snapshot_frequency=snapshot_frequency)]
        seen: Annotated[list, DeltaChannel(extend, snapshot_frequency=snapshot_frequency)]

    return chain(saver, State, reply=lambda state: echo(state) | {"seen": [state["messages"][-1].content]})


def listing(saver, channel, reply, reducer=operator.add):
    """A plain list, whose items have no ids."""
    return chain(saver, TypedDict("State", {channel: Annotated[list, reducer]}), reply=lambda state: {channel: reply})


def checkpoint_tables(schema="public"):
    return tables.open_checkpoints(schema, store_schema=schema)


def transcript(thread_id="t", schema="public"):
    return dialogue.read(whole_rows.of_thread(checkpoint_tables(schema), thread_id))


def lines(read):
    return [(message.role, message.text) for message in read.messages]
