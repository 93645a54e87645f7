import threading
from functools import partial

import pytest

from abovefold.utils.concurrency import resolve_thread_count, run_in_threads


@pytest.mark.parametrize("threads", [1, 3])
def test_results_are_in_task_order(threads):
    tasks = [partial(pow, base, 2) for base in range(50)]
    assert run_in_threads(tasks, threads) == [base**2 for base in range(50)]


def test_tasks_run_concurrently():
    barrier = threading.Barrier(2, timeout=60)
    assert sorted(run_in_threads([barrier.wait, barrier.wait], 2)) == [0, 1]


def test_error_cancels_the_remaining_tasks():
    completed = []
    with pytest.raises(ZeroDivisionError):
        run_in_threads([lambda: 1 / 0, lambda: completed.append(True)], 1)
    assert completed == []


@pytest.mark.parametrize(
    ("cpu_count", "threads", "expected"),
    [(64, None, 8), (64, 16, 16), (2, None, 2), (2, 16, 2), (None, None, 1)],
)
def test_thread_count_is_limited_by_the_cpu_count(monkeypatch, cpu_count, threads, expected):
    monkeypatch.setattr("os.cpu_count", lambda: cpu_count)
    assert resolve_thread_count(threads) == expected
