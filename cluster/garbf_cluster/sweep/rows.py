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
                {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
            )
            for table, parts in self._parts.items()
        }
