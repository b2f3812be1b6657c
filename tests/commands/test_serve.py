import os
import re
import signal
import subprocess
import sys
import zipfile
from urllib.request import urlopen

from procrastinate.contrib.django import app
from procrastinate.contrib.django.models import ProcrastinateJob

from memoryadmin.models import Account, CatalogEntry, Sweep
from memoryadmin.services import background, sweep
from memoryadmin.services.attachment import WRITE_LOCK
from memoryadmin.store import database
from tests.support.commands import run
from tests.support.processes import CHECKOUT, eventually, serving
from tests.support.staff import ADMIN


def processes():
    """Each living process's parent and command line, by id."""
    listing = subprocess.run(["ps", "-ww", "-axo", "pid=,ppid=,stat=,command="], capture_output=True, text=True).stdout
    rows = (line.split(None, 3) for line in listing.splitlines())
    return {int(pid): (int(parent), line) for pid, parent, state, line in rows if not state.startswith("Z")}


def children(server, word=""):
    return {pid for pid, (parent, line) in processes().items() if parent == server.process.pid and word in line}


def test_serve_seeds_nothing_restarts_its_worker_and_takes_its_children_along(agent):
    agent.put("u.facts", "k", "x")
    with serving("serve", "--first-admin") as server:
        assert Account.objects.get().check_password(re.search(r"password (\S+)", server.output).group(1))
        eventually(CatalogEntry.objects.exists)
        assert len(agent.addresses()) == 1
        os.kill(*children(server, "--supervised"), signal.SIGKILL)
        agent.expire()
        sweep.start(ADMIN)
        eventually(lambda: not agent.addresses())
        started = children(server)
        assert len(started) == 2
        server.process.kill()
        eventually(lambda: not started & set(processes()))


def test_the_job_of_a_killed_worker_is_taken_over(agent):
    agent.put("u.facts", "k", "x")
    with serving("serve", "--web-processes", "1") as server:
        eventually(CatalogEntry.objects.exists)
        agent.expire()
        # So that the job has begun, and cannot end, when its worker dies.
        agent.sql("SELECT pg_advisory_lock(%s)", WRITE_LOCK)
        started = Sweep.objects.create(started_by=ADMIN.name, started_at=database.now(), expected=1)
        background.request(background.SWEEP_END, sweep_id=started.pk)
        job = ProcrastinateJob.objects.filter(task_name=background.SWEEP_END)
        lost = eventually(job.filter(status="doing").first)
        os.kill(*children(server, "--supervised"), signal.SIGKILL)
        agent.sql("SELECT pg_advisory_unlock(%s)", WRITE_LOCK)
        # In place of waiting for its silence to be noticed, which takes up to a minute and a half.
        database.execute("UPDATE procrastinate_workers SET last_heartbeat = 'epoch' WHERE id = %s", [lost.worker_id])
        app.configure_task("retry_stalled").defer(timestamp=0)
        eventually(lambda: not job.filter(pk=lost.pk).exists())
    started.refresh_from_db()
    assert (started.state, started.deleted, agent.addresses()) == (Sweep.State.DONE, 1, set())


def test_serve_can_leave_out_its_worker(agent):
    assert "1 to 64" in run("serve", "--web-processes", 0, code=2)
    with serving("serve", "--no-worker", "--web-processes", "1") as server:
        [web] = children(server)
        assert [parent for parent, _line in processes().values()].count(web) == 1
        assert urlopen(f"{server.url}/healthz").read() == b"ok\n"


def test_the_wheel_runs_the_demo_outside_the_checkout_and_keeps_its_data(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, CHECKOUT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    home = tmp_path / "a home"
    options = {"program": ("-m", "memoryadmin"), "cwd": site, "home": home, "database_url": None, "embeddings": None}
    outputs = []
    for _start in range(2):
        with serving("demo", **options) as server:
            assert b"Sign in" in urlopen(server.url).read()
            assert urlopen(f"{server.url}/static/css/base.css").headers.get_content_type() == "text/css"
            outputs.append(server.output)
            started = children(server)
        assert server.process.returncode == 0
        assert not started & set(processes())
        assert not list(home.rglob("postmaster.pid"))
    first, second = (re.findall(r"^  (\w+) +(\S+)$", output, re.MULTILINE) for output in outputs)
    assert first == second
    assert [role for role, _password in first] == ["support", "operator", "compliance", "auditor", "admin"]
    assert ["sample memories" in output for output in outputs] == [True, False]
