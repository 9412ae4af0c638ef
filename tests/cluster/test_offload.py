import numpy as np
import pytest

import garbf
from garbf.signals import GENERATORS
from garbf_cluster import pool
from garbf_cluster.spec import ClusterSpec

PARAMS = {"every": 50, "delay": 20, "rows": 120, "horizon": 6}
SERIES = np.stack([GENERATORS["mackey-glass"](1200, seed=seed) for seed in range(6)])


def forecasts(address):
    decomposer = address and pool.Client(address)
    bank = garbf.Bank(garbf.create("ran-qr", **PARAMS), len(SERIES), decomposer=decomposer)
    return bank.advance(np.tile(np.arange(len(SERIES)), SERIES.shape[1]), SERIES.T.ravel())


@pytest.mark.parametrize("ranks", [1, 3])
def test_forecasts_are_those_made_inline_in_this_process_and_on_ray(shared_ray, ranks):
    import ray

    with pool.start(ClusterSpec(mpi_ranks=ranks)) as address:
        on_ray = ray.remote(forecasts).remote(address)
        np.testing.assert_array_equal(forecasts(address), forecasts(None))
        np.testing.assert_array_equal(ray.get(on_ray), forecasts(None))
