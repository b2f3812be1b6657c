"""Erases people, and at the Nth commit kills the process or cuts its connections: dying.py HOW

Each line of input is `N PERSON`, and is answered with `died`, or `survived` if there was no Nth commit.
Each erasure runs in a fork, which saves importing everything again.
"""

import os
import signal
import sys
from importlib import import_module

import django
from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper

from memoryadmin import cli

how = sys.argv[1]
commit = BaseDatabaseWrapper._commit
remaining = 0


def dying_commit(self):
    global remaining
    remaining -= 1
    if remaining == 0 and how == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if remaining == 0:
        for connection in connections.all(initialized_only=True):
            connection.connection.close()
    return commit(self)


def erase(person):
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.argv[1:] = ["erase", person, "--yes"]
    try:
        cli.main()
    finally:
        os._exit(int(remaining <= 0))


BaseDatabaseWrapper._commit = dying_commit
os.environ["DJANGO_SETTINGS_MODULE"] = "memoryadmin.settings"
django.setup()
import_module("memoryadmin.management.commands.erase")
for line in sys.stdin:
    number, person = line.split()
    remaining = int(number)
    if not (child := os.fork()):
        erase(person)
    print("died" if os.waitpid(child, 0)[1] else "survived", flush=True)
