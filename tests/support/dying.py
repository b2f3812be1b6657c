"""Runs a command, and at the Nth commit kills the process or cuts its connections: dying.py HOW N ARGUMENTS…"""

import os
import signal
import sys

from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper

from memoryadmin import cli

how, remaining = sys.argv.pop(1), int(sys.argv.pop(1))
commit = BaseDatabaseWrapper._commit


def dying_commit(self):
    global remaining
    remaining -= 1
    if remaining == 0 and how == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if remaining == 0:
        for connection in connections.all(initialized_only=True):
            connection.connection.close()
    return commit(self)


BaseDatabaseWrapper._commit = dying_commit
cli.main()
