import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from garbf.blas import one_thread
from garbf.decomposition import Request, decompose
from ran import twins


@pytest.mark.parametrize("shape", [(80, 30), (12, 30)])
@pytest.mark.parametrize("energy", [0.5, 0.9999, 1 - 1e-8, 1 - 1e-11])
@pytest.mark.parametrize(("fall", "scale"), [(0.1, 1.0), (8, 1e-200), (8, 1e150)])
def test_every_route_agrees_with_a_plain_svd(shape, energy, fall, scale):
    left, _, right = np.linalg.svd(np.random.default_rng(0).normal(size=shape), full_matrices=False)
    matrix = left * np.logspace(0, -fall, min(shape)) @ right
    columns = decompose(Request(scale * matrix, energy)).columns
    np.testing.assert_array_equal(columns, twins.select(matrix, energy))


def test_activations_are_built_in_any_units():
    random = np.random.default_rng(0)
    points, centres, sharpness = random.random((60, 3)), random.random((3, 20)), random.uniform(1, 5, (3, 20))
    points[7] = 1e100
    expected = decompose(Request(np.exp(-(((points[..., None] - centres) * sharpness) ** 2).sum(1)), 0.99))
    gaussians = np.stack([1e9 * centres + 1e12, sharpness / 1e9], axis=1)
    points[7] = np.inf  # as a covariate that overflowed
    answer = decompose(Request(1e9 * points + 1e12, 0.99, gaussians=gaussians))
    np.testing.assert_array_equal(answer.columns, expected.columns)


def test_independent_columns_are_kept():
    basis = np.random.default_rng(0).normal(size=(50, 3))
    matrix = np.column_stack([basis, basis[:, 0], np.zeros(50), basis[:, 1] - basis[:, 2]])
    columns = decompose(Request(matrix)).columns
    assert len(columns) == np.linalg.matrix_rank(matrix[:, columns]) == 3
    assert len(decompose(Request(matrix, limit=2)).columns) == 2
    assert len(decompose(Request(matrix[:, :0])).columns) == 0


def test_blas_keeps_to_one_thread_until_the_last_of_overlapping_blocks_ends():
    def threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    first, second = one_thread(), one_thread()
    with threadpool_limits(2):
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert threads() == {1}
        assert threads() == {2}
