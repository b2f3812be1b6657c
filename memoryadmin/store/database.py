"""Running SQL on Django's connections, so that a change to the agents' tables and our record of it commit together."""

import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TypeVar

import psycopg
from django.db import DEFAULT_DB_ALIAS, Error, OperationalError, connections, transaction
from django.utils.translation import gettext as _

from memoryadmin import environment
from memoryadmin.errors import Busy, MemoryAdminError, SetupError, Unreachable

MAIN = DEFAULT_DB_ALIAS
CHECKPOINTS = "checkpoints"
PATIENCE_SECONDS = 10.0
STREAM_BATCH = 500
# A cursor is read to its end, so a plan that only starts quickly is no better.
WHOLE_TABLE = {"statement_timeout": "30min", "cursor_tuple_fraction": "1"}
IN_PARALLEL = {"max_parallel_workers_per_gather": "2", "parallel_tuple_cost": "0"}
# A null puts the connection's own value back.
SET_LOCALLY = "SELECT set_config(name, value, true) FROM unnest(%s::text[], %s::text[]) AS wanted(name, value)"

Params = Mapping[str, Any] | Sequence[Any]
T = TypeVar("T")


class Contended(Exception):
    """Somebody else changed a row between our reading and locking it. Start again."""


def rows(sql: str, params: Params = (), *, alias: str = MAIN) -> list[tuple[Any, ...]]:
    with connections[alias].cursor() as cursor:
        cursor.execute(sql, params)
        return list(cursor.fetchall())


def stream(sql: str, params: Params = (), *, alias: str = MAIN) -> Iterator[tuple[Any, ...]]:
    """Rows a batch at a time, from one snapshot. Each fetch has the statement timeout to itself."""
    with transaction.atomic(using=alias), connections[alias].chunked_cursor() as cursor:
        cursor.execute(sql, params)
        while batch := cursor.fetchmany(STREAM_BATCH):
            yield from batch


def scalar(sql: str, params: Params = (), *, alias: str = MAIN) -> Any:
    return rows(sql, params, alias=alias)[0][0]


def execute(sql: str, params: Params = (), *, alias: str = MAIN) -> int:
    with connections[alias].cursor() as cursor:
        cursor.execute(sql, params)
        return int(cursor.rowcount)


def now() -> datetime:
    """The database's clock, which the agents' own dates come from."""
    moment: datetime = scalar("SELECT clock_timestamp()")
    return moment


def identifier(*names: str) -> str:
    """Quoted for SQL that takes parameters, where a percent sign is special too."""
    return ".".join('"' + name.replace('"', '""').replace("%", "%%") + '"' for name in names)


def like(text: str) -> str:
    """`text` as a LIKE pattern that matches only itself."""
    return text.replace("\\", "\\\\").replace("%", "\\%").replace("_", "\\_")


def seldom_failing(condition: str) -> str:
    """Said so that the planner expects nearly all rows to pass. Expecting few, it sorts them all for a LIMIT."""
    return f"({condition})::int <> 0"


@contextmanager
def without_table_scans(**settings: str) -> Iterator[None]:
    """`by_index_only` for the queries in the block, and not for the rest of a transaction around it."""
    with _set_locally({"enable_seqscan": "off", **settings}):
        yield


def by_index_only() -> None:
    """For the rest of this transaction. A table that we are filling fast is much larger than the planner believes."""
    execute("SET LOCAL enable_seqscan = off")


def commit_lazily() -> None:
    """For a transaction that is repeated if a crash loses it. Its locks then go before the log is flushed."""
    if len(connections[MAIN].atomic_blocks) == 1:  # one around it may hold more than that
        execute("SET LOCAL synchronous_commit = off")


def never_wait(alias: str = MAIN) -> None:
    """For the rest of this transaction. The agents' reads lock rows too, so waiting with a lock held can deadlock."""
    execute("SET LOCAL lock_timeout = '50ms'", alias=alias)


@contextmanager
def patiently(alias: str = MAIN, *, alone: bool = False) -> Iterator[None]:
    """A transaction for a statement that reads a whole table. It may take more cores, unless it is to run `alone`."""
    with _set_locally(WHOLE_TABLE if alone else WHOLE_TABLE | IN_PARALLEL, alias):
        yield


def retrying(attempt: Callable[[], T]) -> T:
    """Repeat a whole transaction while somebody else holds its rows."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    pause = 0.02
    while True:
        try:
            return attempt()
        except OperationalError as error:
            if not isinstance(error.__cause__, psycopg.errors.LockNotAvailable | psycopg.errors.DeadlockDetected):
                raise
        except Contended:
            pass
        if time.monotonic() > deadline:
            raise Busy(_("The agent kept these rows locked, so this step changed nothing. Try again in a moment."))
        time.sleep(pause * random.uniform(0.5, 1.5))
        pause = min(pause * 2, 0.5)


def connect(alias: str) -> None:
    try:
        connections[alias].ensure_connection()
    except OperationalError as error:
        raise _unreachable(error, environment.DATABASE_URL if alias == MAIN else environment.CHECKPOINT_URL) from None


def explain(error: BaseException) -> MemoryAdminError | None:
    """A database failure in words that say what to do, when it is one that a user can do something about."""
    cause = error.__cause__ if isinstance(error, Error) else error
    if not isinstance(cause, psycopg.Error):
        return None
    said = {"cause": cause.diag.message_primary}
    if isinstance(cause, psycopg.errors.InsufficientPrivilege):
        return SetupError(_("The database refused: %(cause)s. Run `memoryadmin inspect` for the GRANT to use.") % said)
    if isinstance(cause, psycopg.errors.ReadOnlySqlTransaction):
        return SetupError(_("The database is read-only. Connect to the primary server, with a role that can write."))
    if isinstance(cause, psycopg.errors.UndefinedTable):
        return SetupError(_("A table is missing: %(cause)s. Run `memoryadmin migrate`, then `inspect`.") % said)
    if isinstance(cause, psycopg.errors.QueryCanceled | psycopg.errors.LockNotAvailable):
        return Busy(_("The database took too long to answer. Try again, or narrow the filters."))
    if isinstance(cause, psycopg.OperationalError) and (cause.sqlstate or "08")[:2] in ("08", "28", "3D", "53", "57"):
        return _unreachable(cause, environment.DATABASE_URL)
    return None


@contextmanager
def _set_locally(wanted: Mapping[str, str], alias: str = MAIN) -> Iterator[None]:
    is_nested = connections[alias].in_atomic_block
    with transaction.atomic(using=alias):
        execute(SET_LOCALLY, [list(wanted), list(wanted.values())], alias=alias)
        yield
        if is_nested:
            execute(SET_LOCALLY, [list(wanted), [None] * len(wanted)], alias=alias)


def _unreachable(error: BaseException, variable: str) -> Unreachable:
    return Unreachable(
        _("Cannot reach the database: %(cause)s\nCheck that PostgreSQL is running and that %(variable)s is right.")
        % {"cause": str(error).strip().partition("\n")[0], "variable": variable}
    )
