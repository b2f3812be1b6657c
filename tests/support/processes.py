"""The real commands, in processes of their own."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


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


def environment(**variables):
    """This process's, with MEMORYADMIN_ variables set, or unset by None."""
    merged = os.environ | {f"MEMORYADMIN_{name.upper()}": value for name, value in variables.items()}
    return {name: str(value) for name, value in merged.items() if value is not None and not name.startswith("DJANGO")}


def command(*arguments, stdin="", seconds=120, **variables):
    line = [sys.executable, CHECKOUT / "manage.py", *map(str, arguments)]
    return subprocess.run(
        line, input=stdin, text=True, capture_output=True, env=environment(**variables), timeout=seconds
    )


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
