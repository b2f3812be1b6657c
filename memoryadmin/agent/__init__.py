"""A guard, recall and tools for the agents themselves. It imports no Django."""

from typing import TYPE_CHECKING, Any

from memoryadmin.agent.refusals import Refused
from memoryadmin.agent.store import GovernedStore
from memoryadmin.agent.tools import memory_tools
from memoryadmin.rules.guard import Reason

if TYPE_CHECKING:
    from memoryadmin.agent.middleware import RecallMiddleware

__all__ = ["GovernedStore", "Reason", "RecallMiddleware", "Refused", "memory_tools"]


def __getattr__(name: str) -> Any:
    # Only the middleware needs LangChain, which a plain LangGraph agent may not have.
    if name == "RecallMiddleware":
        from memoryadmin.agent.middleware import RecallMiddleware

        return RecallMiddleware
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
