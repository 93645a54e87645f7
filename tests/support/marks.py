"""pytest marks that several test files share."""

import os

import pytest

requires_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits and permissions")


def use_models(*model_names):
    """Run a test once for each of the names that ``SharedArtifacts.get_model`` accepts."""
    return pytest.mark.parametrize("model_name", model_names, indirect=True, scope="module")
