"""Timing helpers."""

from statistics import median
from time import perf_counter


def measure_seconds(function):
    start = perf_counter()
    function()
    return perf_counter() - start


def measure_median_seconds(function, repeat_count, setup=lambda: None):
    """Return the median time of `function`, after one warm-up call. `setup` is not timed."""
    samples = []
    for _ in range(1 + repeat_count):
        setup()
        samples.append(measure_seconds(function))
    return median(samples[1:])
