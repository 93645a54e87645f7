"""Running child processes, and waiting for background threads."""

import subprocess
import sys
import threading
import time

from abovefold.storage.file_connection_manager import MONITOR_THREAD_NAME

_TIMEOUT_SECONDS = 60


def run_program(source, *arguments):
    """Run Python ``source`` in a new process, and return its standard output."""
    return subprocess.check_output([sys.executable, "-c", source, *arguments], text=True)


def wait_until(predicate):
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not predicate():
        assert time.monotonic() < deadline, f"still false after {_TIMEOUT_SECONDS} seconds"
        time.sleep(0.02)


def wait_until_idle():
    """Wait until this process has released every store."""
    wait_until(lambda: all(thread.name != MONITOR_THREAD_NAME for thread in threading.enumerate()))
