"""The operating system's PostgreSQL: where it lies, and how to install it."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memoryadmin.private_postgres.commands import InstallFailed, Report, run_installer

# Packages keep the server's programs off PATH, so that several versions can coexist.
USUAL_PLACES = (
    "usr/lib/postgresql/*/bin",  # Debian, Ubuntu
    "usr/pgsql-*/bin",  # RHEL, Fedora
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
)


def folders() -> Iterator[Path]:
    """Folders that may hold the programs: PATH's first, then the usual places, newest version first."""
    if postgres := shutil.which("postgres"):
        yield Path(postgres).resolve().parent
    found = [folder for pattern in USUAL_PLACES for folder in Path("/").glob(pattern)]
    yield from sorted(found, key=_version_in_name, reverse=True)


def install(major: int | None, report: Report) -> None:
    """Install the given major version, or the package manager's usual one."""
    if shutil.which("apt-get"):
        _install_with_apt(major, report)
    elif shutil.which("brew"):
        report("Installing PostgreSQL with Homebrew.")
        run_installer(["brew", "install", f"postgresql@{major or 18}"])
        with suppress(InstallFailed):
            run_installer(["brew", "install", "pgvector"])
    else:
        raise InstallFailed("neither apt-get nor Homebrew is there to install it")


def _install_with_apt(major: int | None, report: Report) -> None:
    if os.geteuid() != 0 and not shutil.which("sudo"):
        raise InstallFailed("apt-get needs root, and sudo is not there")
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    apt_get = [*sudo, "/usr/bin/env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-o", "DPkg::Lock::Timeout=120"]
    apt_install = [*apt_get, "install", "--yes", "--no-install-recommends"]
    report("Installing PostgreSQL with apt-get." + (" sudo may ask for your password." if sudo else ""))
    # One unreachable repository fails the update, though the package may come from another.
    with suppress(InstallFailed):
        run_installer([*apt_get, "update"])
    run_installer([*apt_install, f"postgresql-{major}" if major else "postgresql"])
    # Older releases have no pgvector package.
    with suppress(InstallFailed):
        installed = major or max(map(_version_in_name, folders()), default=0)
        run_installer([*apt_install, f"postgresql-{installed}-pgvector"])


def _version_in_name(folder: Path) -> int:
    number = re.search(r"\d+", folder.parent.name)
    return int(number[0]) if number else 0
