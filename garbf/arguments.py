"""Checks on what callers pass in. Compiled code trusts its arrays, so all of them come through here."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from garbf.arrays import Floats, Integers
from garbf.errors import InputError

MOST_STEPS = 1_000_000


def _floats(given: ArrayLike, name: str) -> Floats:
    try:
        if np.ma.isMaskedArray(given) if hasattr(given, "mask") else False:
            given = np.ma.filled(np.ma.asarray(given, np.float64), np.nan)
        array = np.asarray(given)
        if array.dtype.kind in "cmMSU":
            raise TypeError(f"found {array.dtype}")
        return np.asarray(array, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be real numbers: {error}") from None


def values(given: ArrayLike) -> Floats:
    array = _floats(given, "values")
    if array.ndim == 2 and array.shape[1] == 1:  # a table's one column
        return array.reshape(-1)
    if array.ndim != 1:
        raise InputError(f"values must have one dimension, not the shape {array.shape}")
    return array


def value(given: ArrayLike) -> float:
    array = _floats(given, "values")
    if array.size != 1:
        raise InputError(f"`step` takes one value, not {array.size}: give several to `run`")
    return float(array.item())


def inputs(given: ArrayLike | None, samples: int, width: int) -> Floats:
    array = np.empty((samples, 0)) if given is None else _floats(given, "inputs")
    if array.ndim == 1:
        array = array.reshape(-1, 1)
    if array.ndim == 2 and array.shape[1] != width:
        raise InputError(
            f"the model has {width} covariates, fixed by its first call, and `inputs` has {array.shape[1]}"
        )
    if array.shape != (samples, width):
        raise InputError(f"inputs must have a row for each sample, as {(samples, width)}, not {array.shape}")
    return array


def streams(given: ArrayLike, count: int, samples: int | None = None) -> Integers:
    array = np.asarray(given)
    if array.ndim != 1 or (len(array) and array.dtype.kind not in "iu"):
        raise InputError(f"streams must be a list of whole numbers, not {array.dtype} {array.shape}")
    if samples is not None and len(array) != samples:
        raise InputError(f"each value needs a stream: found {samples} values and {len(array)} streams")
    array = np.ascontiguousarray(array, np.int64)
    if len(array) and array.view(np.uint64).max() >= count:  # negative numbers wrap to large ones
        outside = array[(array < 0) | (array >= count)][0]
        raise InputError(f"there is no stream {outside}: the bank has {count}, numbered from 0")
    return array


def coverage(given: float) -> float:
    if not 0 < given < 1:
        raise InputError(f"coverage must lie between 0 and 1, such as 0.9, not {given}")
    return float(given)


def steps(given: int) -> int:
    if not isinstance(given, Integral) or not 0 <= given <= MOST_STEPS:
        raise InputError(f"steps must be a whole number up to {MOST_STEPS:,}, not {given!r}")
    return int(given)
