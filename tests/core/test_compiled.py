import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.linalg import solve

import garbf
from garbf import cholesky
from garbf.compiled import Kernel
from garbf.compiled.vectors import LANES, exp, load, store

FIRST_RUN = (
    "import logging, garbf; logging.basicConfig(level='INFO'); print(garbf.create('last').run([1.0, 2.0])[1])"
)


@Kernel
def exponentials(values):
    for at in range(0, len(values), LANES):
        store(values, at, exp(load(values, at)))


@Kernel
def bilinear(system, size, ridge):
    return cholesky.bilinear(system, size, ridge)


def test_exp_is_accurate_and_fades_to_zero():
    powers = np.r_[np.linspace(-40, 0, 4000), -800, -1e9, -1e300, -np.inf]
    found = powers.copy()
    exponentials(found)
    np.testing.assert_allclose(found, np.exp(powers), rtol=1e-14)


@pytest.mark.parametrize("size", [*range(1, 26), 100, 333])
def test_cholesky_equals_lapack(size):
    random = np.random.default_rng(size)
    roots, (k, y) = random.normal(size=(size, size // 2 + 1)), random.normal(size=(2, size))
    gram, system = roots @ roots.T, cholesky.blank_system(size)
    system[:] = np.nan  # nothing outside the triangle may count
    rows, columns = np.triu_indices(size, m=size + 2)
    system[cholesky.entry.py_func(rows, columns)] = np.c_[gram, k, y][rows, columns]
    assert bilinear(system, size, 0.1) == pytest.approx(k @ solve(gram + 0.1 * np.eye(size), y), rel=1e-9)


def start(cache):
    environment = os.environ | {"GARBF_CACHE": str(cache)}
    return subprocess.Popen(
        [sys.executable, "-c", FIRST_RUN],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def test_racing_processes_compile_once_and_a_torn_file_is_replaced(tmp_path):
    outputs = [process.communicate()[0] for process in [start(tmp_path), start(tmp_path)]]
    assert all(output.endswith("2.0\n") for output in outputs)
    assert sum("Compiling" in output for output in outputs) == 1
    (kernel,) = (path for path in tmp_path.iterdir() if not path.suffix)
    kernel.write_bytes(kernel.read_bytes()[:1000])
    assert start(tmp_path).communicate()[0].endswith("2.0\n")
    assert kernel.stat().st_size > 1000


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert start(tmp_path / "file" / "cache").communicate()[0].endswith("2.0\n")


def test_denormals_still_work_after_a_kernel():
    garbf.create("last").run([1.0])
    assert np.float64(1e-300) * 1e-20 > 0
