import json
from datetime import timedelta

from django.db import connections
from django.utils import timezone

from memoryadmin import environment
from memoryadmin.services import capture, doctor
from tests.support.commands import run
from tests.support.staff import ADMIN, configure


def complaints(code):
    lines = [json.loads(line) for line in run("doctor", "--json", code=code).splitlines()]
    assert [line["check"] for line in lines] == [check.name for check in doctor.CHECKS]
    return {line["check"]: line["message"] for line in lines if line["level"] in ("warning", "problem")}


def test_it_names_each_fault_and_its_cure(agent, server, settings, monkeypatch, pgvector):
    assert complaints(2).keys() == {"configuration", "worker"}
    configure()
    assert complaints(1).keys() == {"worker"}
    capture.switch_on(ADMIN)
    agent.sql("INSERT INTO memoryadmin.procrastinate_workers (last_heartbeat) VALUES (now() + interval '1 day')")
    assert "keys backup" in run("doctor")

    agent.sql("ALTER TABLE store DISABLE TRIGGER memoryadmin_capture")
    settings.AUDIT_KEY, settings.EMBEDDINGS, settings.JUDGE = "another", "no.such:embedder", "os:sep"
    later = timezone.now() + timedelta(hours=1)
    monkeypatch.setattr(timezone, "now", lambda: later)
    monkeypatch.setenv(environment.ALLOWED_HOSTS, "https://memory.example.com")
    monkeypatch.setenv(environment.LEDGER_FILE, "/no/such/folder/ledger.json")
    cures = {"capture": "capture on", "keys": "keys restore", "clock": "NTP", "catalog": "memoryadmin sync"}
    cures |= {"proxy": "without a scheme", "judge": "_JUDGE", "ledger": "Create it"}
    cures |= {"embedder": "_EMBEDDINGS"} if pgvector else {}
    found = complaints(2)
    assert found.keys() == cures.keys() and all(cure in found[name] for name, cure in cures.items())

    agent.sql("DELETE FROM memoryadmin.django_migrations WHERE app = 'memoryadmin' AND name > '0002'")
    assert "memoryadmin migrate" in complaints(2)["schema"]
    connections.close_all()
    server.execute("ALTER DATABASE test ALLOW_CONNECTIONS false")
    found = complaints(2)
    assert found.keys() == {"connection", "proxy", "judge", "ledger"} and "_DATABASE_URL" in found["connection"]
