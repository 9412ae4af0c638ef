"""What every model must do. Each check takes a model, tests fresh copies of it, and raises if one fails.

>>> import garbf
>>> for check in garbf.checks.ALL:
...     check(garbf.create("nlms"))
"""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal, assert_array_less

from garbf.arrays import Floats
from garbf.bank import Bank
from garbf.checkpoint import load
from garbf.model import Model

Check = Callable[[Model], None]


def _wave(length: int, noise: float = 0.02) -> Floats:
    wave: Floats = np.sin(0.2 * np.arange(length)) + np.random.default_rng(0).normal(0, noise, length)
    return wave


def _forecasts(model: Model, values: Floats) -> Floats:
    out = model.fresh().run(values)
    assert out.shape == values.shape, "there must be one forecast for each sample"
    assert np.isfinite(out).all(), f"forecast {np.argmin(np.isfinite(out))} is not finite"
    return out


def _final_error(model: Model, values: Floats) -> float:
    """The root-mean-square error over the last 500 samples."""
    errors = values[model.horizon :] - _forecasts(model, values)[: -model.horizon]
    return float(np.sqrt(np.mean(errors[-500:] ** 2)))


def _with_gaps(values: Floats) -> Floats:
    holed = values.copy()
    holed[300], holed[500], holed[700:900] = np.nan, np.inf, np.nan
    return holed


def stays_finite(model: Model) -> None:
    """Gaps are counted and not scored. Neither they, silence nor a spike make a forecast infinite."""
    spiked = _wave(2000)
    spiked[1000] = 1e6
    for values in (
        spiked,
        np.r_[np.zeros(3000), _wave(1000)],
        1e9 * _wave(1000) + 1e12,
        1e-200 * _wave(1000),
        np.arange(1000.0),
    ):
        _forecasts(model, values)
    fresh = model.fresh()
    assert np.isfinite(fresh.run(_with_gaps(_wave(2000)))).all()
    facts = fresh.describe()
    assert (facts["gaps"], facts["scored"]) == (202, 2000 - 202 - model.horizon), facts


def is_repeatable(model: Model) -> None:
    """`step`, `run` in any chunks, and a checkpoint on the way give the same forecasts, bit for bit."""
    values = _with_gaps(_wave(2500))
    whole = _forecasts(model, values)
    stepped = model.fresh()
    assert_array_equal([stepped.step(value) for value in values], whole)
    resumed, parts = model.fresh(), []
    with tempfile.TemporaryDirectory() as folder:
        for chunk in np.split(values, [0, 1, 8, 77, 750, 1301, 1302, 2048]):
            parts.append(resumed.run(chunk))
            resumed.save(Path(folder, "model"))
            resumed = load(Path(folder, "model"))
    assert_array_equal(np.concatenate(parts), whole)
    assert resumed.interval() == stepped.interval()


def keeps_streams_apart(model: Model) -> None:
    """Interleaved streams of a bank give the forecasts that each would alone."""
    random = np.random.default_rng(1)
    streams = random.integers(3, size=3600)
    values = np.empty(len(streams))
    for stream, signal in enumerate((_wave(3600), random.normal(size=3600), _with_gaps(50 + _wave(3600)))):
        values[streams == stream] = signal[: np.count_nonzero(streams == stream)]
    together = Bank(model, 3).advance(streams, values)
    for stream in range(3):
        assert_array_equal(together[streams == stream], _forecasts(model, values[streams == stream]))


def never_looks_ahead(model: Model) -> None:
    values = _wave(1000)
    other = np.r_[values[:501], 1000 * values[501:] + 5]
    assert_array_equal(_forecasts(model, values)[:501], _forecasts(model, other)[:501])


def forecasts_without_learning(model: Model) -> None:
    """`forecast` gives a finite path, and changes nothing that follows."""
    values, asked = _wave(1500), model.fresh()
    asked.run(values[:1000])
    path = asked.forecast(48)
    assert path.shape == (48,) and np.isfinite(path).all(), path
    assert_array_equal(asked.run(values[1000:]), _forecasts(model, values)[1000:])


def stays_the_same_size(model: Model) -> None:
    fresh, noise = model.fresh(), np.random.default_rng(2).standard_normal(100_000)
    fresh.run(noise[:10_000])
    early = fresh.own_bank(0).nbytes
    assert np.isfinite(fresh.run(noise[10_000:])).all()
    assert fresh.own_bank(0).nbytes == early


def stays_finite_with_covariates(model: Model) -> None:
    """Covariates may drift, have gaps, and be in any units."""
    values, drifting = _with_gaps(_wave(2000)), np.random.default_rng(3).normal(size=(2000, 2)).cumsum(axis=0)
    drifting[400:420, 0] = np.nan
    for scale, unit in ((1.0, 1.0), (1e140, 1e-200)):
        assert_array_less(np.abs(model.fresh().run(scale * values, unit * drifting)), 100 * scale)


def holds_a_constant(model: Model) -> None:
    assert_allclose(_forecasts(model, np.full(100, 7.0)), 7.0, rtol=1e-12)


def ignores_units(model: Model) -> None:
    values = _wave(2000)
    usual = _final_error(model, values)
    assert_allclose(_final_error(model, 1e9 * values + 1e12) / 1e9, usual, rtol=0.01)
    assert_allclose(_final_error(model, 1e-9 * values) / 1e-9, usual, rtol=0.01)


def recovers_from_gaps(model: Model) -> None:
    values = _wave(3000)
    assert_array_less(_final_error(model, _with_gaps(values)), 1.2 * _final_error(model, values))


def recovers_from_a_spike(model: Model) -> None:
    """Errors are back to normal 2,000 samples after a spike a million times the signal."""
    values = _wave(4500)
    spiked = values.copy()
    spiked[2000] = 1e6
    assert_array_less(_final_error(model, spiked), 1.2 * _final_error(model, values))


def stays_in_range(model: Model) -> None:
    """No forecast is far beyond the signal's range, at a spike, a jump or the onset after near silence."""
    spiked, faint = _wave(3000), 1e-16 * _wave(1500)
    spiked[1500] = 1e6
    for values in (spiked, np.r_[faint, _wave(1500)], np.r_[faint, 1 + faint]):
        assert_array_less(np.abs(_forecasts(model, values)), 10 * np.abs(values).max())


def learns_after_silence(model: Model) -> None:
    """A sine after 100,000 zeros is forecast with under a quarter of the last value's error."""
    values = np.r_[np.zeros(100_000), _wave(3000, noise=0)]
    naive = np.sqrt(np.mean((values[-500:] - values[-500 - model.horizon : -model.horizon]) ** 2))
    assert_array_less(_final_error(model, values), naive / 4)


MECHANICS: tuple[Check, ...] = (
    stays_finite,
    stays_finite_with_covariates,
    is_repeatable,
    keeps_streams_apart,
    never_looks_ahead,
    forecasts_without_learning,
    stays_the_same_size,
)
"""For every model, with any parameters."""
ROBUSTNESS: tuple[Check, ...] = (
    holds_a_constant,
    ignores_units,
    recovers_from_gaps,
    recovers_from_a_spike,
    stays_in_range,
)
"""For default parameters, unless a standard fixes the model's behaviour."""
ALL: tuple[Check, ...] = (*MECHANICS, *ROBUSTNESS, learns_after_silence)
"""For default parameters of a model that learns."""
