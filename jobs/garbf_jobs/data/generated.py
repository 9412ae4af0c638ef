"""Test signals as a data set."""

from garbf.errors import InputError
from garbf.signals import GENERATORS
from garbf_jobs.data.dataset import Dataset, concatenate, untimed
from garbf_jobs.data.spec import DataSpec


def generate(spec: DataSpec) -> Dataset:
    def series(seed: int) -> Dataset:
        try:
            values = GENERATORS[str(spec.generator)](spec.length, seed=seed, **spec.options)
        except TypeError as error:
            raise InputError(f"data.options do not suit {spec.generator}: {error}") from None
        name = f"{spec.generator}-{seed}" if spec.count > 1 else str(spec.generator)
        return untimed([name], values, [len(values)])

    return concatenate(series(spec.seed + index) for index in range(spec.count))
