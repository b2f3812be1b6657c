"""The real settings, pointed at a throwaway state folder with a private PostgreSQL of its own.

TEST_POSTGRESQL chooses that PostgreSQL: a major version, or the folder of its programs.
"""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path

from psycopg.conninfo import make_conninfo

from memoryadmin import private_postgres
from tests.support import servers

for _name in [name for name in os.environ if name.startswith("MEMORYADMIN_")]:
    del os.environ[_name]
# Each test copies a database, which takes half as long in memory.
_has_room = os.access("/dev/shm", os.W_OK) and shutil.disk_usage("/dev/shm").free > 8 * 2**30
TEST_HOME = Path(tempfile.mkdtemp(prefix="memoryadmin-test-", dir="/dev/shm" if _has_room else None))
atexit.register(shutil.rmtree, TEST_HOME, ignore_errors=True)
if servers.CHOSEN:
    servers.create_cluster(TEST_HOME, servers.CHOSEN)
os.environ["MEMORYADMIN_HOME"] = str(TEST_HOME)
os.environ["MEMORYADMIN_DATABASE_URL"] = make_conninfo(private_postgres.connection_url(TEST_HOME), dbname="test")
os.environ["MEMORYADMIN_EMBEDDINGS"] = "memoryadmin.demo.embedder:embed"
# No demo that a test starts may download the default model, or find the developer's copy and embed with it.
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["HF_HUB_CACHE"] = str(Path(sys.prefix) / "test-models")
# Playwright keeps an event loop in the main thread, which Django would take for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"

from memoryadmin.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = [f"django.contrib.auth.hashers.{name}PasswordHasher" for name in ("MD5", "PBKDF2")]
