import subprocess

import psycopg
import pytest

from memoryadmin.errors import SetupError
from memoryadmin.private_postgres import conda, program, running, system
from memoryadmin.private_postgres.cluster import cluster_in
from memoryadmin.private_postgres.commands import InstallFailed

with_conda = pytest.mark.skipif(conda.find_tool() is None, reason="no micromamba, mamba or conda")
with_system = pytest.mark.skipif(not any(system.folders()), reason="no system PostgreSQL")


@pytest.fixture
def no_system_postgres(monkeypatch):
    monkeypatch.setattr(system, "folders", lambda: iter(()))


@with_conda
def test_conda_brings_version_18_with_pgvector(used_home):
    with running(used_home) as url, psycopg.connect(url) as connection:
        connection.execute("CREATE EXTENSION vector")
        assert connection.execute("SELECT '[0,0]'::vector <-> '[3,4]'").fetchone() == (5,)
        assert connection.info.server_version // 10000 == 18


@with_system
def test_the_systems_programs_serve_without_conda_and_stay_when_it_appears(tools, new_home):
    with running(new_home) as url:
        pg_dump = program("pg_dump", new_home)
        assert pg_dump.parent in system.folders()
        subprocess.run([pg_dump, url], check=True, capture_output=True)

    tools("micromamba", "exit 1")
    reports = []
    with running(new_home, report=reports.append):
        assert program("pg_dump", new_home) == pg_dump
    assert reports == []


@with_system
def test_a_failed_conda_install_is_reported_and_the_system_takes_over(tools, new_home, capsys):
    tools("mamba", "echo no route to the channel; exit 1")
    assert program("postgres", new_home).parent in system.folders()
    assert "no route to the channel" in capsys.readouterr().err


def test_an_interrupted_conda_install_is_redone_and_a_complete_one_is_kept(tools, new_home):
    prefix = conda.cache_folder() / "postgresql-18"
    tool = tools("micromamba", f"mkdir '{prefix}' && touch '{prefix}/half'; exit 1")
    with pytest.raises(InstallFailed):
        conda.install(str(tool), 18, print)

    tools("micromamba", f"mkdir '{prefix}' && echo \"$@\" > '{prefix}/arguments'")
    assert conda.install(str(tool), 18, print) == prefix / "bin"
    assert not (prefix / "half").exists()
    assert "--override-channels --channel conda-forge" in (prefix / "arguments").read_text()

    tools("micromamba", "exit 1")
    assert conda.install(str(tool), 18, print) == prefix / "bin"


def test_with_nothing_to_install_from_the_error_says_what_to_do(tools, no_system_postgres, new_home):
    with pytest.raises(SetupError, match=r"(?s)14 or newer was not found.*micromamba"), running(new_home):
        pass


@pytest.mark.parametrize(("manager", "arguments"), [("apt-get", "--yes .* postgresql"), ("brew", "postgresql@18")])
def test_a_package_managers_failure_is_quoted(tools, no_system_postgres, new_home, manager, arguments):
    folder = tools(manager, "echo refused: $*; exit 1").parent
    tools("sudo", f"PATH='{folder}' exec \"$@\"")
    with pytest.raises(SetupError, match=f"refused: .*{arguments}"), running(new_home):
        pass


def test_data_is_never_opened_with_another_major_version(used_home, tools):
    (cluster_in(used_home).data / "PG_VERSION").write_text("99\n")
    with pytest.raises(SetupError, match="PostgreSQL 99, which created this home's data"), running(used_home):
        pass


def test_a_missing_program_is_named(used_home):
    with pytest.raises(SetupError, match="no pg_nothing in"):
        program("pg_nothing", used_home)
