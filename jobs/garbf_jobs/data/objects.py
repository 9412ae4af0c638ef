"""Reads arrays and tables that are already in Python."""

import sys
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np

from garbf.errors import InputError
from garbf_jobs.data.dataset import Dataset, concatenate, distinct
from garbf_jobs.data.formats import naming
from garbf_jobs.data.formats.arrays import read_array
from garbf_jobs.data.layouts import read_table
from garbf_jobs.data.spec import DataSpec
from garbf_jobs.data.table import from_arrow


def read_object(data: Any, spec: DataSpec) -> Dataset:
    with naming(f"the {type(data).__name__}"):
        if isinstance(data, str | PathLike):
            raise InputError("it is no data. Give a file's name as `path` under [data]")
        if isinstance(data, list | tuple) and data and np.ndim(data[0]) and len(set(map(np.size, data))) > 1:
            data = {f"series {place}": values for place, values in enumerate(data, 1)}
        if hasattr(type(data), "collect"):  # a lazy polars frame
            data = data.collect()
        if hasattr(type(data), "to_frame"):  # a pandas or polars series
            data = data.to_frame("series" if data.name in (None, "") else data.name)
        if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame):
            data = _columns_of(data, pandas)
        if isinstance(data, Mapping):
            data = {str(name): column for name, column in data.items()}
            if len({np.size(column) for column in data.values()}) > 1:
                return concatenate(read_array(_array(values), name, spec) for name, values in data.items())
        elif not hasattr(data, "schema"):
            array = _array(data)
            if not array.dtype.names:
                return read_array(array, "series", spec)
            data = {name: array[name] for name in array.dtype.names}
        return read_table(from_arrow(data, "series"), spec)


def _array(data: Any) -> Any:
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.filled(data.astype(float), np.nan)
    try:
        array = np.asarray(data)
        return array.astype(float) if array.dtype == object else array
    except (TypeError, ValueError):
        raise InputError("it is neither a table nor an array of numbers") from None


def _columns_of(frame: Any, pandas: Any) -> dict[str, Any]:
    """A frame's columns, after those of its index that do more than number the rows."""
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    kept = [(level.name or "index", level) for level in levels if level.name or level.dtype.kind not in "iu"]
    named = [*kept, *frame.items()]
    names = distinct(
        ["/".join(map(str, name)) if isinstance(name, tuple) else str(name) for name, _ in named]
    )
    columns = (pandas.Series(column) for _, column in named)
    return {
        name: column.dt.start_time if isinstance(column.dtype, pandas.PeriodDtype) else column
        for name, column in zip(names, columns, strict=True)
    }
