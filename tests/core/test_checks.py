import numpy as np
import pytest

import garbf
from garbf import checks

EXEMPT = {
    "last": {checks.learns_after_silence},
    "seasonal": {checks.learns_after_silence},
    "g721": set(checks.ALL) - set(checks.MECHANICS),
}
VARIANTS = [
    ("garbf", {"update": "full", "centres": 21, "lags": 6}),
    ("garbf", {"update": "full", "centres": 16, "lags": [0, 3, 7], "horizon": 5, "width": [1.0, 2.0, 3.0]}),
    ("garbf", {"centres": 15, "lags": 9, "horizon": 3, "level": "zero"}),
    ("garbf", {"centres": 40, "lags": 4, "ridge": 1e-6, "width": 2.0}),
    ("seasonal", {"season": 7, "horizon": 9}),
    ("rls", {"horizon": 4}),
]


@pytest.mark.parametrize(
    ("kind", "check"),
    [(kind, check) for kind in garbf.KINDS for check in checks.ALL if check not in EXEMPT.get(kind, ())],
)
def test_defaults(kind, check):
    check(garbf.create(kind))


@pytest.mark.parametrize("check", checks.MECHANICS)
@pytest.mark.parametrize(("kind", "params"), VARIANTS)
def test_other_parameters(kind, params, check):
    check(garbf.create(kind, **params))


@pytest.mark.parametrize("kind", [kind for kind in ("garbf", "auto") if kind in garbf.KINDS])
@pytest.mark.parametrize("slope", [1.0, 0.1, -3e7])
def test_a_ramp_is_forecast_no_worse_than_by_the_last_value(kind, slope):
    ramp = slope * np.arange(3000)
    errors = ramp[1:] - garbf.create(kind).run(ramp)[:-1]
    assert np.abs(errors).max() <= abs(slope) * (1 + 1e-9)


def test_a_check_fails_for_a_model_that_breaks_it():
    with pytest.raises(AssertionError):
        checks.learns_after_silence(garbf.create("last"))
