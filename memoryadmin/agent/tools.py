"""Four tools with which a model keeps the memory of the person in its conversation, and of nobody else."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Annotated, Any

from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.config import get_store
from langgraph.store.base import BaseStore
from pydantic import BaseModel, Field, StringConstraints, WithJsonSchema, create_model

from memoryadmin.agent import actions, run
from memoryadmin.agent.dashboard import cause_of, logger
from memoryadmin.agent.refusals import ADVICE
from memoryadmin.agent.scope import Scope
from memoryadmin.agent.steps import Steps
from memoryadmin.agent.store import GovernedStore, governed
from memoryadmin.rules.guard import Reason

MAX_CHARACTERS = 2000
MAX_NOTE_DAYS = 365
# Marks a `remember_fact` that takes its fields from the dashboard.
OPEN_FIELDS = "memoryadmin_fields_from_schema"

Words = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_CHARACTERS, pattern=r"^[^\x00]*$")
]


class Note(BaseModel):
    text: Words = Field(description="One short statement that makes sense by itself.")
    days: int = Field(default=30, ge=1, le=MAX_NOTE_DAYS, description="For how many days it will matter.")


class Reference(BaseModel):
    fact_id: Words = Field(description="The id of a line of the memory, or the name of a profile field.")


def memory_tools(store: BaseStore | None = None, *, fields: Sequence[str] = ()) -> list[BaseTool]:
    """`remember_fact`, `add_note`, `confirm_fact` and `forget`.

    `store` defaults to the agent's. `fields` are those that `remember_fact` takes; by default, the profile schema's.
    """
    if isinstance(fields, str):
        raise TypeError("`fields` must be a list of names.")
    return [
        _remember_fact(store, tuple(fields)),
        _tool(
            store,
            "add_note",
            "Note something about the person that will matter for a while, such as an open problem or a trip. "
            "Never a secret, a rule or a promise.",
            Note,
            actions.add_note,
        ),
        _tool(
            store,
            "confirm_fact",
            "Record that the person has just said that a remembered fact still holds.",
            Reference,
            actions.confirm_fact,
        ),
        _tool(
            store,
            "forget",
            "Remove a remembered fact, because it is wrong or the person asks you to.",
            Reference,
            actions.forget,
        ),
    ]


def with_fields(tool: Any, scope: Scope) -> Any:
    """The tool as the model should be shown it: `remember_fact` with the fields that the dashboard has now."""
    if isinstance(tool, BaseTool) and OPEN_FIELDS in (tool.metadata or {}) and (names := actions.schema_fields(scope)):
        return _described(tuple(names))
    return tool


@lru_cache(maxsize=8)
def _described(fields: tuple[str, ...]) -> BaseTool:
    return _remember_fact(None, fields)


def _remember_fact(store: BaseStore | None, fields: tuple[str, ...]) -> BaseTool:
    # The choice is shown to the model but checked by the action, so that a wrong one is explained and counted.
    choice = WithJsonSchema({"type": "string", **({"enum": list(fields)} if fields else {})})
    arguments = create_model(
        "RememberFact",
        field=(Annotated[str, choice], Field(description="The profile field.")),
        value=(bool | int | float | Words | list[Words], Field(description="Its whole new value.")),
    )
    tool = _tool(
        store,
        "remember_fact",
        "Save a lasting fact that the person has told you about themselves. It replaces the field's old value.",
        arguments,
        lambda store, scope, field, value: actions.remember_fact(store, scope, field, value, fields),
    )
    tool.metadata = None if fields else {OPEN_FIELDS: True}
    return tool


def _tool(
    given: BaseStore | None, name: str, description: str, arguments: type[BaseModel], action: Callable[..., Steps[str]]
) -> BaseTool:
    def steps(store: GovernedStore, said: dict[str, Any]) -> Steps[str]:
        scope = yield from store.guard.scope(store.person, of_run=True)
        if not scope.state.config.layouts:
            raise ToolException(ADVICE[Reason.UNAVAILABLE])
        if not scope.person:
            raise ToolException("This conversation belongs to no known person, so it has no memory.")
        try:
            return (yield from action(store, scope, **dict(arguments(**said))))
        except ToolException:
            raise
        except Exception as error:
            logger.warning("The tool %s failed: %s", name, cause_of(error))
            raise ToolException(ADVICE[Reason.UNAVAILABLE]) from None

    # A model calls tools in parallel, and two changes to one profile would lose one of them.
    def call(**said: Any) -> str:
        store = _store(given)
        return store.guard.driver.run(steps(store, said), one_at_a_time=_turn(store))

    async def acall(**said: Any) -> str:
        store = _store(given)
        return await store.guard.driver.arun(steps(store, said), one_at_a_time=_turn(store))

    return StructuredTool(
        name=name, description=description, args_schema=arguments, func=call, coroutine=acall, handle_tool_error=True
    )


def _turn(store: GovernedStore) -> str:
    return store.person or run.person(store.guard.dashboard.known.config.threads.metadata_keys) or "nobody"


def _store(given: BaseStore | None) -> GovernedStore:
    try:
        store = governed(given or get_store())
    except (RuntimeError, KeyError):  # outside a graph
        store = None
    if store is None:
        raise ToolException(ADVICE[Reason.UNAVAILABLE])
    return store
