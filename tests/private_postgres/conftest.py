import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from memoryadmin.private_postgres import conda, running, system
from memoryadmin.private_postgres.cluster import cluster_in

HOLDER = """
import pathlib, sys
from memoryadmin.private_postgres import running
with running(pathlib.Path(sys.argv[1])):
    print("ready", flush=True)
    sys.stdin.read()
"""


@pytest.fixture(scope="session")
def template_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("template-home")
    with running(home):
        pass
    yield home
    shutil.rmtree(home)


@pytest.fixture
def new_home(tmp_path):
    """A home that does not exist yet."""
    yield tmp_path / "home"
    shutil.rmtree(tmp_path)


@pytest.fixture
def used_home(template_home, new_home):
    """A home with a stopped database. Copying is quicker than initdb, and shows that a home can be copied."""
    return shutil.copytree(template_home, new_home, symlinks=True)


@pytest.fixture
def start_holder():
    """Start another process that keeps a home's database up until its standard input closes."""
    started = []

    def start(home):
        process = subprocess.Popen(
            [sys.executable, "-c", HOLDER, home],
            cwd=Path(__file__).parents[2],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        started.append((process, home))
        return process

    yield start
    for process, _ in started:
        with process:
            pass
    for home in {home for _, home in started if cluster_in(home).socket_folder.exists()}:
        with running(home):  # Adopts and stops a server that a failed test left behind.
            pass


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """Make PATH hold no conda and no package manager. Returns a function that puts a shell script there."""
    folder = tmp_path / "tools"
    folder.mkdir()
    on_path = list(system.folders())
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.delenv("MAMBA_EXE", raising=False)
    monkeypatch.delenv("CONDA_EXE", raising=False)
    monkeypatch.setattr(conda, "cache_folder", lambda: tmp_path / "cache")
    if on_path:
        (folder / "postgres").symlink_to(on_path[0] / "postgres")

    def add(name, script):
        (folder / name).write_text(f"#!/bin/sh\nPATH={os.defpath}\n{script}\n")
        (folder / name).chmod(0o755)
        return folder / name

    return add
