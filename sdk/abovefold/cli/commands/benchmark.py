"""The benchmark command."""

from pathlib import Path

import click

from abovefold.cli import options
from abovefold.cli.terminal import pluralize, print_json
from abovefold.types import Device


@click.command()
@click.argument("model", type=options.PATH)
@click.option("--db", type=options.PATH, help="Use a copy of this store, not a synthetic one.")
@click.option(
    "--articles",
    "article_count",
    type=click.IntRange(100, 5_000_000),
    default=50_000,
    help="The size of the synthetic store.",
)
@options.device_option
@options.threads_option
@options.json_option
def benchmark(
    model: Path,
    db: Path | None,
    article_count: int,
    device: Device,
    threads: int | None,
    as_json: bool,
) -> None:
    """Measure a model's speed on this device.

    Each top_k is timed right after a new click, by a user who has 50 or more.
    """
    from abovefold.benchmark.runner import run_benchmark

    result = run_benchmark(model, db, article_count=article_count, device=device, threads=threads)
    if as_json:
        print_json(result.to_json())
        return
    click.echo(f"store     {pluralize(result.article_count, 'article')}")
    click.echo(f"provider  {result.provider}, {pluralize(result.threads, 'thread')}")
    for name, latency in (("top_k", result.top_k), ("record", result.record)):
        click.echo(
            f"{name:<8}  median {latency.median_ms:.2f} ms, "
            f"p95 {latency.p95_ms:.2f} ms, p99 {latency.p99_ms:.2f} ms"
        )
    click.echo(f"encoder   {result.articles_per_second:.0f} articles a second")
    cold_start = result.cold_start
    click.echo(f"start     {cold_start.elapsed_ms:.0f} ms from a new process to its first top_k")
    if cold_start.peak_mb and cold_start.peak_encoding_mb:
        click.echo(
            f"memory    {cold_start.peak_mb:.0f} MB by then, "
            f"{cold_start.peak_encoding_mb:.0f} MB while encoding"
        )
