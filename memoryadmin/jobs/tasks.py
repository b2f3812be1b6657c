from django.utils import timezone
from procrastinate.contrib.django import app
from procrastinate.exceptions import UniqueViolation
from procrastinate.jobs import Status

from memoryadmin.models import Request
from memoryadmin.services import (
    actions,
    aftercare,
    audit,
    background,
    bulk,
    capture,
    deadline_mail,
    deliveries,
    embeddings,
    erase,
    ledger,
    policies,
    run_steps,
    runs,
    scan,
    sweep,
    sync,
    upkeep,
)
from memoryadmin.services.access import SYSTEM

EVERY_MINUTE = "* * * * *"
EVERY_TWENTY_SECONDS = "* * * * * */20"


@app.task(name=background.SYNC)
def sync_now() -> None:
    sync.sync(thorough=False)
    background.request(background.SCAN)


@app.periodic(cron=EVERY_MINUTE)
@app.task(name="sync_if_due", lock=background.SYNC, queueing_lock="sync_if_due")
def sync_if_due(timestamp: int) -> None:
    sync.sync_if_due()
    background.request(background.SCAN)


@app.task(name=background.SCAN)
def scan_changes() -> None:
    """Policies follow a finished scan, so that one on a rule sees all that it would remove."""
    scan.scan(rest_judge=True)
    policies.start_what_is_due()


@app.task(name=background.RUN)
def advance_run(run_id: int) -> None:
    run_steps.advance(run_id)


@app.periodic(cron=EVERY_MINUTE)
@app.task(name="expire_facts", lock="expire_facts", queueing_lock="expire_facts")
def expire_facts(timestamp: int) -> None:
    actions.remove_expired_facts()


@app.task(name=background.EMBEDDINGS)
def check_embeddings() -> None:
    embeddings.advance()


@app.periodic(cron=EVERY_MINUTE)
@app.task(name="purge_captured", lock="purge_captured", queueing_lock="purge_captured")
def purge_captured(timestamp: int) -> None:
    capture.purge()


@app.task(name=background.SWEEP)
def run_sweep(sweep_id: int) -> None:
    sweep.run(sweep_id)


@app.task(name=background.ERASE)
def erase_batch(batch: int) -> None:
    erase.execute(SYSTEM, [request.pk for request in bulk.in_batch(batch, Request.State.APPROVED)])


@app.periodic(cron=EVERY_TWENTY_SECONDS)
@app.task(name="privacy_chores", lock="privacy_chores", queueing_lock="privacy_chores")
def privacy_chores(timestamp: int) -> None:
    upkeep.privacy_chores()


@app.periodic(cron=EVERY_MINUTE)
@app.task(name="finish_erasures", lock=background.ERASE, queueing_lock="finish_erasures")
def finish_erasures(timestamp: int) -> None:
    aftercare.resume_abandoned()


@app.periodic(cron=EVERY_MINUTE)
@app.task(name="export_ledger", lock="export_ledger", queueing_lock="export_ledger")
def export_ledger(timestamp: int) -> None:
    ledger.export_on_schedule()


@app.task(name=background.WEBHOOK)
def send_to_webhook(webhook_id: int) -> None:
    deliveries.take_turn(webhook_id)


@app.periodic(cron=EVERY_TWENTY_SECONDS)
@app.task(name="wake_webhooks", queueing_lock="wake_webhooks")
def wake_webhooks(timestamp: int) -> None:
    deliveries.wake_due()


@app.periodic(cron=EVERY_MINUTE)
@app.task(name="notification_chores", lock="notification_chores", queueing_lock="notification_chores")
def notification_chores(timestamp: int) -> None:
    upkeep.notification_chores()


@app.periodic(cron=EVERY_MINUTE)
@app.task(name="mail_deadlines", lock="mail_deadlines", queueing_lock="mail_deadlines")
def mail_deadlines(timestamp: int) -> None:
    deadline_mail.send_digests(timezone.now())


@app.periodic(cron=EVERY_MINUTE)
@app.task(name=background.TIDY, queueing_lock=background.TIDY)
def tidy(timestamp: int) -> None:
    """Finish what a process that died or lost its connection left behind."""
    audit.seal()
    sweep.resume()
    runs.tidy()
    embeddings.resume()


@app.periodic(cron=EVERY_MINUTE)
@app.task(name="retry_stalled")
async def retry_stalled(timestamp: int) -> None:
    """Procrastinate notices a dead worker, but leaves its jobs and their locks where they are."""
    for job in await app.job_manager.get_stalled_jobs():
        try:
            await app.job_manager.retry_job(job)
        except UniqueViolation:  # the same job is already waiting
            await app.job_manager.finish_job(job, Status.FAILED, delete_job=True)
