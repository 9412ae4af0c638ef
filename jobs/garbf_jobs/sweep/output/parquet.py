"""Columns and files, as every table of an output folder has them."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from garbf_jobs.results.journal import FORMAT

ROW_GROUP = 1 << 17


def write_parts(path: Path, parts: Iterable[pa.Table]) -> None:
    """Only one part is held at a time. With no parts there is no file."""
    with ExitStack() as stack:
        writer = None
        for part in parts:
            schema = part.schema.with_metadata({"garbf_format": str(FORMAT)})
            writer = writer or stack.enter_context(pq.ParquetWriter(path, schema))
            writer.write_table(part, ROW_GROUP)


def texts_at(texts: pa.Array, places: NDArray[Any]) -> pa.ChunkedArray:
    """In chunks, as one Arrow array holds at most 2 GB of text."""
    return pa.chunked_array(
        map(texts.take, np.array_split(places, len(places) // ROW_GROUP + 1)), pa.string()
    )


def nullable(values: NDArray[Any]) -> pa.Array:
    return pa.array(values, from_pandas=True)
