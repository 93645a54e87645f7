"""A thread pool that, unlike ThreadPoolExecutor, accepts work after the main thread has ended."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import Any

from abovefold.utils.validation import validate_integer

_MAX_DEFAULT_THREADS = 8  # an embedded library should not occupy a whole workstation


def resolve_thread_count(threads: int | None) -> int:
    """Return the caller's ``threads``, or the default, limited to the CPU count."""
    cpu_count = os.cpu_count() or 1
    if threads is None:
        return min(cpu_count, _MAX_DEFAULT_THREADS)
    return min(cpu_count, validate_integer(threads, "threads", min_value=1))


def run_in_threads(tasks: Sequence[Callable[[], Any]], threads: int) -> list[Any]:
    """Return each task's result. The caller is one of the ``threads``; an error stops them all."""
    results: list[Any] = [None] * len(tasks)
    errors: list[BaseException] = []
    pending = iter(list(enumerate(tasks)))

    def run_pending_tasks() -> None:
        try:
            for index, task in pending:
                if errors:
                    return
                results[index] = task()
        except BaseException as error:
            errors.append(error)

    worker_count = min(threads, len(tasks)) - 1
    workers = [threading.Thread(target=run_pending_tasks) for _ in range(worker_count)]
    for worker in workers:
        worker.start()
    run_pending_tasks()
    for worker in workers:
        worker.join()
    if errors:
        raise errors[0]
    return results
