"""The smallest real embedding model, which knows English only."""

import os
import subprocess
import sys
from functools import cache

import pytest

SMALL = "Xenova/all-MiniLM-L6-v2"


def small_model():
    """Its name, once it is in the tests' cache."""
    if problem := _download():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(problem)
    return SMALL


@cache
def _download():
    """In a process of its own, because this one is kept offline."""
    script = f"from memoryadmin.local_model import LocalEmbeddings; LocalEmbeddings({SMALL!r}).dimensions"
    online = os.environ | {"HF_HUB_OFFLINE": "0"}
    done = subprocess.run([sys.executable, "-c", script], env=online, capture_output=True, text=True, timeout=600)
    return done.stderr[-1000:] or "the download was killed" if done.returncode else ""
