import numpy as np
import pytest
from scipy.integrate import solve_ivp

from garbf.signals import GENERATORS, lorenz, mackey_glass


@pytest.mark.parametrize("generate", GENERATORS.values())
def test_a_seed_fixes_the_signal_whatever_its_length(generate):
    np.testing.assert_array_equal(generate(3000, seed=1), generate(5000, seed=1)[:3000])
    assert not np.allclose(generate(100, seed=1), generate(100, seed=2))


def test_mackey_glass_obeys_its_equation():
    x = mackey_glass(500)
    slope = (x[:-4] - 8 * x[1:-3] + 8 * x[3:-1] - x[4:])[17:] / 12
    delayed = x[2:-19]
    np.testing.assert_allclose(slope, 0.2 * delayed / (1 + delayed**10) - 0.1 * x[19:-2], atol=2e-4)


def test_lorenz_equals_scipy_until_chaos_parts_them():
    def slope(_, point):
        x, y, z = point
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    start, times = np.random.default_rng(0).normal((1, 1, 20)), 0.01 * np.arange(300)
    expected = solve_ivp(slope, (0, 3), start, t_eval=times, rtol=1e-10, atol=1e-10).y[0]
    np.testing.assert_allclose(lorenz(300, discard=0), expected, atol=1e-5)
