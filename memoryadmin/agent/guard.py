"""What all the views of one governed store share: its driver, its cache and its journal."""

import atexit
import time
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

from langgraph.store.base import Item, Op, PutOp, Result, validate_op_namespace
from langgraph.store.postgres import AsyncPostgresStore, PostgresStore

from memoryadmin.agent import reads, run, stored, writes
from memoryadmin.agent.dashboard import Dashboard
from memoryadmin.agent.drivers import AsyncDriver, SyncDriver
from memoryadmin.agent.journal import Entry, Journal
from memoryadmin.agent.lookup import Inner
from memoryadmin.agent.refusals import Refused
from memoryadmin.agent.scope import Scope
from memoryadmin.agent.steps import Batch, Steps, When
from memoryadmin.agent.writes import Allowed
from memoryadmin.rules.guard import Reason

_SYNCHRONOUS: "weakref.WeakSet[Guard]" = weakref.WeakSet()


class Origin(NamedTuple):
    source: str
    # None for that of the current run.
    conversation: str | None = None


class Guard:
    def __init__(self, store: Inner, *, strict: bool) -> None:
        self.store, self.strict = store, strict
        self.dashboard = Dashboard()
        self.journal = Journal(self.dashboard)
        self.driver: SyncDriver | AsyncDriver
        if isinstance(store, AsyncPostgresStore):
            self.driver = AsyncDriver(store, self._chore)
        elif isinstance(store, PostgresStore):
            self.driver = SyncDriver(store, self._chore)
            _SYNCHRONOUS.add(self)
        else:
            raise TypeError(f"A PostgresStore or an AsyncPostgresStore is needed, not {type(store).__name__}.")

    def scope(self, person: str | None, *, of_run: bool) -> Steps[Scope]:
        """With `of_run` and no person, it is the current run's."""
        state = yield from self.dashboard.state()
        if person is None and of_run:
            person = run.person(state.config.threads.metadata_keys)
        dots = state.config.people.dots
        if person and dots and dots in (label := state.rules.label(person)):
            return Scope(state, person, {person, *(yield from self.dashboard.spellings(state, label))})
        return Scope(state, person)

    def batch(self, scope: Scope, origin: Origin, ops: Sequence[Op]) -> Steps[list[Result]]:
        """As in LangGraph, the reads see none of the batch's writes."""
        for op in ops:
            validate_op_namespace(op)
        if self.journal.overdue:
            yield from self.journal.flush(When.APART)
        allowed = yield from self.checked(scope, [op for op in ops if isinstance(op, PutOp)])
        results: list[Result] = [None] * len(ops)
        asked = {index: op for index, op in enumerate(ops) if not isinstance(op, PutOp)}
        if asked and scope.person is None and not scope.state.blocked:
            for index, result in zip(asked, (yield Batch(list(asked.values()))), strict=True):
                results[index] = result
        else:
            for index, read in asked.items():
                results[index] = yield from reads.read(self.store, scope, read)
        for index in asked:
            self._remember(results[index])
        yield from self.write(scope, origin, allowed)
        return results

    def checked(self, scope: Scope, ops: Sequence[PutOp]) -> Steps[list[Allowed]]:
        allowed = []
        for op in ops:
            if self.strict and not scope.state.current and op.value is not None:
                raise self.counted(Refused(Reason.UNAVAILABLE))
            try:
                if one := (yield from writes.check(scope, op)):
                    allowed.append(one)
            except Refused as refusal:
                raise self.counted(refusal) from None
        return allowed

    def write(self, scope: Scope, origin: Origin, allowed: Sequence[Allowed]) -> Steps[None]:
        if not allowed:
            return
        yield Batch([one.op for one in allowed])
        now = time.time()
        for one in allowed:
            thread_id = self._conversation(scope, origin, one)
            self.journal.add(Entry(one.address, one.owner, one.text, one.draft, now, origin.source, thread_id))
            if one.redacted:
                self.journal.count(Reason.REDACTED)
        self.driver.do_chores_soon()

    def counted(self, refusal: Refused) -> Refused:
        self.journal.count(refusal.reason)
        self.driver.do_chores_soon()
        return refusal

    def flush(self, when: When = When.APART) -> Steps[bool]:
        return (yield from self.journal.flush(when))

    def _chore(self) -> Steps[bool] | None:
        return self.flush(When.IN_BACKGROUND) if self.journal.waiting else None

    def _conversation(self, scope: Scope, origin: Origin, written: Allowed) -> str:
        """A conversation's id may name its person, so it is kept only where erasing them will find it."""
        if not written.owner.person:
            return ""
        thread_id = run.conversation() if origin.conversation is None else origin.conversation
        if thread_id and scope.person is None:
            label, speaker = scope.state.rules.label, run.person(scope.state.config.threads.metadata_keys)
            if speaker and label(speaker) != label(written.owner.person):
                return ""
        return thread_id

    def _remember(self, result: Any) -> None:
        for item in result if isinstance(result, list) else [result]:
            if isinstance(item, Item) and isinstance(item.value, dict):
                self.journal.saw(reads.address_of(item), stored.text_of(item.value))


@atexit.register
def _flush_all() -> None:
    for guard in list(_SYNCHRONOUS):
        if not guard.store.conn.closed:
            guard.driver.run(guard.flush())
