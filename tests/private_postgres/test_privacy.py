import os
import pwd
import stat
import subprocess

import psycopg
import pytest

from memoryadmin.errors import SetupError
from memoryadmin.private_postgres import connection_url, program, running
from memoryadmin.private_postgres.account import Account
from memoryadmin.private_postgres.cluster import cluster_in

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


@pytest.fixture
def stranger():
    entry = pwd.getpwnam("daemon")
    return Account(entry.pw_uid, entry.pw_gid)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_new_home_is_private(new_home):
    cluster = cluster_in(new_home)
    assert (mode(new_home), mode(cluster.folder), mode(cluster.password_file)) == (0o700, 0o700, 0o600)


def test_there_is_no_tcp_and_the_password_is_required(used_home):
    with running(used_home) as url:
        with psycopg.connect(url) as connection:
            assert connection.execute("SHOW listen_addresses").fetchone() == ("",)
            assert connection.execute("SELECT DISTINCT auth_method FROM pg_hba_file_rules").fetchall() == [
                ("scram-sha-256",)
            ]
        with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
            psycopg.connect(url, password="wrong")


@as_root
def test_another_user_cannot_connect_even_with_the_password(used_home, stranger):
    with running(used_home) as url:
        command = [program("psql", used_home), url, "--command", "SELECT 1"]
        assert subprocess.run(command, capture_output=True).returncode == 0
        assert "Permission denied" in stranger.run(command).stdout


@as_root
def test_the_server_cannot_read_the_rest_of_the_home(used_home):
    (used_home / "keys").write_text("secret")
    modes = [mode(folder) for folder in (used_home, *used_home.parents)]
    with running(used_home) as url, psycopg.connect(url, autocommit=True) as connection:
        for path in (str(used_home / "keys"), "../../keys", "../password"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                connection.execute("SELECT pg_read_file(%s)", [path])
        assert [mode(folder) for folder in (used_home, *used_home.parents)] == modes


@as_root
def test_another_users_home_is_refused(new_home, stranger):
    stranger.take_over(cluster_in(new_home).folder)
    with pytest.raises(SetupError, match="belongs to another user"):
        connection_url(new_home)


@pytest.mark.parametrize("planted", ["open", "link", pytest.param("foreign", marks=as_root)])
def test_a_planted_socket_folder_is_refused_and_left_alone(new_home, stranger, planted):
    folder = cluster_in(new_home).socket_folder
    if planted == "link":
        folder.symlink_to(new_home)
    else:
        folder.mkdir(mode=0o700)
    if planted == "open":
        folder.chmod(0o755)
    if planted == "foreign":
        stranger.take_over(folder)
    try:
        with pytest.raises(SetupError, match="not a private folder"), running(new_home):
            pass
    finally:
        remove = folder.unlink if planted == "link" else folder.rmdir
        remove()


def test_the_log_holds_no_statement_and_no_value(used_home):
    with running(used_home) as url, psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE TABLE facts (text text PRIMARY KEY)")
        for statement in ("INSERT INTO facts VALUES ('peanuts'), ('peanuts')", "SELECT 'peanuts'::integer"):
            with pytest.raises(psycopg.Error):
                connection.execute(statement)
    log = cluster_in(used_home).log.read_text()
    assert "ready to accept connections" in log
    assert "peanuts" not in log
