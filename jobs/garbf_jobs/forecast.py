"""Learns each series of a data set, and gives its next values with times and intervals."""

import logging
import sys
import threading
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

import garbf
from garbf.errors import InputError
from garbf.files import replacing
from garbf_jobs.data import Dataset
from garbf_jobs.data.cells import listing
from garbf_jobs.data.dataset import blocks
from garbf_jobs.data.future import next_times, time_type
from garbf_jobs.data.spill import CHUNK, release
from garbf_jobs.spreadsheet import write_csv
from garbf_jobs.threads import in_order

_BANK_BYTES = 8 << 20  # for each thread
_FEED = 1 << 14  # samples between looks at whether to stop

log = logging.getLogger("garbf")


def forecast(
    dataset: Dataset, model: garbf.Model, steps: int, coverage: float, workers: int
) -> Iterator[pa.Table]:
    """The result in parts, in the order of the series. Kernels release the GIL, so threads will do."""
    _check(dataset)
    kind = time_type(dataset.axes)
    abandoned = threading.Event()

    def work(block: slice) -> pa.Table:
        offsets = dataset.offsets[block.start : block.stop + 1]
        streams = np.arange(len(offsets) - 1)
        bank = garbf.Bank(model, len(streams), len(dataset.covariates))
        for start in range(offsets[0], offsets[-1], _FEED):
            if abandoned.is_set():
                break
            stop = min(start + _FEED, offsets[-1])
            owners = np.repeat(streams, np.diff(offsets.clip(start, stop)))
            bank.advance(owners, dataset.values[start:stop], dataset.inputs[start:stop])
            release(dataset.values, dataset.inputs)
        columns = {
            "series": pa.DictionaryArray.from_arrays(np.repeat(streams, steps), dataset.names[block]),
            "step": np.tile(np.arange(1, steps + 1), len(streams)),
        }
        if kind is not None:
            columns["time"] = next_times(dataset.axes[block], steps, kind)
        results = bank.forecast_intervals(streams, steps, coverage)
        for name, values in zip(("forecast", "lower", "upper"), results, strict=True):
            columns[name] = pa.array(values.ravel(), mask=~np.isfinite(values.ravel()))
        return pa.table(columns)

    # Each series counts for its samples and its steps, and for enough that a bank stays small.
    share = np.clip((dataset.offsets[-1] + steps * len(dataset)) // (16 * workers), 2000, CHUNK)
    stream_bytes = garbf.Bank(model, 1, len(dataset.covariates)).nbytes
    costs = np.maximum(dataset.lengths + steps, share * stream_bytes // _BANK_BYTES)
    return in_order(work, blocks(np.cumsum([0, *costs]), int(share)), workers, abandoned)


def write(tables: Iterator[pa.Table], out: Path | None) -> None:
    """Writes CSV, or Parquet to a name that ends so. A file appears only once it is whole."""
    if out is None or (out.exists() and not out.is_file()):
        with open(out or sys.stdout.fileno(), "wb", closefd=bool(out)) as pipe:
            _write_csv(tables, pipe)
        return
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as draft, draft.open("wb") as file:
        (_write_parquet if out.suffix.lower() in (".parquet", ".pq") else _write_csv)(tables, file)


def _write_csv(tables: Iterator[pa.Table], file: IO[bytes]) -> None:
    for index, table in enumerate(tables):
        write_csv(table, file, header=not index)


def _write_parquet(tables: Iterator[pa.Table], file: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    first = next(tables)
    schema = first.schema.set(0, pa.field("series", pa.string()))
    with pq.ParquetWriter(file, schema, use_dictionary=["series", "step", "time"]) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(schema))


def _check(dataset: Dataset) -> None:
    empty = dataset.gaps() == dataset.lengths
    if empty.all():
        raise InputError("no series has a value to forecast from")
    stale = ~empty & ~np.isfinite(dataset.values[dataset.offsets[1:] - 1])
    for chosen, problem in (
        (empty, "Series with no values get empty forecasts"),
        (stale, "Forecasts start after the last row, though some series end in gaps"),
    ):
        if chosen.any():
            log.warning("note: %s: %s.", problem, listing(dataset.names[at] for at in np.flatnonzero(chosen)))
