"""The shop's agent: a real LangGraph graph in which a script stands in for the model."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.store.base import BaseStore
from langsmith import tracing_context

from memoryadmin.demo.shop import Conversation, Turn


class State(MessagesState, total=False):
    summary: str


@dataclass(frozen=True)
class Context:
    turn: Turn
    # The ids of this run's messages start with it.
    run: str


Agent: TypeAlias = CompiledStateGraph[State, Context, State, State]


def build(store: BaseStore, saver: PostgresSaver) -> Agent:
    graph = StateGraph(State, context_schema=Context)
    graph.add_node("summarise", _summarise)
    graph.add_node("agent", _answer)
    graph.add_node("tools", _use_tool)
    graph.add_conditional_edges(START, _first_step, ["summarise", "agent"])
    graph.add_edge("summarise", "agent")
    graph.add_conditional_edges("agent", _next_step, ["tools", END])
    graph.add_edge("tools", "agent")
    return graph.compile(store=store, checkpointer=saver)


def play(agent: Agent, conversation: Conversation) -> None:
    # A developer's shell often has tracing on, which would upload every scripted run.
    with tracing_context(enabled=False):
        for number, turn in enumerate(conversation.turns, start=1):
            config: RunnableConfig = {"configurable": {"thread_id": conversation.id}}
            if conversation.records_user:
                config["configurable"]["user_id"] = turn.person
            run = f"{conversation.id[-8:]}-{number}"
            state: State = {"messages": [HumanMessage(turn.says, id=f"{run}-human")]}
            agent.invoke(state, config, context=Context(turn, run))


def _first_step(state: State, runtime: Runtime[Context]) -> str:
    return "summarise" if runtime.context.turn.summary else "agent"


def _next_step(state: State) -> str:
    last = state["messages"][-1]
    return "tools" if isinstance(last, AIMessage) and last.tool_calls else END


def _summarise(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    removals = [RemoveMessage(message.id) for message in state["messages"][:-1] if message.id]
    return {"summary": runtime.context.turn.summary, "messages": removals}


def _answer(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    turn, run = runtime.context.turn, runtime.context.run
    if turn.tool and isinstance(state["messages"][-1], HumanMessage):
        call = {"name": turn.tool.name, "args": turn.tool.arguments, "id": f"call-{run}"}
        return {"messages": [AIMessage("", tool_calls=[call], id=f"{run}-call")]}
    return {"messages": [AIMessage(turn.reply, id=f"{run}-reply")]}


def _use_tool(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    tool, run = runtime.context.turn.tool, runtime.context.run
    assert tool and runtime.store
    if tool.writes:
        runtime.store.put(tool.writes.namespace, tool.writes.key, tool.writes.value)
    return {"messages": [ToolMessage(tool.result, name=tool.name, tool_call_id=f"call-{run}", id=f"{run}-result")]}
