"""Starting and stopping the server. Callers hold the cluster's control lock."""

import os
import shutil
import stat
import time
from contextlib import suppress
from pathlib import Path

from psycopg import pq

from memoryadmin.errors import SetupError
from memoryadmin.private_postgres.account import Account
from memoryadmin.private_postgres.cluster import PORT, Cluster
from memoryadmin.private_postgres.commands import tail
from memoryadmin.private_postgres.locks import is_locked, locked

START_SECONDS = 300  # Recovery after a crash may have a lot to replay.
STOP_SECONDS = 60
POLL_SECONDS = 0.02

SETTINGS = {
    "listen_addresses": "",
    "port": PORT,
    "unix_socket_permissions": "0700",
    "max_connections": 100,
    "timezone": "UTC",
    "jit": "off",  # It needs LLVM, which not every installation has.
    # Statements and details hold personal data. So do errors themselves, which quote the value they reject:
    # the level "log" leaves them out and keeps what the server says about itself.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_min_messages": "log",
    "log_checkpoints": "off",
}


def is_alive(cluster: Cluster) -> bool:
    return is_locked(cluster.server_lock)


def answers(cluster: Cluster) -> bool:
    url = f"{cluster.url('postgres')}&connect_timeout=30"
    return is_alive(cluster) and pq.PGconn.ping(url.encode()) == pq.Ping.OK


def claim_socket_folder(cluster: Cluster, account: Account) -> None:
    """Make the folder, or check it: anyone can create that name in /tmp and pose as the server."""
    folder = cluster.socket_folder
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    if not _is_private(folder, account):
        raise SetupError(
            f"{folder} is meant for the database's socket, but it is not a private folder of ours. "
            "Remove it and try again."
        )
    account.take_over(folder)


def start(cluster: Cluster, programs: Path, account: Account) -> None:
    claim_socket_folder(cluster, account)
    account.take_over(cluster.data)
    settings = {**SETTINGS, "unix_socket_directories": cluster.socket_folder}
    options = [f"--{name}={value}" for name, value in settings.items()]
    with locked(cluster.server_lock) as lock, account.way_into(cluster.data) as (data, descriptor):
        # Holding the lock proves these stale. PostgreSQL would believe them if their pid had been reused.
        (cluster.data / "postmaster.pid").unlink(missing_ok=True)
        (cluster.socket_folder / f".s.PGSQL.{PORT}.lock").unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            cluster.log.replace(cluster.log.with_suffix(".previous.log"))
        with cluster.log.open("ab") as log:
            # The shell detaches it: the server may outlive this process, and is nobody's child to wait for.
            detached = ["/bin/sh", "-c", '"$@" &', "sh"]
            account.run(
                [*detached, programs / "postgres", "-D", data, *options], pass_fds=[lock, descriptor], output=log
            )
    deadline = time.monotonic() + START_SECONDS
    while not answers(cluster):
        if not is_alive(cluster) or time.monotonic() > deadline:
            raise SetupError(
                f"The private PostgreSQL did not start. {cluster.log} ends with:\n"
                f"{tail(cluster.log.read_text(errors='replace'))}\n"
                f"Fix that and try again, or delete {cluster.folder} to start over with an empty database."
            )
        time.sleep(POLL_SECONDS)


def stop(cluster: Cluster, account: Account) -> None:
    """Ask for a fast shutdown, then for an immediate one. Neither loses a committed transaction."""
    if not (_ends_after("INT", cluster, account) or _ends_after("QUIT", cluster, account)):
        raise SetupError(
            f"The private PostgreSQL in {cluster.folder} does not stop. End its postgres processes and try again."
        )
    with suppress(FileNotFoundError):
        if _is_private(cluster.socket_folder, account):
            shutil.rmtree(cluster.socket_folder)


def _is_private(folder: Path, account: Account) -> bool:
    found = folder.lstat()
    return stat.S_ISDIR(found.st_mode) and found.st_uid in (os.geteuid(), account.uid) and not found.st_mode & 0o077


def _ends_after(signal: str, cluster: Cluster, account: Account) -> bool:
    deadline = time.monotonic() + STOP_SECONDS
    sent = False
    while is_alive(cluster):
        if time.monotonic() > deadline:
            return False
        # A server that is only just starting has no pid file yet.
        if not sent and (pid := _postmaster_pid(cluster)):
            # The account wrote that file, so the signal goes with the account's rights and not with root's.
            account.run(["/bin/sh", "-c", f"kill -s {signal} {pid}"])
            sent = True
        time.sleep(POLL_SECONDS)
    return True


def _postmaster_pid(cluster: Cluster) -> int | None:
    try:
        first_line = (cluster.data / "postmaster.pid").read_bytes().partition(b"\n")[0]
    except FileNotFoundError:
        return None
    return int(first_line) if first_line.isdigit() else None
