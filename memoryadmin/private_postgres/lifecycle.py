"""The first process in starts the server, and the last one out stops it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg
from psycopg import sql

from memoryadmin.errors import SetupError
from memoryadmin.private_postgres import initdb, server
from memoryadmin.private_postgres.account import Account, server_account
from memoryadmin.private_postgres.cluster import DATABASE, Cluster, cluster_in
from memoryadmin.private_postgres.commands import Report, report_to_stderr
from memoryadmin.private_postgres.locks import is_locked, locked
from memoryadmin.private_postgres.programs import programs_for


def connection_url(home: Path) -> str:
    """The database's libpq URL, password included. Starts and installs nothing."""
    return cluster_in(home).url()


@contextmanager
def running(home: Path, *, report: Report = report_to_stderr) -> Iterator[str]:
    """Keep the home's database up, setting it up first if need be, and yield its URL."""
    cluster = cluster_in(home)
    account = server_account(report)
    entered_by = os.getpid()
    try:
        with locked(cluster.users_lock, shared=True):
            with _in_control(cluster):
                _ensure_started(cluster, account, report)
                _ensure_database(cluster)
            yield cluster.url()
    finally:
        # A forked child, such as a web worker, leaves through here too.
        if os.getpid() == entered_by and cluster.folder.exists():
            with _in_control(cluster):
                if not is_locked(cluster.users_lock):
                    server.stop(cluster, account)


def program(name: str, home: Path) -> Path:
    """The path of a program, such as pg_dump, in the installation that runs the home's database."""
    cluster = cluster_in(home)
    with _in_control(cluster):
        path = programs_for(cluster, server_account(report_to_stderr), report_to_stderr) / name
    if not path.is_file():
        raise SetupError(f"There is no {name} in {path.parent}. Install that PostgreSQL's client programs.")
    return path


@contextmanager
def _in_control(cluster: Cluster) -> Iterator[None]:
    try:
        with locked(cluster.control_lock):
            yield
    except OSError as error:
        raise SetupError(
            f"Cannot manage the private PostgreSQL in {cluster.folder}: {error}. "
            "Check the free space and the permissions there."
        ) from error


def _ensure_started(cluster: Cluster, account: Account, report: Report) -> None:
    server.claim_socket_folder(cluster, account)
    if server.answers(cluster):
        return
    # What is left of a crashed server, or a live one that has lost its socket.
    server.stop(cluster, account)
    programs = programs_for(cluster, account, report)
    if cluster.major_version is None:
        report(f"Creating a private database in {cluster.folder} with the PostgreSQL in {programs}.")
        initdb.create(cluster, programs, account)
    server.start(cluster, programs, account)


def _ensure_database(cluster: Cluster) -> None:
    try:
        with psycopg.connect(cluster.url("postgres"), autocommit=True) as connection:
            if not connection.execute("SELECT 1 FROM pg_database WHERE datname = %s", [DATABASE]).fetchone():
                connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(DATABASE)))
    except psycopg.Error as error:
        advice = (
            f"Restore {cluster.password_file}, or delete {cluster.folder} to start over with an empty database."
            if "password authentication failed" in str(error)
            else f"See {cluster.log}."
        )
        raise SetupError(f"The private PostgreSQL runs but cannot be used: {error}\n{advice}") from error
