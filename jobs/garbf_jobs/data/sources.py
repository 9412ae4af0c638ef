"""Finds the files that a job names, and hands each source to its reader."""

import glob
import os
from pathlib import Path

import numpy as np

from garbf.errors import InputError
from garbf_jobs.data.dataset import Dataset, concatenate, untimed
from garbf_jobs.data.spec import DataSpec


def generate(spec: DataSpec) -> Dataset:
    from garbf.signals import GENERATORS

    def series(seed: int) -> Dataset:
        try:
            values = GENERATORS[str(spec.generator)](spec.length, seed=seed, **spec.options)
        except TypeError as error:
            raise InputError(f"data.options do not suit {spec.generator}: {error}") from None
        name = f"{spec.generator}-{seed}" if spec.count > 1 else str(spec.generator)
        return untimed([name], values, [len(values)])

    return concatenate(series(spec.seed + index) for index in range(spec.count))


def read_files(spec: DataSpec, folder: Path) -> Dataset:
    import soundfile

    paths = sorted(glob.glob(str(folder / os.path.expandvars(str(spec.path)))))
    if not paths:
        raise InputError(f"no file matches {spec.path}")
    columns = {Path(p).stem: soundfile.read(p)[0] if p.endswith("wav") else np.loadtxt(p) for p in paths}
    return read_object(columns, spec)


def read_object(data, spec: DataSpec) -> Dataset:
    columns = data if isinstance(data, dict) else {"series": data}
    return concatenate(untimed([name], np.asarray(v, float), [len(v)]) for name, v in columns.items())
