"""The child process of the cold-start measurement: one ``top_k``, and then some encoding.

It prints its peak memory after each.
"""

import re
import sys
from pathlib import Path

from abovefold import Recommender
from abovefold.types import Device


def run_first_request(db: str, model: str, device: Device, threads: int, user_id: str) -> None:
    with Recommender(db, model, device=device, threads=threads) as recommender:
        recommender.top_k(user_id)
        _print_peak_memory()
        from abovefold import sample  # deferred, so that it is not part of the cold start

        recommender.encode([article.text for article in sample.stories()])
        _print_peak_memory()


def get_peak_memory_bytes() -> int:
    """Return this process's peak resident memory, or zero if the platform does not report it."""
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # On Linux, getrusage would include the parent's peak.
    status_path = Path("/proc/self/status")
    if not status_path.exists():
        return 0
    match = re.search(r"VmHWM:\s*(\d+)", status_path.read_text())
    return 1024 * int(match[1]) if match else 0


def _print_peak_memory() -> None:
    sys.stdout.write(f"{get_peak_memory_bytes()}\n")
    sys.stdout.flush()


if __name__ == "__main__":
    db, model, device, threads, user_id = sys.argv[1:]
    run_first_request(db, model, "cuda" if device == "cuda" else "cpu", int(threads), user_id)
