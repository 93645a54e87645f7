"""A small desktop news reader. docs/embedding.md explains how to run it."""

import argparse
import sys
from pathlib import Path

import platformdirs
from PySide6.QtWidgets import QApplication

from feed_service import FeedService
from window import MainWindow

BUNDLED_MODEL_DIRECTORY = Path(__file__).with_name("model")  # exists in a PyInstaller bundle


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--directory",
        dest="data_directory",
        type=Path,
        default=platformdirs.user_data_path("abovefold-desktop", appauthor=False),
        help="the directory for the feed database and the store",
    )
    parser.add_argument("--model", type=Path, help="by default, the one from `abovefold init`")
    parser.add_argument("--samples", action="store_true", help="subscribe to fictional articles")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    model_directory = arguments.model
    if model_directory is None and BUNDLED_MODEL_DIRECTORY.exists():
        model_directory = BUNDLED_MODEL_DIRECTORY

    application = QApplication()
    service = FeedService(arguments.data_directory, model_directory)
    window = MainWindow(service)
    if arguments.samples:
        window.run_action(service.subscribe_to_samples)
    window.show()
    exit_status = application.exec()
    window.shut_down()
    return exit_status


if __name__ == "__main__":
    sys.exit(main())
