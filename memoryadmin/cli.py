"""The `memoryadmin` command: start the private PostgreSQL if it is the database, then run a management command."""

import io
import os
import signal
import sys
from contextlib import ExitStack
from importlib import metadata
from pathlib import Path

import django
from django.conf import settings
from django.core import management
from django.db import connections

from memoryadmin import environment, private_postgres
from memoryadmin.errors import MemoryAdminError

COMMANDS = (
    *("demo", "inspect", "migrate", "configure", "adduser", "disable-user", "token", "serve", "worker"),
    *("sync", "scan", "findings", "capture", "index", "embeddings", "export-store", "import-store"),
    *("erase", "export", "sweep", "ledger", "customer-link", "public-key", "verify-receipt", "verify-audit"),
    *("doctor", "keys", "uninstall"),
)
WITHOUT_DATABASE = frozenset({"verify_receipt", "makemessages", "compilemessages"})
INTERRUPTED = 130


def main() -> None:
    # As an exception, so that whatever was started is stopped on the way out.
    for name in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(name, lambda number, frame: sys.exit(128 + number))
    # Whatever the locale: exports and configurations are UTF-8 files.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        _run(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except BrokenPipeError:
        sys.exit(1)
    except Exception as error:
        from memoryadmin.services import failures

        if not (known := failures.explain(error)):
            raise
        print(known, file=sys.stderr)
        sys.exit(known.exit_code)


def _run(arguments: list[str]) -> None:
    if arguments == ["--version"]:
        print(_version())
        return
    os.environ["DJANGO_SETTINGS_MODULE"] = "memoryadmin.settings"
    sys.path.append(str(Path.cwd()))  # for a MEMORYADMIN_EMBEDDINGS module that lies here
    django.setup()
    if arguments in ([], ["help"], ["-h"], ["--help"]):
        print(_usage())
        return
    if arguments[0] == "help":
        arguments = [arguments[1], "--help"]
    name = arguments[0].replace("-", "_")
    if name not in management.get_commands():
        raise MemoryAdminError(f"There is no command {arguments[0]!r}.\n\n{_usage()}")
    with ExitStack() as stack:
        if settings.PRIVATE_DATABASE and name not in WITHOUT_DATABASE and not {"-h", "--help"} & set(arguments):
            stack.enter_context(private_postgres.running(environment.home()))
        stack.callback(connections.close_all)
        management.execute_from_command_line(["memoryadmin", name, *arguments[1:]])


def _usage() -> str:
    helps = (management.load_command_class("memoryadmin", name.replace("-", "_")).help for name in COMMANDS)
    lines = (f"  {name:<16}{text}" for name, text in zip(COMMANDS, helps, strict=True))
    return "\n".join(["usage: memoryadmin COMMAND [--help]", "", *lines])


def _version() -> str:
    try:
        return metadata.version("memoryadmin")
    except metadata.PackageNotFoundError:
        return "unreleased checkout"
