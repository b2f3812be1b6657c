"""Running steps over the agent's own store, and its connection or pool."""

import asyncio
import contextvars
import threading
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, ExitStack, nullcontext
from typing import Any, TypeVar

from langgraph.store.postgres import AsyncPostgresStore, PostgresStore
from psycopg import AsyncConnection, BaseConnection, Connection
from psycopg.pq import PipelineStatus, TransactionStatus
from psycopg.rows import tuple_row

from memoryadmin.agent.steps import Batch, Embed, Postponed, Ready, Request, Sql, Steps, When

T = TypeVar("T")

PAUSE_SECONDS = 0.25
# The background thread ends after this many pauses with nothing to do.
IDLE_PAUSES = 120
LOCKS = 64

# Background work, or None when there is none.
Chore = Callable[[], Steps[Any] | None]


class SyncDriver:
    def __init__(self, store: PostgresStore, chore: Chore) -> None:
        self.store, self._chore = store, chore
        self._turns = [threading.Lock() for _ in range(LOCKS)]
        self._thread: threading.Thread | None = None

    def run(self, steps: Steps[T], *, one_at_a_time: str = "") -> T:
        """Runs with the same `one_at_a_time` take turns."""
        with self._turns[hash(one_at_a_time) % LOCKS] if one_at_a_time else nullcontext():
            try:
                request = next(steps)
                while True:
                    try:
                        answer = self._answer(request)
                    except Exception as error:
                        request = steps.throw(error)
                    else:
                        request = steps.send(answer)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]

    async def arun(self, steps: Steps[T], *, one_at_a_time: str = "") -> T:
        return await asyncio.to_thread(self.run, steps, one_at_a_time=one_at_a_time)

    def do_chores_soon(self) -> None:
        if not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._do_chores, name="memoryadmin-guard", daemon=True)
            self._thread.start()

    def _do_chores(self) -> None:
        idle = 0
        while idle < IDLE_PAUSES and not self.store.conn.closed:
            time.sleep(PAUSE_SECONDS)
            idle += 1
            if not self.store.conn.closed and (steps := self._chore()):
                self.run(steps)
                idle = 0

    def _answer(self, request: Request) -> Any:
        store = self.store
        if isinstance(request, Batch):
            return store.batch(request.ops)
        if isinstance(request, Ready):
            return not isinstance(store.conn, BaseConnection) or _is_free(store.conn, request.when, shared=True)
        if isinstance(request, Embed):
            assert store.embeddings
            return store.embeddings.embed_documents([request.text])[0]
        with ExitStack() as stack:
            if isinstance(store.conn, Connection):
                stack.enter_context(store.lock)
                connection = store.conn
            else:
                connection = stack.enter_context(store.conn.connection())
            if _needs_block(connection, request, shared=connection is store.conn):
                stack.enter_context(connection.transaction())
            if store.pipe:
                stack.callback(store.pipe.sync)
            cursor = stack.enter_context(connection.cursor(row_factory=tuple_row))
            return cursor.execute(request.text, request.params, prepare=False).fetchall()


class AsyncDriver:
    def __init__(self, store: AsyncPostgresStore, chore: Chore) -> None:
        self.store, self._chore = store, chore
        self._turns = [asyncio.Lock() for _ in range(LOCKS)]
        self._due = False
        self._task: asyncio.Task[None] | None = None

    def run(self, steps: Steps[T], *, one_at_a_time: str = "") -> T:
        if _running_loop() is self.store.loop:
            raise asyncio.InvalidStateError("On the store's event loop, use the asynchronous methods, such as `aput`.")
        return asyncio.run_coroutine_threadsafe(self.arun(steps, one_at_a_time=one_at_a_time), self.store.loop).result()

    async def arun(self, steps: Steps[T], *, one_at_a_time: str = "") -> T:
        async with self._turns[hash(one_at_a_time) % LOCKS] if one_at_a_time else nullcontext():
            try:
                request = next(steps)
                while True:
                    try:
                        answer = await self._answer(request)
                    except Exception as error:
                        request = steps.throw(error)
                    else:
                        request = steps.send(answer)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]

    def do_chores_soon(self) -> None:
        if not self._due:
            self._due = True
            self.store.loop.call_later(PAUSE_SECONDS, self._start_chores, context=contextvars.Context())

    def _start_chores(self) -> None:
        self._task = self.store.loop.create_task(self._do_chores())

    async def _do_chores(self) -> None:
        self._due = False
        if not self.store.conn.closed and (steps := self._chore()):
            await self.arun(steps)
            self.do_chores_soon()

    async def _answer(self, request: Request) -> Any:
        store = self.store
        if isinstance(request, Batch):
            return await store.abatch(request.ops)
        if isinstance(request, Ready):
            return not isinstance(store.conn, BaseConnection) or _is_free(store.conn, request.when, shared=True)
        if isinstance(request, Embed):
            assert store.embeddings
            return (await store.embeddings.aembed_documents([request.text]))[0]
        async with AsyncExitStack() as stack:
            if isinstance(store.conn, AsyncConnection):
                await stack.enter_async_context(store.lock)
                connection = store.conn
            else:
                connection = await stack.enter_async_context(store.conn.connection())
            if _needs_block(connection, request, shared=connection is store.conn):
                await stack.enter_async_context(connection.transaction())
            if store.pipe:
                stack.push_async_callback(store.pipe.sync)
            cursor = await stack.enter_async_context(connection.cursor(row_factory=tuple_row))
            await cursor.execute(request.text, request.params, prepare=False)
            return await cursor.fetchall()


def _needs_block(connection: BaseConnection[Any], request: Sql, *, shared: bool) -> bool:
    """A savepoint keeps our failure out of the agent's transaction. A transaction of ours leaves none open."""
    if request.when is not When.NOW and not _is_free(connection, request.when, shared=shared):
        raise Postponed
    if connection.info.pipeline_status != PipelineStatus.OFF:
        return False  # another user of the connection is in the middle of something
    return connection.info.transaction_status == TransactionStatus.INTRANS or not connection.autocommit


def _is_free(connection: BaseConnection[Any], when: When, *, shared: bool) -> bool:
    if when is When.IN_BACKGROUND and shared and not connection.autocommit:
        return False  # our commit could take a statement of the agent's with it
    return connection.info.transaction_status in (TransactionStatus.IDLE, TransactionStatus.ACTIVE)


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
