import numpy as np
import pytest

import garbf
from garbf.decomposition import decompose
from garbf.signals import mackey_glass

STREAMS = 12


class Lazy:
    """Decomposes only when an answer is demanded, and keeps a record."""

    def __init__(self):
        self.batches, self.open, self.most_open = [], 0, 0

    def submit(self, requests):
        self.batches.append(len(requests))
        self.open += len(requests)
        self.most_open = max(self.most_open, self.open)
        return [Ticket(self, request) for request in requests]


class Ticket:
    def __init__(self, owner, request):
        self.owner, self.request = owner, request

    def result(self):
        self.owner.open -= 1
        return decompose(self.request)


def create(**params):
    return garbf.create("ran-qr", **{"horizon": 6, "every": 100, "rows": 150} | params)


@pytest.fixture(scope="module")
def series():
    values = np.array([mackey_glass(1000, seed) for seed in range(STREAMS)])
    values[:, 399:402] = np.nan  # an answer falls due in this gap
    return values


@pytest.mark.parametrize("params", [{}, {"delay": 1}, {"delay": 30, "training": "gradient"}])
def test_order_and_timing_change_no_forecast(series, params):
    streams = np.random.default_rng(0).permutation(np.arange(STREAMS).repeat(series.shape[1]))
    by_stream = np.argsort(streams, kind="stable")
    values = np.empty(series.size)
    values[by_stream] = series.ravel()
    mixed = garbf.Bank(create(**params), STREAMS, decomposer=Lazy()).observe(streams, values)

    forecasts, uppers = (column[by_stream].reshape(series.shape) for column in (mixed.forecast, mixed.upper))
    model = create(**params)
    for at, value in enumerate(series[3]):
        assert model.step(value) == forecasts[3, at]
        assert model.interval()[1] == uppers[3, at]


def test_streams_go_on_while_others_wait_and_post_in_batches(series):
    decomposer = Lazy()
    bank = garbf.Bank(create(lags=4), STREAMS, decomposer=decomposer)
    bank.advance(np.arange(STREAMS).repeat(series.shape[1]), series.ravel())
    assert decomposer.most_open == STREAMS
    assert np.median(decomposer.batches) > 1


@pytest.mark.parametrize("cut", [600, 601, 602, 650])
def test_a_checkpoint_with_a_decomposition_in_flight_resumes(series, tmp_path, cut):
    values = series[0]
    model, unbroken = create(), create()
    model.run(values[:cut])
    unbroken.run(values[:cut])
    assert bool(model.own_bank(0).in_flight) == (cut != 601)  # at 601 the request is about to be made
    model.save(tmp_path / "model")
    loaded = garbf.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.forecast(150), unbroken.forecast(150))
    expected = unbroken.run(values[cut:])
    np.testing.assert_array_equal(loaded.run(values[cut:]), expected)
    np.testing.assert_array_equal(model.run(values[cut:]), expected)


def test_a_reset_stream_drops_its_request(series):
    bank, streams = garbf.Bank(create(), decomposer=Lazy()), np.zeros(1000, int)
    bank.advance(streams[:550], series[0, :550])
    bank.reset([0])
    np.testing.assert_array_equal(bank.advance(streams, series[1]), create().run(series[1]))
