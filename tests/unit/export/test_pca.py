import numpy as np
import pytest

from abovefold.utils.pca import compute_principal_axes


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_axes_match_svd_across_batches(dtype):
    rng = np.random.default_rng(0)
    embeddings = (rng.standard_normal((5000, 5)) * [1, 5, 2, 4, 3] + 10).astype(dtype)
    expected_mean = embeddings.mean(axis=0, dtype=np.float64)
    expected_axes = np.linalg.svd(embeddings - expected_mean, full_matrices=False).Vh[:3]

    mean, axes = compute_principal_axes(embeddings, 3)

    assert mean.dtype == axes.dtype == np.float32
    np.testing.assert_allclose(mean, expected_mean, rtol=1e-6)
    np.testing.assert_allclose(np.abs(axes @ expected_axes.T), np.eye(3), atol=1e-5)
    assert axes.argmax(axis=1).tolist() == [1, 3, 4]  # the largest components are positive


@pytest.mark.parametrize(("row_count", "expected_rank"), [(1, 0), (3, 2), (50, 4)])
def test_axes_beyond_the_rank_are_zero(row_count, expected_rank):
    embeddings = np.random.default_rng(0).standard_normal((row_count, 4), np.float32)
    _, axes = compute_principal_axes(embeddings, 6)
    assert axes.shape == (6, 4)
    np.testing.assert_allclose(np.linalg.norm(axes[:expected_rank], axis=1), 1, rtol=1e-6)
    assert not axes[expected_rank:].any()
