"""The agent's store, with the dashboard's rules at its door."""

import asyncio
import copy
import time
from collections.abc import Iterable
from typing import Self
from uuid import UUID

from langgraph.store.base import BaseStore, Op, Result
from langgraph.store.postgres import AsyncPostgresStore, PostgresStore

from memoryadmin.agent import run
from memoryadmin.agent.guard import Guard, Origin
from memoryadmin.agent.steps import Steps
from memoryadmin.rules import masking, provenance, values

# How long `flush` waits for the dashboard's writers, or for a batch that is already on its way.
FLUSH_SECONDS = 2
FLUSH_PAUSE_SECONDS = 0.02
# Where a bare store keeps the guard that the middleware and the tools put around it.
_ATTRIBUTE = "_memoryadmin_governed"

PersonId = str | int | UUID


class GovernedStore(BaseStore):
    """Use it wherever the store itself was used. A write that it refuses raises `Refused`.

    `person` binds it to one person, and `per_run` to whomever the current run names. `source` is recorded with
    each fact. With `strict`, nothing is written while the dashboard's configuration cannot be read.
    """

    supports_ttl = True

    def __init__(
        self,
        store: PostgresStore | AsyncPostgresStore,
        *,
        person: PersonId | None = None,
        per_run: bool = False,
        source: str = "agent",
        strict: bool = False,
    ) -> None:
        self.guard = Guard(store, strict=strict)
        self.ttl_config = store.ttl_config
        self.index_config = store.index_config
        self.person = None if person is None else _checked_id(person)
        self.per_run = per_run
        self.origin = Origin(_checked_source(source))

    def bound_to(self, person: PersonId, *, source: str | None = None, conversation: str | None = None) -> Self:
        """A view for one person. It is cheap, and shares the cache and the journal."""
        view = copy.copy(self)
        view.person = _checked_id(person)
        if self.person not in (None, view.person):
            raise ValueError("This store is already bound to somebody else.")
        values.check_text(conversation or "")
        view.origin = Origin(
            self.origin.source if source is None else _checked_source(source),
            self.origin.conversation if conversation is None else conversation,
        )
        return view

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return self.guard.driver.run(self._batch(list(ops)))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await self.guard.driver.arun(self._batch(list(ops)))

    def flush(self) -> bool:
        """Send the waiting records to the dashboard. Says whether all have arrived."""
        deadline = time.monotonic() + FLUSH_SECONDS
        while not (done := self.guard.driver.run(self.guard.flush())) and self._worth_retrying(deadline):
            time.sleep(FLUSH_PAUSE_SECONDS)
        return done

    async def aflush(self) -> bool:
        deadline = time.monotonic() + FLUSH_SECONDS
        while not (done := await self.guard.driver.arun(self.guard.flush())) and self._worth_retrying(deadline):
            await asyncio.sleep(FLUSH_PAUSE_SECONDS)
        return done

    def refresh(self) -> None:
        """Make the next call read the configuration, and who is blocked, anew."""
        self.guard.dashboard.expire()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.flush()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aflush()

    def _batch(self, ops: list[Op]) -> Steps[list[Result]]:
        scope = yield from self.guard.scope(self.person, of_run=self.per_run)
        return (yield from self.guard.batch(scope, self.origin, ops))

    def _worth_retrying(self, deadline: float) -> bool:
        return self.guard.journal.held_up and time.monotonic() < deadline


def governed(store: BaseStore | None) -> GovernedStore | None:
    """None for no store, or one that is not in PostgreSQL."""
    if isinstance(store, PostgresStore | AsyncPostgresStore):
        if not hasattr(store, _ATTRIBUTE):
            setattr(store, _ATTRIBUTE, GovernedStore(store))
        store = getattr(store, _ATTRIBUTE)
    return store if isinstance(store, GovernedStore) else None


def _checked_id(person: PersonId) -> str:
    if not (spelt := run.id_of(person)):
        raise ValueError("A person's id must be a number, or a text of 1 to 500 characters.")
    values.check_text(spelt)
    return spelt


def _checked_source(source: str) -> str:
    values.check_text(source)
    return masking.masked(source)[: provenance.MAX_SOURCE_LENGTH]
