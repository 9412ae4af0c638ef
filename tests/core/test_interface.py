import copy
import json
import pickle

import numpy as np
import pytest

import garbf
from garbf.signals import nlar


class Mean:
    def __init__(self, rate=0.5):
        self.rate, self.mean = rate, 0.0

    def step(self, value):
        self.mean += self.rate * (value - self.mean)
        return self.mean


class Sum:
    def step(self, value, inputs):
        return value + inputs[0]


@pytest.mark.parametrize(
    ("kind", "params", "words"),
    [
        ("garfb", {}, "did you mean 'garbf'"),
        ("garbf", {"centers": 5}, "did you mean 'centres'"),
        ("garbf", {"centres": 10**6}, "centres = 1000000.*4096"),
        ("garbf", {"centres": True}, "centres = True"),
        ("garbf", {"ridge": float("nan")}, "ridge = nan"),
        ("garbf", {"lags": [1, 1]}, "lags must differ"),
        ("garbf", {"lags": 3, "width": [1.0, 2.0]}, "each of the 3 lags"),
        ("last", {"horizon": 0}, "horizon = 0"),
        ("no.such:Class", {}, "cannot import"),
        ("pathlib:Path", {}, "no model"),
        (f"{__name__}:Mean", {"speed": 1}, "speed"),
    ],
)
def test_bad_parameters_are_named(kind, params, words):
    with pytest.raises(garbf.InputError, match=words):
        garbf.create(kind, **params)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda model: model.run([[1.0, 2.0]]), "one dimension"),
        (lambda model: model.run(["1.0"]), "real numbers"),
        (lambda model: model.step("a"), "real numbers"),
        (lambda model: model.step(1.0, inputs=[2.0]), "has 0 covariates, fixed by its first call"),
        (lambda model: model.step([1.0, 2.0]), "one value, not 2"),
        (lambda model: model.run([1.0, 2.0], inputs=np.empty((1, 0))), "a row for each sample"),
        (lambda model: model.forecast(-1), "steps"),
        (lambda model: model.interval(90), "between 0 and 1"),
        (lambda model: model.own_bank(0).advance([0, 1], [1.0, 2.0]), "no stream 1"),
        (lambda model: model.own_bank(0).advance([-1], [1.0]), "no stream -1"),
    ],
)
def test_a_bad_call_is_named_and_learns_nothing(call, words):
    model = garbf.create("nlms")
    model.step(1.0)
    with pytest.raises(garbf.InputError, match=words):
        call(model)
    assert model.describe()["samples"] == 1


def test_any_array_of_numbers_will_do():
    whole = (100 * nlar(600)).astype(np.int16)
    frozen = whole.astype(float)
    frozen.flags.writeable = False
    expected = garbf.create("garbf").run(frozen)
    for values in (whole, whole.tolist(), whole.astype(">f4"), np.c_[frozen, frozen][:, 0], whole[:, None]):
        np.testing.assert_array_equal(garbf.create("garbf").run(values), expected)
    assert garbf.create("last").run(np.ma.array([1, 2], mask=[0, 1])).tolist() == [1, 1]


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_goes_its_own_way(clone):
    signal, model = nlar(600), garbf.create("garbf")
    model.run(signal[:300])
    other = clone(model)
    np.testing.assert_array_equal(other.run(signal[300:]), model.run(signal[300:]))


def test_a_plain_class_runs_like_a_kind():
    bank = garbf.Bank(garbf.create(f"{__name__}:Mean", rate=0.5), streams=2)
    np.testing.assert_array_equal(bank.advance([0, 1, 0, 1], [2.0, np.nan, np.nan, 8.0]), [1, np.nan, 1.5, 4])
    assert bank.describe(0)["gaps"] == 1


def test_a_plain_class_sees_no_gap_in_its_covariates():
    assert garbf.create(f"{__name__}:Sum").run([1, 1, 1], [np.nan, 5, np.inf]).tolist() == [1, 6, 6]


def test_a_model_saved_fresh_takes_any_covariates(tmp_path):
    garbf.create("last").save(tmp_path / "model")
    assert garbf.load(tmp_path / "model").step(1.0, inputs=[2.0]) == 1.0


def test_a_bank_resizes_resets_and_moves_streams():
    signal, model = nlar(600), garbf.create("garbf", centres=20, lags=5)
    expected, bank = model.run(signal), garbf.Bank(model, 1)
    bank.advance(np.zeros(300, int), signal[:300])
    bank.resize(3)
    bank.restore([2], bank.export([0]))
    bank.reset([0])
    np.testing.assert_array_equal(bank.advance(np.full(300, 2), signal[300:]), expected[300:])
    np.testing.assert_array_equal(bank.advance(np.zeros(600, int), signal), expected)


@pytest.mark.parametrize("kind", garbf.KINDS)
def test_a_path_does_not_depend_on_those_asked_before(kind):
    bank, signal = garbf.Bank(garbf.create(kind), 2), nlar(1200)
    bank.advance(np.arange(1200) // 700, signal)
    first = bank.forecast_intervals([1], 30)
    for streams, steps in [([0], 30), ([0, 1], 5), ([0], 30)]:
        bank.forecast(streams, steps)
    np.testing.assert_array_equal(bank.forecast_intervals([1], 30), first)


def test_a_checkpoint_cut_anywhere_is_refused(tmp_path):
    garbf.create("rls").save(tmp_path / "model")
    whole = (tmp_path / "model").read_bytes()
    for length in range(0, len(whole), 311):
        (tmp_path / "model").write_bytes(whole[:length])
        with pytest.raises(garbf.InputError, match="cut short"):
            garbf.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("header", "words"),
    [({"format": 2}, "format 2"), ({"format": 1, "kind": "this:Class"}, "import its module")],
)
def test_a_checkpoint_that_is_not_for_this_program_is_refused(tmp_path, header, words):
    np.savez(tmp_path / "model.npz", header=json.dumps(header).encode())
    with pytest.raises(garbf.InputError, match=words):
        garbf.load(tmp_path / "model.npz")
