from django.utils import timezone
from procrastinate.contrib.django import app
from procrastinate.exceptions import UniqueViolation
from procrastinate.jobs import Status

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
    pace,
    policies,
    run_steps,
    runs,
    scan,
    side_by_side,
    sweep,
    sync,
    upkeep,
)
from memoryadmin.services.access import SYSTEM

EVERY_MINUTE = "* * * * *"
EVERY_TWENTY_SECONDS = "* * * * * */20"


@app.task(name=background.SYNC)
def sync_now() -> None:
    sync.sync(thorough=False, processes=side_by_side.usual_processes())
    background.request(background.SCAN)


@app.periodic(cron=EVERY_MINUTE)
@app.task(name="sync_if_due", lock=background.SYNC, queueing_lock="sync_if_due")
def sync_if_due(timestamp: int) -> None:
    sync.sync_if_due()
    background.request(background.SCAN)


@app.task(name=background.SCAN)
def scan_changes() -> None:
    if background.has_any(background.SCAN_PART, background.SCAN_END):
        return  # the next minute's scan follows
    if parts := scan.parts():
        background.hand_out(background.SCAN_PART, (part._asdict() for part in parts), background.SCAN_END)
    else:
        end_scan()


@app.task(name=background.SCAN_PART)
def scan_part(of_people: bool, first: int, last: int) -> None:
    scan.scan_part(scan.Part(of_people, first, last))


@app.task(name=background.SCAN_END)
def end_scan() -> None:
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
    if background.has_any(background.SWEEP_PART, background.SWEEP_END):
        return  # `tidy` asks again while the sweep is active
    if parts := sweep.parts(sweep_id):
        background.hand_out(background.SWEEP_PART, _bounds(parts), background.SWEEP_END, sweep_id=sweep_id)
    else:
        end_sweep(sweep_id)


@app.task(name=background.SWEEP_PART)
def sweep_part(sweep_id: int, first: int, last: int) -> None:
    sweep.run_part(sweep_id, first, last)


@app.task(name=background.SWEEP_END)
def end_sweep(sweep_id: int) -> None:
    sweep.run(sweep_id)


@app.task(name=background.ERASE)
def erase_batch(batch: int) -> None:
    if len(parts := bulk.parts(batch)) > 1:
        background.hand_out(background.ERASE_PART, _bounds(parts), background.ERASE_END, batch=batch)
    else:
        end_erasure(batch)


@app.task(name=background.ERASE_PART)
def erase_part(batch: int, first: int, last: int) -> None:
    erase.delete_ahead(SYSTEM, [one.pk for one in bulk.approved_in(batch).filter(id__range=(first, last))])


@app.task(name=background.ERASE_END)
def end_erasure(batch: int) -> None:
    erase.execute(SYSTEM, [one.pk for one in bulk.approved_in(batch)])


@app.periodic(cron=EVERY_TWENTY_SECONDS)
@app.task(name="privacy_chores", lock="privacy_chores", queueing_lock="privacy_chores")
def privacy_chores(timestamp: int) -> None:
    pace.unless_resting(upkeep.privacy_chores)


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


def _bounds(parts: list[tuple[int, int]]) -> list[dict[str, int]]:
    return [{"first": first, "last": last} for first, last in parts]
