"""The one way in: files, generated signals and Python objects all become a `Dataset`."""

from dataclasses import replace
from pathlib import Path

from garbf_jobs.data.dataset import Dataset
from garbf_jobs.data.spec import DataSpec
from garbf_jobs.data.suspects import suspect_codes

__all__ = ["DataSpec", "Dataset", "from_object", "load"]


def load(spec: DataSpec, base_folder: Path | str = ".") -> Dataset:
    """Read what `spec` names. Relative paths start from `base_folder`. Show the result's `notes`."""
    if spec.generator:
        from garbf_jobs.data.generated import generate

        return generate(spec)
    from garbf_jobs.data.files import read_files

    return _screened(read_files(spec, Path(base_folder)), spec)


def from_object(data: object, spec: DataSpec | None = None) -> Dataset:
    """Read a NumPy array, a pandas, polars or Arrow table, or a dict of columns, as a file would be."""
    from garbf_jobs.data.objects import read_object

    spec = spec or DataSpec()
    return _screened(read_object(data, spec), spec)


def _screened(dataset: Dataset, spec: DataSpec) -> Dataset:
    doubts = suspect_codes(dataset, settled="missing" in spec.model_fields_set)
    return replace(dataset, notes=(*dataset.notes, *doubts))
