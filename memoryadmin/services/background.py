"""Handing work to the worker. Tasks are named here and defined in `jobs`, which is a layer above."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from procrastinate.contrib.django import app
from procrastinate.contrib.django.models import ProcrastinateJob
from procrastinate.exceptions import AlreadyEnqueued
from procrastinate.jobs import DEFAULT_PRIORITY, DEFAULT_QUEUE, Job

from memoryadmin.store import database

SYNC = "sync"
SWEEP = "sweep"
ERASE = "erase"
SCAN = "scan"
RUN = "run"
EMBEDDINGS = "embeddings"
TIDY = "tidy"
WEBHOOK = "webhook"
SCAN_PART, SWEEP_PART, ERASE_PART = "scan_part", "sweep_part", "erase_part"
SCAN_END, SWEEP_END, ERASE_END = "scan_end", "sweep_end", "erase_end"
# Each worker takes one job at a time from this queue, so that all workers get a share. The most urgent goes first.
BULK_QUEUE = "bulk"
BULK_ORDER = (ERASE_PART, ERASE_END, SWEEP_PART, SWEEP_END, SCAN_PART, SCAN_END)
SILENT_SECONDS = 60
STUCK_SECONDS = 300

# This job is queued every minute and waits for no lock, so it piles up only behind a worker that takes nothing.
HEARD_FROM = "SELECT EXISTS (SELECT FROM procrastinate_workers WHERE last_heartbeat > %s)"
STUCK = """
    SELECT EXISTS (SELECT FROM procrastinate_jobs j JOIN procrastinate_events e ON e.job_id = j.id
                   WHERE j.task_name = %s AND j.status = 'todo' HAVING max(e.at) < now() - make_interval(secs => %s))
"""


def request(task: str, *, side_by_side: bool = False, **arguments: int) -> None:
    """Queue a task unless the same one is waiting. Arguments are numbers, so that the queue holds nobody's data.

    A task's jobs run one at a time. With `side_by_side`, only those with the same arguments do.
    """
    name = " ".join([task, *map(str, arguments.values())])
    queue, priority = (BULK_QUEUE, -BULK_ORDER.index(task)) if task in BULK_ORDER else (DEFAULT_QUEUE, DEFAULT_PRIORITY)
    lock = name if side_by_side else task
    # Not through `app.configure_task`, which would first import every job, and LangGraph with them.
    job = Job(task_name=task, task_kwargs={**arguments}, queue=queue, priority=priority, lock=lock, queueing_lock=name)
    with suppress(AlreadyEnqueued), transaction.atomic():
        app.job_manager.defer_job(job)


@transaction.atomic
def hand_out(part: str, parts: Iterable[Mapping[str, int]], end: str, **arguments: int) -> None:
    """Queue each part, and after them the job that does whatever they left."""
    for bounds in parts:
        request(part, side_by_side=True, **arguments, **bounds)
    request(end, side_by_side=False, **arguments)


def has_any(*tasks: str) -> bool:
    """Waiting or under way."""
    return ProcrastinateJob.objects.filter(task_name__in=tasks, status__in=("todo", "doing")).exists()


def worker_is_alive() -> bool:
    recently = timezone.now() - timedelta(seconds=SILENT_SECONDS)
    return bool(database.scalar(HEARD_FROM, [recently]))


def worker_has_stalled() -> bool:
    return not worker_is_alive() or bool(database.scalar(STUCK, [TIDY, STUCK_SECONDS]))
