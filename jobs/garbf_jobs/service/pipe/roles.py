"""What each column of a pipe is for. A pipe cannot look ahead, so its names and first row must tell."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from garbf.arrays import Floats
from garbf.errors import InputError
from garbf_jobs.data.cells import CellError, Kind, kind_of, listing, words
from garbf_jobs.data.numbers import Numbers

_IDS = {"series", "id", "stream"}
_TIMES = {
    "time",
    "timestamp",
    "date",
    "datetime",
    "ds",
    "ts",
    "t",
    "epoch",
    "step",
    "index",
    "year",
    "month",
    "day",
    "hour",
}


@dataclass(frozen=True)
class Hints:
    """The user's word on what would be guessed. A column is given by name, or by position from 1."""

    columns: Sequence[str] = ()
    id: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"


class Roles:
    """Columns by position. `names` is empty for a table with no header."""

    def __init__(self, names: list[str], first: list[str], inputs: Sequence[str], hints: Hints) -> None:
        self._numbers, self._decimal = Numbers(hints.decimal or "."), hints.decimal
        self._names = [name or f"column {at}" for at, name in enumerate(names or [""] * len(first), 1)]
        self.inputs = {name: self._find(name) for name in inputs}
        self.values = list(dict.fromkeys(map(self._find, hints.columns)))
        self.id = self._find(hints.id) if hints.id else None
        kinds = [kind_of(cell) for cell in first]
        free = [at for at in range(len(first)) if at not in (*self.inputs.values(), *self.values, self.id)]

        def take(chosen: list[int]) -> list[int]:
            free[:] = [at for at in free if at not in chosen]
            return chosen

        def named(vocabulary: set[str]) -> list[int]:
            return [at for at in free if names and vocabulary.intersection(words(names[at])[-1:])]

        self.seq = next(iter(take(named({"seq"}))), None)
        if self.id is None:
            self.id = next(iter(take(named(_IDS)[:1])), None)
        dated = [at for at in free if kinds[at] in (Kind.DATE, Kind.CLOCK)]
        times = take(dated + (named(_TIMES) if len(free) > len(dated) + 1 or self.values else []))
        self.time = next(iter(times), None)
        numeric = [at for at in free if kinds[at] is not Kind.TEXT and (names[at] if names else first[at])]
        if not self.values:
            self.values = [at for at in numeric if self._names[at].lower() == "value"][:1] or numeric
            if not self.values or (len(self.values) > 1 and not names):
                raise InputError(
                    f"Cannot tell which of {listing(names or first)} to predict: add a header, or set "
                    "--column. For numbers with a decimal comma, set --decimal ,"
                )
        if self.id is None:
            self.id = next((at for at in free if kinds[at] is Kind.TEXT and at < self.values[0]), None)
        self._labels = [self._names[at] if names or hints.columns else "value" for at in self.values]

    def __str__(self) -> str:
        by = "" if self.id is None else f" for each {self._names[self.id]!r}"
        return f"Predicting {listing(self._names[at] for at in self.values)}{by}."

    def samples(self, cells: Callable[[int], pa.Array], lenient: bool) -> dict[str, pa.Array]:
        """The columns of a batch, and `time` if there is one. A row gives a sample for each value column."""
        values = np.stack([self._read(cells(at), lenient) for at in self.values], axis=1)
        rows, width = values.shape
        columns = {name: pa.array(self._read(cells(at), lenient)) for name, at in self.inputs.items()}
        if self.time is not None:
            columns["time"] = cells(self.time)
        if self.seq is not None:
            columns["seq"] = cells(self.seq).cast(pa.int64())
        if self.id is not None:
            columns["series"] = cells(self.id).cast(pa.string())
        if width > 1:
            columns = {name: column.take(np.arange(rows).repeat(width)) for name, column in columns.items()}
        labels = pa.DictionaryArray.from_arrays(np.tile(np.arange(width), rows), self._labels)
        if self.id is None:
            columns["series"] = labels
        elif width > 1:
            columns["series"] = pc.binary_join_element_wise(columns["series"], labels.cast(pa.string()), "/")
        return columns | {"value": pa.array(values.ravel())}

    def _read(self, cells: pa.Array, lenient: bool) -> Floats:
        if not self._decimal and cells.type == pa.string() and pc.match_substring(cells, ",").true_count:
            problem = "a comma in a number may mark decimals or thousands: set --decimal to , or ."
        else:
            try:
                return self._numbers.column(cells)
            except CellError as error:
                problem = f"{listing([cells[error.index].as_py()])} is not a number"
        if lenient:
            return np.full(len(cells), np.nan)
        raise InputError(problem)

    def _find(self, column: str) -> int:
        if column in self._names:
            return self._names.index(column)
        if column.isdecimal() and 0 < int(column) <= len(self._names):
            return int(column) - 1
        raise InputError(f"There is no column {column!r}: the input has {listing(self._names, 20)}.")
