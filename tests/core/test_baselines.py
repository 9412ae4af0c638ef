import numpy as np
import pytest

import garbf
from core import twins
from garbf.signals import nlar


@pytest.mark.parametrize("horizon", [1, 3, 5, 6, 12])
def test_seasonal_is_exact_on_a_season(horizon):
    signal = np.tile([3.0, 1, 4, 1, 5], 10)
    out = garbf.create("seasonal", season=5, horizon=horizon).run(signal)
    np.testing.assert_array_equal(out[5:-horizon], signal[5 + horizon :])


def test_the_last_good_value_stands_in_for_a_gap():
    out = garbf.create("last").run([np.nan, 1.0, np.inf, None, 2.0])
    np.testing.assert_array_equal(out, [np.nan, 1, 1, 1, 2])


@pytest.mark.parametrize("lags", [1, 5, 16])
def test_rls_equals_weighted_least_squares(lags):
    signal = 100 + nlar(1500)
    found = garbf.create("rls", lags=lags, forgetting=0.995).run(signal)[-1]
    assert found == pytest.approx(twins.autoregression(signal, lags, 0.995), abs=1e-4)
