"""The one way in: files, generated signals and Python objects all become a `Dataset`."""

from pathlib import Path

from garbf_jobs.data.dataset import Dataset
from garbf_jobs.data.spec import DataSpec

__all__ = ["DataSpec", "Dataset", "from_object", "load"]


def load(spec: DataSpec, base_folder: Path | str = ".") -> Dataset:
    """Read what `spec` names. Relative paths start from `base_folder`. Show the result's `notes`."""
    from garbf_jobs.data import sources

    return sources.generate(spec) if spec.generator else sources.read_files(spec, Path(base_folder))


def from_object(data: object, spec: DataSpec | None = None) -> Dataset:
    """Read a NumPy array, a pandas, polars or Arrow table, or a dict of columns, as a file would be."""
    from garbf_jobs.data import sources

    return sources.read_object(data, spec or DataSpec())
