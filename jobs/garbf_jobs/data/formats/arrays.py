"""Reads NumPy arrays and audio, which are numbers already."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garbf.errors import InputError
from garbf_jobs.data.dataset import Dataset, untimed
from garbf_jobs.data.spec import DataSpec, missing_codes
from garbf_jobs.data.spill import CHUNK, Spill, chunks, release


def read_array(array: NDArray[Any], title: str, spec: DataSpec, kind: str = "column") -> Dataset:
    """A vector is a series. In a matrix, time runs along the longer side unless `layout` says."""
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2) or not array.size:
        raise InputError(f"it has shape {array.shape} and type {array.dtype}; give 1 or 2 axes of numbers")
    matrix = array.reshape(len(array), -1)
    layout = spec.layout or ("rows" if matrix.shape[1] > len(matrix) else "columns")
    series, kind = (matrix, "row") if layout == "rows" else (matrix.T, kind)
    count, length = series.shape
    names = [title] if count == 1 else [f"{kind} {place + 1}" for place in range(count)]
    covariates = _places("covariates", spec.covariates, names)
    targets = _places("columns", spec.columns or (), names) or sorted(set(range(count)) - set(covariates))
    if not targets or set(targets) & set(covariates):
        raise InputError("a covariate cannot also be predicted. Check `columns` and `covariates`")
    codes = np.array(missing_codes(spec.missing), array.dtype if array.dtype.kind == "f" else float)
    if series.flags.c_contiguous and array.dtype == np.float64 and len(targets) == count and not len(codes):
        dataset = untimed(names, series.reshape(-1), [length] * count)
    else:
        values, inputs = Spill(np.float64), Spill(np.float64)
        for steps in chunks(length, length=max(512, CHUNK // (1 if series.flags.c_contiguous else count))):
            given = _gapped(series[covariates, steps].T, codes)
            for place, target in enumerate(targets):
                values.put(place * length + steps.start, _gapped(series[target, steps], codes))
                inputs.put((place * length + steps.start) * len(covariates), given)
            release(array)
        dataset = replace(
            untimed([names[target] for target in targets], values.finish(), [length] * len(targets)),
            inputs=inputs.finish().reshape(len(targets) * length, len(covariates)),
            covariates=tuple(names[place] for place in covariates),
        )
    if count == 1 or spec.layout:
        return dataset
    other = "rows" if layout == "columns" else "columns"
    return replace(dataset, notes=(f'Each {kind} is read as a series; if not, set layout = "{other}".',))


def read_audio(path: Path, title: str, spec: DataSpec) -> Dataset:
    """A series for each channel, scaled to [-1, 1)."""
    import soundfile

    frames = Spill(np.float64)
    try:
        with soundfile.SoundFile(path) as sound:
            while len(block := sound.read(CHUNK)):
                frames.append(block)
            matrix = frames.finish().reshape(-1, sound.channels)
    except soundfile.LibsndfileError as error:
        raise InputError(f"it is not readable audio: {error.error_string}") from None
    if not len(matrix):
        raise InputError("it has no samples")
    return read_array(matrix, title, spec.model_copy(update={"layout": "columns"}), "channel")


def _places(setting: str, wanted: tuple[int | str, ...], names: list[str]) -> list[int]:
    known = {
        key: place for place, name in enumerate(names if wanted else ()) for key in (name, str(place + 1))
    }
    for column in wanted:
        if str(column) not in known:
            raise InputError(f"`{setting}` names {column!r}; give positions from 1 to {len(names)}")
    return list(dict.fromkeys(known[str(column)] for column in wanted))


def _gapped(values: NDArray[Any], codes: NDArray[Any]) -> NDArray[Any]:
    return np.where(np.isin(values, codes), np.nan, values) if len(codes) else values
