"""Whose run this is, and of which conversation."""

from collections.abc import Iterable, Mapping
from typing import Any
from uuid import UUID

from langchain_core.runnables.config import var_child_runnable_config
from langgraph.runtime import get_runtime

from memoryadmin.rules.ownership import ids_in


def conversation() -> str:
    config = var_child_runnable_config.get()
    thread_id = config.get("configurable", {}).get("thread_id") if config else None
    return "" if thread_id is None else str(thread_id)


def person(keys: Iterable[str]) -> str:
    """From `context=` and from `configurable`. Empty when they name nobody, or more than one."""
    config = var_child_runnable_config.get()
    if not config or "configurable" not in config:
        return ""
    places = (getattr(get_runtime(), "context", None), config["configurable"])
    named = {one for place in places for key in keys for one in _ids(place, key)}
    return named.pop() if len(named) == 1 else ""


def id_of(given: Any) -> str:
    named = ids_in(str(given) if isinstance(given, UUID) else given)
    return named.pop() if len(named) == 1 else ""


def _ids(place: Any, key: str) -> set[str]:
    given = place.get(key) if isinstance(place, Mapping) else getattr(place, key, None)
    return {id_of(given)} - {""}
