"""The submission file for MIND's leaderboard."""

import io
import zipfile

import numpy as np

from abovefold.errors import InputError
from abovefold_trainer.data.click_log import ClickLog
from abovefold_trainer.evaluation.replay import Predictions

_ARCHIVE_MEMBER = "prediction.txt"


def check_submittable(log: ClickLog) -> None:
    """Raise ``InputError`` unless ``log`` is a MIND log from which no item was dropped."""
    if not all(impression.line_number for impression in log.impressions):
        raise InputError("--predictions is for MIND's leaderboard: it requires a MIND log")
    if log.unknown_item_count:
        raise InputError(
            "predictions must rank every candidate, but the articles file lacks "
            f"{log.unknown_item_count:,} of them"
        )


def build_submission_zip(predictions: Predictions) -> bytes:
    """Return an archive with a line per impression, in file order: its id and one-based ranks."""
    lines = []
    for impression in sorted(predictions, key=lambda impression: impression.line_number):
        ranks = np.argsort(-predictions[impression].scores, kind="stable").argsort() + 1
        lines.append(f"{impression.id} [{','.join(map(str, ranks))}]\n")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_ARCHIVE_MEMBER, "".join(lines))
    return buffer.getvalue()
