"""conda-forge's PostgreSQL with pgvector, installed once per user."""

import os
import shutil
from pathlib import Path

import platformdirs

from memoryadmin.private_postgres.commands import InstallFailed, Report, run_installer
from memoryadmin.private_postgres.locks import locked


def find_tool() -> str | None:
    # In an initialised shell these tools are functions, and only the variables lead to the programs.
    names = ["micromamba", "mamba", "conda", os.environ.get("MAMBA_EXE"), os.environ.get("CONDA_EXE")]
    return next((path for name in names if name and (path := shutil.which(name))), None)


def cache_folder() -> Path:
    # The server's account cannot enter root's own cache, and conda writes absolute paths into the programs.
    return Path("/var/cache/memoryadmin") if os.geteuid() == 0 else platformdirs.user_cache_path("memoryadmin")


def install(tool: str, major: int, report: Report) -> Path:
    """Return the folder of the programs, installing them unless that was done before."""
    cache = cache_folder()
    prefix = cache / f"postgresql-{major}"
    complete = prefix / ".complete"
    if complete.exists():
        return prefix / "bin"
    try:
        cache.mkdir(parents=True, exist_ok=True)
        cache.chmod(0o755)
        with locked(cache / "install.lock") as lock:
            if not complete.exists():
                report(f"Installing PostgreSQL {major} and pgvector from conda-forge into {prefix} (needed once).")
                shutil.rmtree(prefix, ignore_errors=True)
                options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
                packages = [f"postgresql={major}", "pgvector"]
                run_installer([tool, "create", *options, "--prefix", prefix, *packages], pass_fds=[lock])
                complete.touch()
    except OSError as error:
        raise InstallFailed(str(error)) from error
    return prefix / "bin"
