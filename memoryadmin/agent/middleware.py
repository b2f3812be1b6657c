"""Recall for LangChain's `create_agent`."""

import json
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.runtime import Runtime
from langgraph.store.base import BaseStore

from memoryadmin.agent import recollection, run, tools
from memoryadmin.agent.dashboard import cause_of, logger
from memoryadmin.agent.steps import Steps
from memoryadmin.agent.store import GovernedStore, governed


class RecallMiddleware(AgentMiddleware[Any, Any]):
    """Adds the person's memories to the system prompt of each model call, and records whose conversation it is.

    They never enter the messages, so no checkpoint keeps a copy. `store` is for an agent that was given none.
    """

    def __init__(self, store: BaseStore | None = None) -> None:
        super().__init__()
        self._store = store

    def before_agent(self, state: Any, runtime: Runtime[Any]) -> None:
        if store := self._governed(runtime):
            _run(store, _record_owner(store), None)

    async def abefore_agent(self, state: Any, runtime: Runtime[Any]) -> None:
        if store := self._governed(runtime):
            await _arun(store, _record_owner(store), None)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        store = self._governed(request.runtime)
        return handler(_run(store, _with_memory(store, request), request) if store else request)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        store = self._governed(request.runtime)
        return await handler(await _arun(store, _with_memory(store, request), request) if store else request)

    def after_agent(self, state: Any, runtime: Runtime[Any]) -> None:
        if store := self._governed(runtime):
            _run(store, _finish(store), None)

    async def aafter_agent(self, state: Any, runtime: Runtime[Any]) -> None:
        if store := self._governed(runtime):
            await _arun(store, _finish(store), None)

    def _governed(self, runtime: Runtime[Any] | None) -> GovernedStore | None:
        return governed(self._store or (runtime.store if runtime else None))


def _run(store: GovernedStore, steps: Steps[Any], otherwise: Any) -> Any:
    try:
        return store.guard.driver.run(steps)
    except Exception as error:
        logger.warning("The agent goes on without memory: %s", cause_of(error))
        return otherwise


async def _arun(store: GovernedStore, steps: Steps[Any], otherwise: Any) -> Any:
    try:
        return await store.guard.driver.arun(steps)
    except Exception as error:
        logger.warning("The agent goes on without memory: %s", cause_of(error))
        return otherwise


def _record_owner(store: GovernedStore) -> Steps[None]:
    """At once, and for a blocked person too: that is how a restriction or an erasure finds the conversation."""
    scope = yield from store.guard.scope(store.person, of_run=True)
    if scope.person and (thread_id := run.conversation()) and store.guard.dashboard.installed:
        yield from store.guard.dashboard.call("guard_owner", json.dumps([thread_id, scope.person]))


def _finish(store: GovernedStore) -> Steps[None]:
    """The owner again, since the first try may have failed, or the conversation been deleted meanwhile."""
    yield from store.guard.flush()
    yield from _record_owner(store)


def _with_memory(store: GovernedStore, request: ModelRequest[Any]) -> Steps[ModelRequest[Any]]:
    scope = yield from store.guard.scope(store.person, of_run=True)
    if not scope.person:
        return request
    request = request.override(tools=[tools.with_fields(tool, scope) for tool in request.tools])
    said = next((one.text for one in reversed(request.messages) if isinstance(one, HumanMessage)), "")
    if not (block := (yield from recollection.prompt(store.guard, scope, str(said), now=datetime.now(UTC)))):
        return request
    system = request.system_message or SystemMessage("")
    content: Any = system.content
    if isinstance(content, str):
        content = f"{content}\n\n{block}" if content else block
    else:  # its blocks may be marked for caching
        content = [*content, {"type": "text", "text": block}]
    return request.override(system_message=system.model_copy(update={"content": content}))
