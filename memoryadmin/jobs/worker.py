import asyncio
import logging
import os
import signal
import threading
import time
from contextlib import suppress

from django.db import connections
from procrastinate.contrib.django import app
from procrastinate.contrib.django.django_connector import DjangoConnector

from memoryadmin import helper_process
from memoryadmin.services import background, captured, install

QUEUES = {"default": 5, background.BULK_QUEUE: 1}
DRAIN_SECONDS = 1
RETRY_SECONDS = 3
GRACE_SECONDS = 3
POLL_SECONDS, POOLED_POLL_SECONDS = 5, 1

logger = logging.getLogger(__name__)


def run() -> None:
    """Until SIGINT or SIGTERM."""
    pooled = install.is_pooled()
    connections.close_all()
    os.nice(helper_process.NICENESS)
    threading.Thread(target=_keep_draining, daemon=True).start()
    with suppress(asyncio.CancelledError):
        asyncio.run(_keep_working(pooled))


def _keep_draining() -> None:
    """Too often for a job. The trigger sends no NOTIFY, which would make the agents' commits queue for a lock."""
    failing = False
    while True:
        try:
            is_on, failing = captured.drain(), False
        except Exception:
            if not failing:
                logger.exception("The agents' captured writes could not be filed.")
            is_on, failing = False, True
        if not is_on:
            connections.close_all()
        time.sleep(DRAIN_SECONDS if is_on else RETRY_SECONDS)


async def _keep_working(pooled: bool) -> None:
    """Procrastinate's worker gives up when the database is away for long; this one comes back."""
    working = asyncio.current_task()
    assert working
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, working.cancel)
    while not working.cancelling():
        try:
            with app.replace_connector(DjangoConnector().get_worker_connector()):
                async with app.open_async(), asyncio.TaskGroup() as group:
                    for queue, concurrency in QUEUES.items():
                        group.create_task(_work_on(queue, concurrency, pooled))
        except Exception:
            logger.exception("The worker stopped, and will start again.")
        if not working.cancelling():
            await asyncio.sleep(RETRY_SECONDS)


async def _work_on(queue: str, concurrency: int, pooled: bool) -> None:
    await app.run_worker_async(
        queues=[queue],
        concurrency=concurrency,
        delete_jobs="always",
        shutdown_graceful_timeout=GRACE_SECONDS,
        install_signal_handlers=False,
        # LISTEN belongs to a session, which a pooler lends to others.
        listen_notify=not pooled,
        fetch_job_polling_interval=POOLED_POLL_SECONDS if pooled else POLL_SECONDS,
    )
    raise ConnectionError(f"The queue {queue} is no longer served.")
