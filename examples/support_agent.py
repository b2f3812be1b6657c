"""A support agent with governed memory, for any LangChain chat model that can call tools.

    python -m examples.support_agent DATABASE_URL PROVIDER:MODEL CUSTOMER

docs/agent.md has the steps before that.
"""

import argparse
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.store.postgres import PostgresStore
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool

from examples.extraction import extract
from memoryadmin.agent import GovernedStore, RecallMiddleware, memory_tools

PROMPT = "You are the support assistant of an online shop. Be brief. Remember what will help the customer next time."


@dataclass(frozen=True)
class Context:
    user_id: str


@dataclass(frozen=True)
class Support:
    agent: Any
    store: GovernedStore
    extractor: BaseChatModel
    background: ThreadPoolExecutor

    def reply(self, customer: str, thread_id: str, text: str) -> str:
        state = self.agent.invoke({"messages": [("user", text)]}, _thread(thread_id), context=Context(customer))
        return str(state["messages"][-1].text)

    def end(self, customer: str, thread_id: str) -> Future[int]:
        """Returns at once. The conversation is read when its turn comes, so one that was erased teaches nothing."""

        def learn() -> int:
            messages = self.agent.get_state(_thread(thread_id)).values.get("messages", [])
            return extract(self.extractor, self.store, customer, thread_id, messages)

        return self.background.submit(learn)


@contextmanager
def support(
    url: str, model: BaseChatModel, *, small_model: BaseChatModel | None = None, summarise_after: int = 40
) -> Iterator[Support]:
    """`small_model` summarises and extracts. `summarise_after` is a number of messages."""
    small_model = small_model or model
    pool: Any = ConnectionPool(
        url, min_size=2, max_size=8, kwargs={"autocommit": True, "row_factory": dict_row}, open=False
    )
    with pool:
        saver, bare = PostgresSaver(pool), PostgresStore(pool)
        saver.setup()
        bare.setup()
        with GovernedStore(bare, per_run=True, source="support-agent") as store, ThreadPoolExecutor(2) as background:
            summaries = SummarizationMiddleware(
                small_model, trigger=("messages", summarise_after), keep=("messages", max(summarise_after // 4, 1))
            )
            agent = create_agent(
                model,
                memory_tools(),
                system_prompt=PROMPT,
                middleware=[summaries, RecallMiddleware()],
                context_schema=Context,
                checkpointer=saver,
                store=store,
            )
            yield Support(agent, store, small_model, background)


def _thread(thread_id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread_id}}


def main() -> None:
    parser = argparse.ArgumentParser(description="Talk to the support agent. An empty line ends the conversation.")
    parser.add_argument("database_url")
    parser.add_argument("model", help="a name for LangChain's init_chat_model")
    parser.add_argument("customer", help="an id without dots")
    given, thread_id = parser.parse_args(), str(uuid4())
    with support(given.database_url, init_chat_model(given.model)) as desk:
        with suppress(EOFError):
            while text := input("> ").strip():
                print(desk.reply(given.customer, thread_id, text))
        print(f"Facts learnt: {desk.end(given.customer, thread_id).result()}")


if __name__ == "__main__":
    main()
