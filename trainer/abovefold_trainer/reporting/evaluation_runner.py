"""Implements ``abovefold evaluate``: loads a log, evaluates a model and writes the output files."""

from contextlib import ExitStack
from pathlib import Path

from abovefold.errors import InputError
from abovefold.types import Device
from abovefold.utils.atomic_write import write_file_with_suffix
from abovefold_trainer.data.loading import LogFiles, load_click_log
from abovefold_trainer.evaluation.evaluator import (
    Evaluation,
    ProgressTracker,
    evaluate_model,
    ignore_progress,
)
from abovefold_trainer.evaluation.submission import build_submission_zip, check_submittable


def run_evaluation(
    model_directory: Path,
    log_files: LogFiles,
    *,
    report_path: Path | None,
    submission_path: Path | None,
    default_submission_path: Path,
    device: Device = "auto",
    threads: int | None = None,
    track_progress: ProgressTracker = ignore_progress,
) -> tuple[Evaluation, list[Path]]:
    """Evaluate a model on a log. The output paths are validated before the replay starts.

    Args:
        model_directory: A directory written by ``abovefold init`` or ``abovefold export``.
        log_files: The log to replay.
        report_path: Where to write the HTML report, or ``None`` for no report.
        submission_path: Where to write MIND's submission file, or ``None``.
        default_submission_path: Used if ``submission_path`` is ``None`` and the log has no labels.
        device: As for ``Recommender``.
        threads: As for ``Recommender``.
        track_progress: Called once for each stage.

    Returns:
        The evaluation, and the paths of the files that were written.

    Raises:
        InputError: The log is invalid or does not support an output, or a path is not writable.
        ModelError: The model is missing, corrupt or of a newer format.
        ModuleNotFoundError: A report was requested, and the ``train`` extra is not installed.
    """
    log = load_click_log(log_files)
    if not log.has_labels:
        if report_path:
            raise InputError(f"{log_files.path} has no labels, so there is nothing to report")
        submission_path = submission_path or default_submission_path
    if report_path and submission_path and report_path.resolve() == submission_path.resolve():
        raise InputError("--report and --predictions name the same file")

    with ExitStack() as stack:
        if report_path:
            # Deferred: matplotlib and jinja2 are not in the base install.
            from abovefold_trainer.reporting.evaluation_report import render_evaluation_report

            report_writer = write_file_with_suffix(report_path, ".html", ".htm")
            temporary_report = stack.enter_context(report_writer)
        if submission_path:
            check_submittable(log)
            submission_writer = write_file_with_suffix(submission_path, ".zip")
            temporary_submission = stack.enter_context(submission_writer)

        evaluation = evaluate_model(
            model_directory, log, device=device, threads=threads, track_progress=track_progress
        )
        if report_path and evaluation.results:
            title = f"{model_directory.resolve().name} on {Path(log_files.path).resolve().name}"
            report = render_evaluation_report(evaluation.results, title)
            temporary_report.write_text(report, "utf-8", errors="replace")
        if submission_path:
            temporary_submission.write_bytes(build_submission_zip(evaluation.predictions))
    return evaluation, [path for path in (report_path, submission_path) if path]
