"""Setting up a process that does part of a command's work."""

import gc
import multiprocessing
import os
import signal
import threading

import django

NICENESS = 10


def start() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command decides what Ctrl-C means
    threading.Thread(target=_end_with_the_command, daemon=True).start()
    os.nice(NICENESS)
    django.setup()
    gc.freeze()


def _end_with_the_command() -> None:
    if command := multiprocessing.parent_process():
        command.join()
        os._exit(1)
