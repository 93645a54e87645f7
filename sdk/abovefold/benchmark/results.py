"""Benchmark results, and their ``--json`` keys."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Latency:
    median_ms: float
    p95_ms: float
    p99_ms: float

    @classmethod
    def from_seconds(cls, samples: list[float]) -> Self:
        median, p95, p99 = (1000 * np.percentile(samples, (50, 95, 99))).tolist()
        return cls(median, p95, p99)

    def to_json(self) -> dict[str, float]:
        return {"median_ms": self.median_ms, "p95_ms": self.p95_ms, "p99_ms": self.p99_ms}


@dataclass(frozen=True)
class ColdStart:
    """A new process's time and memory. Memory is ``None`` if the platform does not report it.

    Attributes:
        elapsed_ms: From the start of the process to its first ``top_k`` result.
        peak_mb: Its peak memory by then.
        peak_encoding_mb: Its peak memory after it has also encoded the sample.
    """

    elapsed_ms: float
    peak_mb: float | None
    peak_encoding_mb: float | None


@dataclass(frozen=True)
class BenchmarkResult:
    article_count: int
    provider: str
    threads: int
    top_k: Latency
    record: Latency
    articles_per_second: float
    cold_start: ColdStart

    def to_json(self) -> dict[str, object]:
        return {
            "articles": self.article_count,
            "provider": self.provider,
            "threads": self.threads,
            "top_k": self.top_k.to_json(),
            "record": self.record.to_json(),
            "articles_per_second": self.articles_per_second,
            "cold_start_ms": self.cold_start.elapsed_ms,
            "peak_mb": self.cold_start.peak_mb,
            "peak_encoding_mb": self.cold_start.peak_encoding_mb,
        }
