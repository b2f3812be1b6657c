"""Running the web server and the worker as children that restart when they fail and stop when we do."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

GRACE_SECONDS = 8
RESTART_PAUSE_SECONDS = 3


@dataclass
class Child:
    name: str
    # What follows `python -m`.
    arguments: list[str]
    descriptors: tuple[int, ...] = ()
    process: "subprocess.Popen[bytes] | None" = None

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def start(self) -> None:
        # A checkout is not installed, so the child is told where the package is.
        path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(Path(__file__).parent.parent)]))
        self.process = subprocess.Popen(
            [sys.executable, "-m", *self.arguments],
            env=os.environ | {"PYTHONPATH": path},
            stdin=subprocess.PIPE,
            pass_fds=self.descriptors,
            # Ctrl-C must reach only us, so that things stop in order.
            start_new_session=True,
        )

    def kill(self) -> None:
        """With whatever it started."""
        if self.process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.communicate()
            self.process = None


@contextmanager
def started(*children: Child) -> Iterator[None]:
    try:
        for child in children:
            child.start()
        yield
    finally:
        _stop(children)


def supervise(children: Sequence[Child], report: Callable[[str], None]) -> None:
    """Until interrupted."""
    while True:
        time.sleep(0.5)
        for child in (child for child in children if not child.running):
            report(f"The {child.name} stopped. Starting it again.")
            child.kill()
            time.sleep(RESTART_PAUSE_SECONDS)
            child.start()


def stop_with_supervisor() -> None:
    """For a child: its standard input closes when the supervisor dies, even by SIGKILL."""
    lifeline = os.dup(0)

    def watch() -> None:
        os.read(lifeline, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def _stop(children: Sequence[Child]) -> None:
    try:
        for child in children:
            if child.process:
                child.process.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        while any(child.running for child in children) and time.monotonic() < deadline:
            time.sleep(0.05)
    finally:
        for child in children:
            child.kill()
