"""Streaming time-series predictors."""

import pkgutil
from typing import TYPE_CHECKING, Any

from garbf.errors import InputError
from garbf.registry import KINDS, create

if TYPE_CHECKING:
    from garbf.bank import Bank
    from garbf.checkpoint import load
    from garbf.lags import select_lags
    from garbf.model import Model

__all__ = ["KINDS", "NUMERICS", "Bank", "InputError", "Model", "create", "load", "select_lags"]

NUMERICS = 1
"""Goes up when a release changes any forecast or score, so that old and new results are never mixed."""

# These import Numba, which would slow every command that runs no model.
_ON_DEMAND = {
    "Bank": "garbf.bank:Bank",
    "Model": "garbf.model:Model",
    "load": "garbf.checkpoint:load",
    "select_lags": "garbf.lags:select_lags",
    "checks": "garbf.checks",
    "metrics": "garbf.metrics",
    "signals": "garbf.signals",
} | {path.partition(":")[2]: path for path in KINDS.values()}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version("garbf")
    if name not in _ON_DEMAND:
        raise AttributeError(f"module 'garbf' has no attribute {name!r}")
    found = globals()[name] = pkgutil.resolve_name(_ON_DEMAND[name])
    return found
