"""Job files, data, results, reports, the service and the `garbf` command."""

import os
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa

__all__ = ["run"]


def run(
    job: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str] | None = None,
    data: object = None,
    overrides: Iterable[str] = (),
) -> "pa.Table":
    """Run a job file, or the same tables as a dict, and return its metrics.

    Results go to the folder `out`, and those already there are reused. Without it nothing is kept.
    `data`, an array or a table, takes the place of the job's files. `overrides` are as for `--set`.
    """
    import pyarrow.parquet as pq

    from garbf_jobs.job import load_job
    from garbf_jobs.sweep.plan import Plan
    from garbf_jobs.sweep.runner import execute

    plan = Plan(load_job(job, overrides), data)
    with TemporaryDirectory(prefix="garbf-run-") if out is None else nullcontext(out) as folder:
        execute(plan, Path(folder), report=out is not None)
        with Path(folder, "metrics.parquet").open("rb") as file:
            return pq.ParquetFile(file).read()
