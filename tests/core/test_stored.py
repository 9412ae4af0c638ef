"""Checkpoints of every released format keep opening. Run this file to add the samples that are missing."""

from pathlib import Path

import numpy as np
import pytest

import garbf
from garbf.checkpoint import FORMAT

FOLDER = Path(__file__).with_name("checkpoints")
WAVE = np.sin(0.2 * np.arange(700))
SMALL = {kind: {"kind": kind} for kind in garbf.KINDS} | {
    "garbf": {"kind": "garbf", "centres": 12, "lags": 4},
    "garbf-full": {"kind": "garbf", "centres": 12, "lags": 4, "update": "full"},
    "krls": {"kind": "krls", "centres": 12},
    "ran": {"kind": "ran", "max_units": 12},
    "ran-qr": {"kind": "ran-qr", "max_units": 12},
}


def path_of(name):
    return FOLDER / f"{name}-format-{FORMAT}.npz"


def test_every_kind_has_a_sample():
    assert [name for name in SMALL if not path_of(name).exists()] == []


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.npz")), ids=lambda path: path.stem)
def test_a_stored_model_goes_on_as_if_it_had_never_stopped(path):
    model = garbf.load(path)
    unbroken = model.fresh().run(WAVE)[600:]
    assert model.describe()["samples"] == 600
    np.testing.assert_allclose(model.run(WAVE[600:]), unbroken, atol=1e-3)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, params in SMALL.items():
        if not path_of(name).exists():
            model = garbf.create(params.pop("kind"), **params)
            model.run(WAVE[:600])
            model.save(path_of(name))
