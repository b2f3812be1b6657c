"""The real `serve` or `demo`, in a process of its own."""

import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.staff import CHECKOUT, environment


@dataclass
class Server:
    process: subprocess.Popen
    log: Path

    @property
    def output(self):
        return self.log.read_text()

    @property
    def url(self):
        return re.search(r"running at (\S+)/", self.output).group(1)


def eventually(condition, seconds=90):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result


@contextmanager
def serving(*arguments, program=(CHECKOUT / "manage.py",), cwd=None, **variables):
    with tempfile.NamedTemporaryFile("w") as log:
        process = subprocess.Popen(
            [sys.executable, *program, *arguments, "--port", "0"],
            env=environment(**variables),
            cwd=cwd,
            stdout=log,
            stderr=log,
            # A test run in the background has SIGINT ignored, which children would inherit.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )
        server = Server(process, Path(log.name))
        try:
            eventually(lambda: "Ctrl-C" in server.output or process.poll() is not None, 240)
            assert process.poll() is None, server.output
            yield server
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(60)
