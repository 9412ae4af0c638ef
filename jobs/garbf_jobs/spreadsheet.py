"""Writes CSV that a spreadsheet can open safely: text that would start a formula gets an apostrophe."""

from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def write_csv(table: pa.Table, sink: Path | IO[bytes], *, header: bool = True) -> None:
    """Write a table, or with `header=False` a further part of one."""
    names = _defused(pa.array(table.column_names, pa.string())).to_pylist()
    safe = pa.Table.from_arrays([_defused(column) for column in table.columns], names=names)
    pyarrow.csv.write_csv(safe, sink, pyarrow.csv.WriteOptions(include_header=header, batch_size=16_384))


def _defused(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if isinstance(column, pa.ChunkedArray):
        return pa.chunked_array([_defused(chunk) for chunk in column.chunks] or [[]], column.type)
    if pa.types.is_dictionary(column.type):
        return pa.DictionaryArray.from_arrays(column.indices, _defused(column.dictionary))
    if column.type in (pa.string(), pa.large_string()):
        return pc.replace_substring_regex(column, _FORMULA, r"'\1", max_replacements=1)
    return column
