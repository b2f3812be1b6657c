from procrastinate.contrib.django import app
from procrastinate.exceptions import UniqueViolation
from procrastinate.jobs import Status

from memoryadmin.services import audit, background, sweep, sync

EVERY_MINUTE = "* * * * *"


@app.task(name=background.SYNC)
def sync_now() -> None:
    sync.sync(thorough=False)


@app.periodic(cron=EVERY_MINUTE)
@app.task(name="sync_if_due", lock=background.SYNC, queueing_lock="sync_if_due")
def sync_if_due(timestamp: int) -> None:
    sync.sync_if_due()


@app.task(name=background.SWEEP)
def run_sweep(sweep_id: int) -> None:
    sweep.run(sweep_id)


@app.periodic(cron=EVERY_MINUTE)
@app.task(name="tidy", queueing_lock="tidy")
def tidy(timestamp: int) -> None:
    """Finish what a process that died or lost its connection left behind."""
    audit.seal()
    sweep.resume()


@app.periodic(cron=EVERY_MINUTE)
@app.task(name="retry_stalled")
async def retry_stalled(timestamp: int) -> None:
    """Procrastinate notices a dead worker, but leaves its jobs and their locks where they are."""
    for job in await app.job_manager.get_stalled_jobs():
        try:
            await app.job_manager.retry_job(job)
        except UniqueViolation:  # the same job is already waiting
            await app.job_manager.finish_job(job, Status.FAILED, delete_job=True)
