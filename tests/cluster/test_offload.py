import numpy as np
import pytest

import garbf
from garbf.signals import GENERATORS
from garbf_cluster import pool
from garbf_cluster.spec import ClusterSpec
from processes import ranks

MODEL = garbf.create("ran-qr", every=50, delay=20, rows=120, horizon=6)
VALUES = np.stack([GENERATORS["mackey-glass"](1200, seed=seed) for seed in range(6)], axis=1).ravel()
STREAMS = np.arange(len(VALUES)) % 6


@pytest.fixture(scope="module")
def inline():
    return garbf.Bank(MODEL, 6).advance(STREAMS, VALUES)


@pytest.fixture(scope="module")
def address(request):
    with pool.start(ClusterSpec(mpi_ranks=request.param)) as address:
        yield address


@pytest.mark.parametrize("address", [1, 3], indirect=True)
def test_forecasts_are_those_made_inline_in_this_process_and_on_ray(shared_ray, inline, address):
    import ray

    def forecast():
        client = pool.Client(address)
        return garbf.Bank(MODEL, 6, decomposer=client).advance(STREAMS, VALUES), client.take_usage()

    on_ray = ray.remote(forecast).remote()
    for forecasts, usage in (forecast(), ray.get(on_ray)):
        np.testing.assert_array_equal(forecasts, inline)
        assert all(usage.per_rank)


@pytest.mark.parametrize("address", [3], indirect=True)
def test_a_rank_killed_with_requests_in_flight_changes_no_forecast(inline, address):
    bank, victim = garbf.Bank(MODEL, 6, decomposer=pool.Client(address)), ranks()[2]
    before, during, after = np.split(np.arange(len(VALUES)), [6 * 590, 6 * 610])
    forecasts = [bank.advance(STREAMS[before], VALUES[before])]
    victim.suspend()
    forecasts.append(bank.advance(STREAMS[during], VALUES[during]))
    assert bank.in_flight
    victim.kill()
    forecasts.append(bank.advance(STREAMS[after], VALUES[after]))
    np.testing.assert_array_equal(np.concatenate(forecasts), inline)
