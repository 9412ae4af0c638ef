import importlib.util

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import garbf
from core import twins
from garbf.signals import mackey_glass, nlar


def assert_agree(found, expected, signal, tolerance=1e-8):
    defined = np.isfinite(expected)
    assert defined.sum() > 20
    assert np.abs(found - expected)[defined].max() < tolerance * np.nanstd(signal)


@pytest.fixture(scope="module")
def plain(data):
    spec = importlib.util.spec_from_file_location("plain", data.parent / "reference" / "plain.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="module")
def clip(data):
    return soundfile.read(min(data.glob("speech/*.wav")))[0]


@settings(max_examples=80)
@given(
    centres=st.integers(2, 42),
    lags=st.one_of(st.integers(3, 12), st.just([1, 5, 20]), st.just([7, 0, 2])),
    update=st.sampled_from(["partial", "full"]),
    width=st.sampled_from(["trace", 0.7]),
    level=st.sampled_from(["newest", "zero"]),
    horizon=st.sampled_from([1, 1, 2, 7]),
    gaps=st.sampled_from([[], [150], [*range(100, 145), 150, 152, 200]]),
)
def test_equals_a_direct_solve(gaps, **params):
    signal = nlar(260)
    signal[gaps] = np.nan
    # Inside a hole the states are all alike, and the twin has no floor for the width.
    if len(gaps) > 1 and params["centres"] < 10:
        params["centres"] += 10
    assert_agree(garbf.create("garbf", **params).run(signal), twins.garbf(signal, **params), signal)


@pytest.mark.parametrize("update", ["partial", "full"])
def test_a_width_for_each_lag(update):
    signal, params = nlar(200), {"centres": 30, "lags": [0, 1, 4], "width": [0.5, 1.0, 9.0], "update": update}
    assert_agree(garbf.create("garbf", **params).run(signal), twins.garbf(signal, **params), signal)


def test_the_partial_update_does_not_drift():
    signal, params = nlar(1_000_000), {"centres": 24, "lags": 6}
    found = garbf.create("garbf", **params).run(signal)
    assert_agree(found[-200:], twins.garbf(signal[-200:], **params), signal, 1e-11)


@pytest.mark.parametrize("update", ["partial", "full"])
def test_the_least_ridge_on_a_smooth_signal(update):
    signal = mackey_glass(5000)
    errors = signal[1:] - garbf.create("garbf", lags=4, ridge=1e-10, update=update).run(signal)[:-1]
    assert np.abs(errors[-1000:]).mean() < np.abs(np.diff(signal)).mean() / 10


def test_centres_outlast_a_hole_until_the_history_loses_them():
    signal = np.sin(0.2 * np.arange(4000))
    signal[1000:3000] = np.nan
    out = garbf.create("garbf").run(signal)
    assert out[2999] == signal[999]
    assert np.abs(signal[3301:] - out[3300:-1]).max() < 0.01


def test_the_full_update_forgets_all_before_its_memory():
    signal, model = nlar(2000), garbf.create("garbf", centres=20, lags=5, update="full", horizon=2)
    signal[1300:1620] = np.nan
    late = model.fresh().run(signal[1280:])[model.memory - 1 :]
    np.testing.assert_array_equal(late, model.run(signal)[-len(late) :])


@pytest.mark.parametrize("kind", ["garbf", "rls", "nlms"])
def test_a_covariate_halves_the_error(kind):
    driver = np.random.default_rng(0).normal(size=4000)
    signal = 20 + np.r_[0, driver[:-1]] + 0.05 * nlar(4000)
    alone, helped = (
        np.std((signal[1:] - garbf.create(kind, lags=3).run(signal, inputs)[:-1])[-1000:])
        for inputs in (None, 1e6 * driver[:, None])
    )
    assert helped < alone / 2


@pytest.mark.parametrize("level", ["zero", "newest"])
def test_equals_the_reference_on_speech(plain, clip, level):
    signal = clip[:1200]
    for params, expected in [
        ({}, plain.partial(signal, 100, 50, 0.01, level)),
        ({"update": "full"}, plain.full(signal, 100, 50, 0.01, None, level)),
        ({"width": 0.3}, plain.full(signal, 100, 50, 0.01, 0.3, level)),
    ]:
        assert_agree(garbf.create("garbf", level=level, **params).run(signal), expected, signal)


def test_g721_equals_the_reference(plain, clip):
    assert_agree(garbf.create("g721").run(clip[:3000]), plain.g721(clip[:3000]), clip)


@pytest.mark.parametrize("update", ["partial", "full"])
@pytest.mark.parametrize(
    ("name", "lags", "centres", "ridge", "width"),
    [("mg30", 11, 200, 1e-6, 0.6), ("mg30", 7, 50, 0.01, 1), ("santafe", 10, 100, 0.01, 50)],
)
def test_equals_kafbox(data, update, name, lags, centres, ridge, width):
    path = data / "kafbox" / f"swkrls_{name}_L{lags}_M{centres}_c{ridge}_sigma{width}.csv"
    signal, _, expected = np.loadtxt(path, delimiter=",", skiprows=1, unpack=True)
    model = garbf.create(
        "garbf", centres=centres, lags=lags, ridge=ridge, width=width, level="zero", update=update
    )
    found = model.run(signal)
    assert_agree(
        found[-600:], twins.garbf(signal[-600:], centres, lags, ridge, update, width, "zero"), signal
    )
    # kafbox carries an inverse, and at the small ridge is itself 1e-6 from a direct solve.
    assert_agree(found[centres + lags :], expected[centres + lags :], signal, 1e-8 if ridge > 1e-6 else 2e-6)
