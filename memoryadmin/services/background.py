"""Handing work to the worker. Tasks are named here and defined in `jobs`, which is a layer above."""

from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from procrastinate.contrib.django import app
from procrastinate.contrib.django.models import ProcrastinateWorker
from procrastinate.exceptions import AlreadyEnqueued

from memoryadmin.store import database

SYNC = "sync"
SWEEP = "sweep"
ERASE = "erase"
SCAN = "scan"
RUN = "run"
EMBEDDINGS = "embeddings"
TIDY = "tidy"
WEBHOOK = "webhook"
SILENT_SECONDS = 60
STUCK_SECONDS = 300

# This job is queued every minute and waits for no lock, so it piles up only behind a worker that takes nothing.
STUCK = """
    SELECT EXISTS (SELECT FROM procrastinate_jobs j JOIN procrastinate_events e ON e.job_id = j.id
                   WHERE j.task_name = %s AND j.status = 'todo' HAVING max(e.at) < now() - make_interval(secs => %s))
"""


def request(task: str, *, side_by_side: bool = False, **arguments: int) -> None:
    """Queue a task unless the same one is waiting. Arguments are numbers, so that the queue holds nobody's data.

    A task's jobs run one at a time. With `side_by_side`, only those with the same arguments do.
    """
    name = " ".join([task, *map(str, arguments.values())])
    with suppress(AlreadyEnqueued), transaction.atomic():
        app.configure_task(task, queueing_lock=name, lock=name if side_by_side else task).defer(**arguments)


def worker_is_alive() -> bool:
    recently = timezone.now() - timedelta(seconds=SILENT_SECONDS)
    return ProcrastinateWorker.objects.filter(last_heartbeat__gt=recently).exists()


def worker_has_stalled() -> bool:
    return not worker_is_alive() or bool(database.scalar(STUCK, [TIDY, STUCK_SECONDS]))
