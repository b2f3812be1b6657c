"""Two servers share a scan, a sweep and an erasure, while a worker is killed and PostgreSQL is restarted."""

import http.client
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count

from django.db import connections

from benchmarks.scale import deleting, measuring, people
from benchmarks.scale.browsing import Browser, browsing, family
from benchmarks.scale.measuring import Bench, duration, say
from memoryadmin import private_postgres
from memoryadmin.private_postgres import server
from memoryadmin.private_postgres.account import server_account
from memoryadmin.private_postgres.cluster import cluster_in
from memoryadmin.services import approval, background, requests, sweep
from memoryadmin.services.access import COMMAND_LINE
from memoryadmin.services.attachment import write_lock

ERASED, SWEPT, RESCANNED = 1500, 45_000, 4000
MIN_MEMORIES = 100_000
PATIENCE_SECONDS = 900
EXPIRE = """
    UPDATE store SET expires_at = now() - random() * interval '1 day', ttl_minutes = NULL WHERE ctid IN (
        SELECT ctid FROM store WHERE key <> 'profile' AND substring(prefix FROM 'u-[0-9]+') <> ALL(%s) LIMIT %s)
"""
DUE = "INSERT INTO memoryadmin_personscan SELECT id FROM memoryadmin_person LIMIT %s ON CONFLICT DO NOTHING"
SWEEP = "SELECT state, deleted, (SELECT count(*) FROM store WHERE expires_at < started_at) FROM memoryadmin_sweep"
RUNNING = "SELECT task_name FROM procrastinate_jobs WHERE status = 'doing' AND task_name LIKE '%_part'"
# A job is deleted when it ends, and one that finds its work done ends within milliseconds.
NOTE_STARTS = """
    CREATE TABLE job_starts (job bigint, task text, worker bigint);
    CREATE FUNCTION note_start() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN INSERT INTO public.job_starts VALUES (NEW.id, NEW.task_name, NEW.worker_id); RETURN NULL; END';
    CREATE TRIGGER note_start AFTER UPDATE OF status ON procrastinate_jobs FOR EACH ROW
        WHEN (NEW.status = 'doing' AND NEW.queue_name = 'bulk') EXECUTE FUNCTION note_start()
"""
STOP_NOTING = "DROP FUNCTION IF EXISTS note_start CASCADE; DROP TABLE IF EXISTS job_starts"
STARTS = "SELECT task, array_agg(DISTINCT worker) FROM job_starts GROUP BY job, task"
UNFINISHED = """
    SELECT (SELECT count(*) FROM memoryadmin_request WHERE state = 'approved')
           + (SELECT count(*) FROM memoryadmin_sweep WHERE state = 'active')
           + (SELECT count(*) FROM procrastinate_jobs WHERE queue_name = 'bulk')
"""
OUTCOME = """
    SELECT count(*), (SELECT count(*) FROM memoryadmin_auditentry a
        WHERE a.action = 'erasure.executed' AND a.person_hash IN (SELECT unnest(c.people) FROM memoryadmin_receipt c
            JOIN memoryadmin_request r ON r.id = c.request_id WHERE r.batch = %s))
    FROM memoryadmin_request r JOIN memoryadmin_receipt c ON c.request_id = r.id WHERE r.batch = %s
"""


class Typist(threading.Thread):
    """Adds notes to a request through both servers, and remembers those that were acknowledged."""

    def __init__(self, browsers: list[Browser], request_id: int) -> None:
        super().__init__(daemon=True)
        self.browsers, self.path, self.stop = browsers, f"/requests/{request_id}/note/", threading.Event()
        self.saved: dict[str, float] = {}
        self.refused: list[int] = []

    def run(self) -> None:
        for number in count():
            if self.stop.wait(0.1):
                return
            try:
                status, _page = self.browsers[number % 2].ask(self.path, {"text": f"note {number}"})
            except (OSError, http.client.HTTPException):
                status = 0
            if status == 302:
                self.saved[f"note {number}"] = time.monotonic()
            else:
                self.refused.append(status)


def scale_out(bench: Bench) -> None:
    if bench.memories < MIN_MEMORIES:
        measuring.note(f"Skipped: under {MIN_MEMORIES:,} memories, the work may be too little to share.")
        return
    ids = list(map(people.person_id, deleting.still_there(bench, min(ERASED, bench.people // 3))))
    bench.sql("UPDATE store SET expires_at = NULL WHERE expires_at < now() + interval '1 day'")
    bench.sql(EXPIRE, ids, SWEPT)
    [(expired,)] = bench.sql("SELECT count(*) FROM store WHERE expires_at < now()")
    if expired <= 2 * sweep.ROWS_IN_A_PART:
        measuring.note(f"Skipped: earlier erasures left {expired:,} rows to sweep, which is too few to share.")
        return
    noted = requests.open_request(COMMAND_LINE, ["nobody"], requests.Details(kind="access"))
    bench.sql(f"{STOP_NOTING}; {NOTE_STARTS}")
    with browsing("--web-processes", "1") as (one, first), browsing("--web-processes", "1") as (_other, second):
        typist = Typist([first, second], noted.pk)
        typist.start()
        batch = approval.approve_in_background(COMMAND_LINE, approval.drafts(COMMAND_LINE, ids, requests.Details()))
        started = sweep.start(COMMAND_LINE)
        bench.sql(DUE, RESCANNED)
        background.request(background.SCAN)
        _wait_for(lambda: len(bench.sql(RUNNING)) == 2)
        # Neither job can end while we hold the lock.
        with write_lock():
            _wait_for(lambda: len(bench.sql(RUNNING)) == 2)
            os.kill(_worker_of(one.process.pid), signal.SIGKILL)
        _wait_for(lambda: any(task == background.SWEEP_PART for task, _workers in bench.sql(STARTS)))
        server.stop(cluster_in(bench.home), server_account(measuring.note))
        connections.close_all()
        time.sleep(3)
        with private_postgres.running(bench.home):
            back = time.monotonic()
            _wait_for(lambda: bench.sql(UNFINISHED) == [(0,)])
        typist.stop.set()
        typist.join()
        measuring.memory("worker", measuring.peak_megabytes(_worker_of(_other.process.pid)))
    _report(bench, typist, back)
    [(receipts, entries)] = bench.sql(OUTCOME, batch, batch)
    say(
        "Erasure, shared",
        f"{len(ids):,} people",
        "",
        f"{receipts:,} receipts, {entries:,} deletions logged",
        receipts == entries == len(ids),
    )
    [(state, deleted, left)] = bench.sql(f"{SWEEP} WHERE id = %s", started.pk)
    say(
        "Sweep, shared",
        f"{started.expected:,} expired",
        "",
        f"{state}: {deleted:,} counted, {left} left",
        deleted == started.expected and not left,
    )


def _wait_for(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "The work was never finished."
        time.sleep(0.05)


def _report(bench: Bench, typist: Typist, back: float) -> None:
    ran = bench.sql(STARTS)
    bench.sql(STOP_NOTING)
    for task in (background.ERASE_PART, background.SWEEP_PART, background.SCAN_PART):
        jobs = [workers for name, workers in ran if name == task]
        workers = set().union(*jobs)
        say(f"Jobs `{task}`", str(len(jobs)), "", f"{len(workers)} workers", len(workers) > 1)
    taken = sum(len(workers) > 1 for _task, workers in ran)
    say("Jobs taken over from a worker that was killed or cut off", str(taken), "", "", taken > 0)
    stored = {text for (text,) in bench.sql("SELECT text FROM memoryadmin_requestnote")}
    lost, again = typist.saved.keys() - stored, min(at for at in typist.saved.values() if at > back) - back
    figures = f"{len(typist.saved)} notes acknowledged, {len(lost)} lost; "
    figures += f"{len(typist.refused)} refused with {sorted(set(typist.refused))}"
    say("Restart of PostgreSQL: first saved note after it", duration(again), "", figures, not lost)


def _worker_of(pid: int) -> int:
    for member in family(pid):
        with suppress(FileNotFoundError), open(f"/proc/{member}/cmdline", "rb") as line:  # noqa: PTH123
            if b"--supervised" in line.read():
                return member
    raise LookupError("The server has no worker.")
