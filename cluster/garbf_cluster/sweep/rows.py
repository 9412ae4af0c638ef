"""Gathers columns of NumPy values from many tasks, and makes one Arrow batch of each table."""

from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Columns = dict[str, NDArray[Any]]


class Rows:
    def __init__(self) -> None:
        self._parts: dict[str, list[Columns]] = defaultdict(list)

    def add(self, table: str, columns: Columns) -> None:
        self._parts[table].append(columns)

    def to_arrow(self) -> dict[str, pa.RecordBatch]:
        return {
            table: pa.record_batch(
                {name: _array(np.concatenate([part[name] for part in parts])) for name in parts[0]}
            )
            for table, parts in self._parts.items()
        }


def _array(values: NDArray[Any]) -> pa.Array:
    """`pa.array` would import pandas, which takes a new actor as long as all its other imports."""
    if values.dtype == object:
        return pa.array(values)
    content = np.packbits(values, bitorder="little") if values.dtype == bool else values
    return pa.Array.from_buffers(
        pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(content)]
    )
