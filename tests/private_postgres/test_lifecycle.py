import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from memoryadmin.errors import SetupError
from memoryadmin.private_postgres import account, connection_url, running, server
from memoryadmin.private_postgres.cluster import cluster_in


def query(url, statement):
    with psycopg.connect(url) as connection:
        return connection.execute(statement).fetchone()[0]


def remember(url):
    with psycopg.connect(url) as connection:
        connection.execute("CREATE TABLE notes AS SELECT 'Привет' AS text")


def remembers(url):
    return query(url, "SELECT text FROM notes") == "Привет"


def postmaster_pid(home):
    return int((cluster_in(home).data / "postmaster.pid").read_text().split()[0])


def is_stopped(home):
    cluster = cluster_in(home)
    return not server.is_alive(cluster) and not cluster.socket_folder.exists()


def test_url_is_the_same_for_everyone_and_starts_nothing(new_home, monkeypatch):
    with ThreadPoolExecutor(8) as pool:
        urls = set(pool.map(connection_url, [new_home] * 8))
    monkeypatch.chdir(new_home.parent)

    assert urls == {connection_url(new_home.relative_to(new_home.parent))}
    assert not cluster_in(new_home).data.exists()
    assert is_stopped(new_home)


def test_data_survives_a_restart_at_a_long_and_odd_path(new_home):
    home = new_home.joinpath(*['Мои "данные" it\'s $HOME 100% ' * 3] * 4)
    with running(home) as url:
        assert url == connection_url(home)
        remember(url)
        assert query(url, "SELECT lower(text) FROM notes") == "привет"
    assert is_stopped(home)

    with running(home) as url:
        assert remembers(url)


def test_data_moves_with_the_home_and_goes_with_it(used_home):
    with running(used_home) as url:
        remember(url)
    moved = used_home.rename(used_home.with_name("moved"))

    with running(moved) as moved_url, running(used_home) as fresh_url:
        assert remembers(moved_url)
        assert query(fresh_url, "SELECT to_regclass('notes')") is None


def test_processes_that_start_together_share_one_server_and_the_last_one_stops_it(new_home, start_holder):
    first, second = start_holder(new_home), start_holder(new_home)
    assert first.stdout.readline() == second.stdout.readline() == "ready\n"
    pid = postmaster_pid(new_home)

    first.communicate()
    assert query(connection_url(new_home), "SELECT true")
    assert postmaster_pid(new_home) == pid

    second.communicate()
    assert is_stopped(new_home)


@pytest.mark.parametrize("exception", [KeyboardInterrupt, SystemExit, OSError])
def test_an_exception_passes_through_and_stops_the_server(used_home, exception):
    with pytest.raises(exception), running(used_home):
        raise exception
    assert is_stopped(used_home)


def test_ctrl_c_does_not_reach_the_server(used_home, start_holder):
    holder = start_holder(used_home)
    assert holder.stdout.readline() == "ready\n"
    with running(used_home) as url, psycopg.connect(url) as connection:
        os.killpg(holder.pid, signal.SIGINT)
        holder.communicate()
        assert connection.execute("SELECT true").fetchone()


def test_the_server_of_a_killed_process_is_adopted(used_home, start_holder):
    holder = start_holder(used_home)
    assert holder.stdout.readline() == "ready\n"
    pid = postmaster_pid(used_home)
    holder.kill()
    holder.wait()

    with running(used_home):
        assert postmaster_pid(used_home) == pid
    assert is_stopped(used_home)


@pytest.mark.parametrize("reboot", [False, True])
def test_recovers_after_everything_was_killed(used_home, start_holder, reboot):
    cluster = cluster_in(used_home)
    holder = start_holder(used_home)
    assert holder.stdout.readline() == "ready\n"
    remember(connection_url(used_home))
    holder.kill()
    holder.wait()
    os.kill(postmaster_pid(used_home), signal.SIGKILL)
    if reboot:
        while server.is_alive(cluster):
            time.sleep(0.02)
        shutil.rmtree(cluster.socket_folder)

    with running(used_home) as url:
        assert remembers(url)


def test_a_copy_of_a_running_home_leaves_the_original_server_alone(used_home, template_home):
    with running(template_home) as url, psycopg.connect(url) as connection:
        shutil.copy(cluster_in(template_home).data / "postmaster.pid", cluster_in(used_home).data)
        with running(used_home):
            assert postmaster_pid(used_home) != postmaster_pid(template_home)
        assert connection.execute("SELECT true").fetchone()


def test_a_server_that_lost_its_socket_is_restarted(used_home):
    with running(used_home) as url:
        remember(url)
        shutil.rmtree(cluster_in(used_home).socket_folder)
        with running(used_home):
            assert remembers(url)


def test_an_interrupted_initdb_is_redone(new_home):
    leftovers = cluster_in(new_home).folder / "draft" / "data"
    leftovers.mkdir(parents=True)
    (leftovers / "PG_VERSION").write_text("18\n")

    with running(new_home) as url:
        assert query(url, "SELECT current_database()") == "memoryadmin"
    assert not leftovers.parent.exists()


def test_without_proc_only_an_ordinary_user_can_run_it(used_home, monkeypatch):
    monkeypatch.setattr(account, "DESCRIPTORS", used_home / "no-proc")
    if os.geteuid() == 0:
        with pytest.raises(SetupError, match="ordinary user"), running(used_home):
            pass
    else:
        with running(used_home) as url:
            assert query(url, "SHOW data_directory") == str(cluster_in(used_home).data)


def test_a_failed_start_quotes_the_log(used_home):
    (cluster_in(used_home).data / "postgresql.auto.conf").write_text("shared_buffers = plenty\n")
    with pytest.raises(SetupError, match=r"(?s)did not start.*shared_buffers.*try again"), running(used_home):
        pass
    assert is_stopped(used_home)


def test_a_lost_password_is_explained(used_home):
    cluster_in(used_home).password_file.unlink()
    with pytest.raises(SetupError, match=r"Restore .*password"), running(used_home):
        pass
    assert is_stopped(used_home)


def test_a_home_that_is_a_file_is_explained(new_home):
    new_home.touch()
    with pytest.raises(SetupError, match="MEMORYADMIN_HOME"):
        connection_url(new_home)
