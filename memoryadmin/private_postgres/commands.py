"""Running an installer, and telling the user how things go."""

import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

Report = Callable[[str], None]


class InstallFailed(Exception):
    """One way of installing something did not work. Another still may."""


def report_to_stderr(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def tail(output: str, lines: int = 12) -> str:
    return "\n".join(f"  {line}" for line in output.strip().splitlines()[-lines:])


def run_installer(command: Sequence[str | Path], *, pass_fds: Sequence[int] = ()) -> None:
    name = Path(command[0]).name
    try:
        result = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            pass_fds=pass_fds,
            umask=0o022,  # What root installs is run by the server's account.
        )
    except OSError as error:
        raise InstallFailed(f"{name} could not be run: {error.strerror}") from error
    if result.returncode:
        raise InstallFailed(f"{name} ended with status {result.returncode}:\n{tail(result.stdout)}")
