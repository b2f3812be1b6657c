"""Whom the server runs as: the caller, or an unprivileged account, because PostgreSQL refuses root."""

import os
import pwd
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from memoryadmin.errors import SetupError
from memoryadmin.private_postgres.commands import InstallFailed, Report, run_installer
from memoryadmin.private_postgres.locks import locked

SYSTEM_ACCOUNT = "memoryadmin-postgres"
CREATION_LOCK = Path("/var/run/memoryadmin-account.lock")
DESCRIPTORS = Path("/proc/self/fd")

# The caller's environment holds secrets and perhaps PG* settings meant for another server.
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LC_ALL": "C"}


@dataclass(frozen=True)
class Account:
    uid: int
    gid: int

    @property
    def is_caller(self) -> bool:
        return self.uid == os.geteuid()

    def run(
        self, command: Sequence[str | Path], *, pass_fds: Sequence[int] = (), output: IO[bytes] | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Run in a session of its own, where the terminal's Ctrl-C does not arrive."""
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output or subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            cwd="/",
            env=ENVIRONMENT,
            pass_fds=pass_fds,
            start_new_session=True,
            user=None if self.is_caller else self.uid,
            group=None if self.is_caller else self.gid,
            extra_groups=None if self.is_caller else [],
        )

    def take_over(self, folder: Path) -> None:
        """Own the folder's tree, which may be new, or copied from a machine that numbers its accounts otherwise."""
        if self.is_caller or folder.stat().st_uid == self.uid:
            return
        # The top goes last, so that an interrupted run is redone.
        for path in [*folder.rglob("*"), folder]:
            os.chown(path, self.uid, self.gid, follow_symlinks=False)

    @contextmanager
    def way_into(self, folder: Path) -> Iterator[tuple[Path, int]]:
        """Yield a path to the folder that works for a process of this account that inherits the yielded descriptor.

        Linux resolves /proc/self/fd/N without checking the folders above, so root's home can stay closed.
        It also frees the home's path from PostgreSQL's limit of 1,024 bytes.
        """
        if not DESCRIPTORS.is_dir() and not self.is_caller:
            raise SetupError("On this system the private PostgreSQL cannot run under root. Run as an ordinary user.")
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            yield (DESCRIPTORS / str(descriptor) if DESCRIPTORS.is_dir() else folder), descriptor
        finally:
            os.close(descriptor)


def server_account(report: Report) -> Account:
    if os.geteuid() != 0:
        return Account(os.geteuid(), os.getegid())
    # Whoever shares the server's account can read its memory and files, so `nobody` is only the last resort.
    if account := _look_up(SYSTEM_ACCOUNT) or _create_system_account(report):
        return account
    if account := _look_up("nobody"):
        report(f"Could not create the account {SYSTEM_ACCOUNT}, so PostgreSQL runs as nobody.")
        return account
    raise SetupError(
        f"PostgreSQL refuses to run as root. Create an account named {SYSTEM_ACCOUNT}, or run as an ordinary user."
    )


def _look_up(name: str) -> Account | None:
    try:
        entry = pwd.getpwnam(name)
    except KeyError:
        return None
    return Account(entry.pw_uid, entry.pw_gid)


def _create_system_account(report: Report) -> Account | None:
    useradd = shutil.which("useradd", path="/usr/sbin:/sbin:/usr/bin")
    if useradd is None:
        return None
    # Of two useradd at once, the second gives the account another number while the first one's is in use.
    with suppress(InstallFailed, OSError), locked(CREATION_LOCK):
        if _look_up(SYSTEM_ACCOUNT) is None:
            report(f"Creating the system account {SYSTEM_ACCOUNT}, because PostgreSQL refuses to run as root.")
            options = ["--system", "--user-group", "--home-dir", "/nonexistent", "--shell", "/bin/false"]
            run_installer([useradd, *options, SYSTEM_ACCOUNT])
    return _look_up(SYSTEM_ACCOUNT)
