"""What a security review asks about: TLS, client addresses, metrics, logs and outbound traffic."""

import json
import logging
import runpy
import socket
import sys
from contextlib import contextmanager

import langsmith.utils
import pytest
from django.db import connection, connections
from django.test import Client
from django.test.utils import CaptureQueriesContext
from langchain_core.language_models import FakeListChatModel

from memoryadmin import environment, logs
from memoryadmin.errors import SetupError
from memoryadmin.models import RateWindow
from memoryadmin.services import judge, keys, people, scan, sweep, upkeep
from memoryadmin.settings import deployment
from tests.support.commands import run
from tests.support.processes import command
from tests.support.staff import ADMIN, configure, erase_now, ref, retype

TOKEN = "a-token-for-the-scraper"


def settings_under(monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(f"MEMORYADMIN_{name.upper()}", value)
    return runpy.run_path(deployment.__file__)


def test_djangos_deployment_check_is_clean_behind_a_proxy():
    result = command("check", "--deploy", "--fail-level=WARNING", proxies="127.0.0.1", allowed_hosts="a.example")
    assert (result.returncode, result.stdout) == (0, "System check identified no issues (0 silenced).\n"), result.stderr


@pytest.mark.parametrize("name", ["proxies", "metrics_token", "log_format", "log_level", "langsmith", "rest_ratio"])
def test_a_bad_variable_is_named(monkeypatch, name):
    with pytest.raises(SetupError, match=name.upper()):
        settings_under(monkeypatch, **{name: "nonsense"})


def test_only_our_proxies_are_believed(agent, settings, monkeypatch):
    for name, value in settings_under(monkeypatch, proxies="10.0.0.0/24, ::1").items():
        if name.startswith(("SECURE_", "PROXIES")) or name.endswith("_COOKIE_SECURE"):
            setattr(settings, name, value)
    proxied = {"REMOTE_ADDR": "10.0.0.1", "HTTP_X_FORWARDED_PROTO": "https"}
    page = Client().get("/accounts/login/", **proxied)
    assert "max-age=31536000" in page["Strict-Transport-Security"] and page.cookies["csrftoken"]["secure"]
    assert Client().get("/accounts/login/")["Location"].startswith("https://")
    assert "MEMORYADMIN_PROXIES" in Client().get("/", **proxied | {"REMOTE_ADDR": "192.0.2.9"}).text
    assert Client().get("/healthz", HTTP_HOST="10.1.2.3:8000").status_code == 200
    for peer, forwarded, client in [
        ("10.0.0.1", "198.51.100.1, 192.0.2.1, 10.0.0.2", "192.0.2.1"),
        ("::ffff:10.0.0.1", "192.0.2.2:4711", "192.0.2.2"),
        ("::1", "[2001:db8::1]:4711", "2001:db8::1"),
        ("10.0.0.1", "192.0.2.3, nonsense", "10.0.0.1"),
    ]:
        Client().get("/api/v1/people", **proxied | {"REMOTE_ADDR": peer, "HTTP_X_FORWARDED_FOR": forwarded})
        assert RateWindow.objects.filter(caller=keys.token("address", client)).delete()[0] == 1


def test_metrics_and_logs_name_routes_and_nobody(agent, server, sign_in, settings, caplog, monkeypatch):
    assert Client().get("/metrics").status_code == 404
    settings.METRICS_TOKEN = TOKEN
    agent.put("ursula.facts", "k", "x")
    configure()
    scan.scan_now(ADMIN)
    client = sign_in("admin", raise_request_exception=False)
    with caplog.at_level(logging.INFO, "memoryadmin"), monkeypatch.context() as patch:
        client.get("/people/ursula/?q=ursula")
        client.generic("URSULA", "/ursula")
        patch.setattr(people, "suggest", lambda _attachment, person: {}[person])
        client.get("/people/ursula2/")
    lines = [json.loads(logs.JsonFormatter().format(record)) for record in caplog.records]
    answered = [(line["method"], line["route"], line["status"]) for line in lines if "duration_ms" in line]
    assert answered == [("GET", "person", 200), ("OTHER", "unknown", 404), ("GET", "person", 500)]
    assert "KeyError" in [line.get("error") for line in lines] and "ursula" not in str(lines).lower()

    for wrong in ("", "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é"):
        assert client.get("/metrics", HTTP_AUTHORIZATION=wrong).status_code == 401
    with agent.transaction() as other, CaptureQueriesContext(connection) as queries:
        other.execute("LOCK store, memoryadmin.memoryadmin_catalogentry, memoryadmin.memoryadmin_finding")
        text = Client().get("/metrics", HTTP_AUTHORIZATION=f"Bearer {TOKEN}").text
    assert len(queries) == 1 and "ursula" not in text.lower()
    for expected in ('route="person",status="500"} 1.0', "_database_up 1.0", "_workers 0.0", "_catalog_age_seconds"):
        assert expected in text
    connections.close_all()
    server.execute("ALTER DATABASE test ALLOW_CONNECTIONS false")
    assert "_database_up 0.0" in Client().get("/metrics", HTTP_AUTHORIZATION=f"Bearer {TOKEN}").text


@contextmanager
def watching_sockets():
    """Notes and stops each connection and name look-up that Python makes. libpq reaches the database by itself."""
    seen, watching = [], True

    def hook(event, arguments):
        if watching and event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
            seen.append(arguments)
            raise OSError("no outbound traffic")

    sys.addaudithook(hook)
    try:
        yield seen
    finally:
        watching = False


def test_nothing_goes_out_even_in_the_agents_environment(agent, sign_in, settings, monkeypatch):
    def traces(**variables):
        settings_under(monkeypatch, **variables)
        langsmith.utils.get_env_var.cache_clear()
        return langsmith.utils.tracing_is_enabled()

    with socket.create_server(("127.0.0.1", 0)) as listener, watching_sockets() as seen:
        monkeypatch.setenv("LANGSMITH_ENDPOINT", f"http://127.0.0.1:{listener.getsockname()[1]}")
        for name in environment.TRACING_SWITCHES:
            monkeypatch.setenv(name, "true")
        assert (traces(langsmith="on"), traces(langsmith="")) == (True, False)
        settings.JUDGE, model = "local", FakeListChatModel(responses=["[]"] * 9)
        monkeypatch.setattr(judge, "_load", lambda name: model)
        for key in "ab":
            agent.put("u.facts", key, f"Likes {key}")
        agent.talk("t", user_id="u")
        configure()
        retype(ref("u.facts", "a"), "Likes coffee")
        scan.scan_now(ADMIN)
        client = sign_in("admin")
        assert {client.get(path).status_code for path in ("/", "/people/u/", "/review/", "/conversations/")} == {200}
        run("export", "u")
        erase_now("u")
        sweep.start(ADMIN)
        upkeep.notification_chores()
        assert model.i > 0 and seen == []
        with pytest.raises(OSError, match="outbound"):
            socket.create_connection(listener.getsockname())
