import types

import pytest

from garbf.compiled.identity import ingredients

SOURCE = """
import garbf, numpy as np
from garbf.compiled import inlined

WEIGHTS = np.array([{weight}])

@inlined
def step(plan, state, stream, recent):
    return {factor} * WEIGHTS[0] * helpers.shifted(recent.values[0])

class Mine(garbf.Model):
    kernel_step = step
"""


def defined(factor=1.0, weight=1.0, shift=0.0):
    """A kind as a notebook's cell defines it, with no file."""
    helpers = types.ModuleType("helpers")
    exec(f"from garbf.compiled import inlined\nshifted = inlined(lambda x: x + {shift})", vars(helpers))
    cell = {"__name__": "cell", "helpers": helpers}
    exec(SOURCE.format(factor=factor, weight=weight), cell)
    return cell["Mine"]


def test_an_edited_kind_is_compiled_again():
    assert [defined(factor)().step(1.0) for factor in (2.0, 3.0)] == [2.0, 3.0]


@pytest.mark.parametrize("edit", [{"weight": 2.0}, {"shift": 2.0}])
def test_constants_and_helpers_are_part_of_a_kernel(edit):
    def identity(**changes):
        return ingredients(defined(**changes).kernel_step.py_func)

    assert identity() == identity() != identity(**edit)
