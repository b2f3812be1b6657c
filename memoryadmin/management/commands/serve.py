import http.client
import logging
import os
import socket
import tempfile
from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

from django.core.management import call_command
from django.db import connections

from memoryadmin import environment, logs, processes
from memoryadmin.errors import InvalidInput, SetupError
from memoryadmin.management import base
from memoryadmin.services import accounts, background, install, keyring
from memoryadmin.services.access import COMMAND_LINE
from memoryadmin.services.attachment import attach

DEFAULT_PORT = 8000
PORTS_TRIED = 20
EVERY_ADDRESS = ("0.0.0.0", "::")
WEB_PROCESSES, MAX_WEB_PROCESSES = 2, 64

logger = logging.getLogger(__name__)


class Command(base.Command):
    help = "Run the web server with a worker."
    needs_our_schema = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_address_arguments(parser)
        parser.add_argument("--first-admin", action="store_true", help="add an admin if there is no account yet")
        parser.add_argument("--customers-only", action="store_true", help="serve the customers' pages and no others")
        parser.add_argument("--no-worker", action="store_true", help="leave background work to `memoryadmin worker`")
        parser.add_argument("--web-processes", type=int, default=WEB_PROCESSES, metavar="N", help="default: 2")

    def add_address_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", metavar="H")
        parser.add_argument("--port", type=int, metavar="N", help=f"default: the first free one from {DEFAULT_PORT}")

    def handle(self, *args: Any, **options: Any) -> None:
        count = options.get("web_processes", WEB_PROCESSES)
        if not 0 < count <= MAX_WEB_PROCESSES:
            raise InvalidInput(f"--web-processes takes a number from 1 to {MAX_WEB_PROCESSES}.")
        with _listen(options["host"], options["port"]) as listener, suppress(KeyboardInterrupt):
            welcome = self.prepare(options)
            background.request(background.SYNC)
            connections.close_all()
            if options.get("customers_only"):
                os.environ[environment.CUSTOMERS_ONLY] = "1"
            # Each web process keeps its counts in a file here, and whichever is asked for metrics adds them up.
            with tempfile.TemporaryDirectory(prefix="memoryadmin-metrics-") as folder:
                os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
                self._serve(listener, options["host"], welcome, count=count, with_worker=not options.get("no_worker"))

    def progress(self, text: str, level: int = logging.INFO) -> None:
        if logs.as_json():
            logger.log(level, text.strip())
        else:
            super().progress(text)

    def prepare(self, options: dict[str, Any]) -> list[str]:
        """Make the database ready, and return what to print under the URL."""
        if not install.is_migrated():
            install.require_store()
        self.migrate()
        try:
            attach().store  # noqa: B018
        except SetupError as problem:
            self.progress(f"Warning: {problem}", logging.WARNING)
        if options["first_admin"] and (password := accounts.add_first_admin(COMMAND_LINE)):
            return [f"Sign in as {accounts.FIRST_ADMIN} with the password {password}", "It is shown only this once."]
        return [] if accounts.any_exist() else ["There is no account yet. Run: memoryadmin adduser NAME --role admin"]

    def migrate(self) -> None:
        if not install.is_migrated():
            self.progress(f"Creating or upgrading the schema {environment.SCHEMA}")
            call_command("migrate", verbosity=0)
        # Another server may be migrating still, or one may have died before it made the keys.
        with install.migration_lock():
            keyring.set_up()
            keyring.check()

    def _serve(self, listener: socket.socket, host: str, welcome: list[str], *, count: int, with_worker: bool) -> None:
        port = listener.getsockname()[1]
        reachable = "127.0.0.1" if host in EVERY_ADDRESS else host
        name = f"[{reachable}]" if ":" in reachable else reachable
        hosts = f"{environment.variable(environment.ALLOWED_HOSTS)} {name} {socket.gethostname()}"
        os.environ[environment.ALLOWED_HOSTS] = hosts
        web = processes.Child(
            "web server",
            ["gunicorn", "--config=python:memoryadmin.web.gunicorn", f"--bind=fd://{listener.fileno()}", f"-w{count}"],
            descriptors=(listener.fileno(),),
        )
        worker = processes.Child("worker", ["memoryadmin", "worker", "--supervised"])
        children = [web, worker] if with_worker else [web]
        with processes.started(*children):
            _wait_until_answering(reachable, port, web)
            self.say("\n".join(["", f"memoryadmin is running at http://{name}:{port}/", "", *welcome]))
            self.progress("\nPress Ctrl-C to stop.")
            processes.supervise(children, lambda text: self.progress(text, logging.WARNING))


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    problem: Exception | None = None
    for candidate in range(DEFAULT_PORT, DEFAULT_PORT + PORTS_TRIED) if port is None else [port]:
        try:
            return socket.create_server((host, candidate), family=family, dualstack_ipv6=host == "::")
        except (OSError, OverflowError) as error:
            problem = error
    raise SetupError(f"Cannot listen on {host}: {problem}. Choose another --host or --port.")


def _wait_until_answering(host: str, port: int, web: processes.Child) -> None:
    while web.running:
        connection = http.client.HTTPConnection(host, port, timeout=1)
        try:
            connection.request("GET", "/healthz")
            connection.getresponse().read()
        except (OSError, http.client.HTTPException):
            continue
        finally:
            connection.close()
        return
    raise SetupError("The web server did not start. Its own message is above.")
