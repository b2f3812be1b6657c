import asyncio
import logging
import signal
from contextlib import suppress

from django.db import connections
from procrastinate.contrib.django import app
from procrastinate.contrib.django.django_connector import DjangoConnector

CONCURRENCY = 5
RETRY_SECONDS = 3
GRACE_SECONDS = 3

logger = logging.getLogger(__name__)


def run() -> None:
    """Until SIGINT or SIGTERM."""
    connections.close_all()
    with suppress(asyncio.CancelledError):
        asyncio.run(_keep_working())


async def _keep_working() -> None:
    """Procrastinate's worker gives up when the database is away for long; this one comes back."""
    working = asyncio.current_task()
    assert working
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, working.cancel)
    while not working.cancelling():
        try:
            with app.replace_connector(DjangoConnector().get_worker_connector()):
                async with app.open_async():
                    await app.run_worker_async(
                        concurrency=CONCURRENCY,
                        delete_jobs="always",
                        shutdown_graceful_timeout=GRACE_SECONDS,
                        install_signal_handlers=False,
                    )
        except Exception:
            logger.exception("The worker stopped, and will start again.")
        if not working.cancelling():
            await asyncio.sleep(RETRY_SECONDS)
