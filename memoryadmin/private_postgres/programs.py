"""Choosing the installation of PostgreSQL that runs a cluster."""

import re
from pathlib import Path

from memoryadmin.errors import SetupError
from memoryadmin.private_postgres import conda, system
from memoryadmin.private_postgres.account import Account
from memoryadmin.private_postgres.cluster import Cluster
from memoryadmin.private_postgres.commands import InstallFailed, Report

CONDA_MAJOR = 18
OLDEST_MAJOR = 14  # Django 5.2 supports nothing older.


def programs_for(cluster: Cluster, account: Account, report: Report) -> Path:
    """Return the folder of the programs. A cluster keeps its installation, whose extensions it may use."""
    major = cluster.major_version
    link = cluster.programs_link
    if major and link.is_symlink() and _is_usable(link.readlink(), major, account):
        return link.readlink()
    folder = _from_conda(major, account, report) or _from_system(major, account, report)
    link.unlink(missing_ok=True)
    link.symlink_to(folder)
    return folder


def _from_conda(major: int | None, account: Account, report: Report) -> Path | None:
    tool = conda.find_tool()
    if tool is None:
        return None
    try:
        folder = conda.install(tool, major or CONDA_MAJOR, report)
    except InstallFailed as failure:
        report(f"Trying the system's PostgreSQL, because conda-forge's could not be installed: {failure}")
        return None
    if not _is_usable(folder, major, account):
        report(f"Trying the system's PostgreSQL, because conda-forge's does not run. Delete {folder.parent} to retry.")
        return None
    return folder


def _from_system(major: int | None, account: Account, report: Report) -> Path:
    def find() -> Path | None:
        return next((folder for folder in system.folders() if _is_usable(folder, major, account)), None)

    if folder := find():
        return folder
    try:
        system.install(major, report)
    except InstallFailed as failure:
        reason = str(failure)
    else:
        if folder := find():
            return folder
        reason = "the package that was installed does not provide it"
    needed = f"{major}, which created this home's data," if major else f"{OLDEST_MAJOR} or newer"
    raise SetupError(
        f"PostgreSQL {needed} was not found, and {reason}\n"
        "Install it or micromamba and try again, or set MEMORYADMIN_DATABASE_URL to an existing database."
    )


def _is_usable(folder: Path, major: int | None, account: Account) -> bool:
    """Ask as the server's account, which may be unable to reach what root can."""
    try:
        answer = account.run([folder / "postgres", "--version"])
    except OSError:
        return False
    version = re.search(r"\(PostgreSQL\) (\d+)", answer.stdout)
    if version is None or not (folder / "initdb").exists():
        return False
    return int(version[1]) == major if major else int(version[1]) >= OLDEST_MAJOR
