"""What each column of a pipe is for. A pipe cannot look ahead, so its names and first row must tell."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from garbf.errors import InputError
from garbf_jobs.data.cells import Kind, kind_of, listing, words
from garbf_jobs.data.spec import DataSpec
from garbf_jobs.service.pipe.figures import Figures

_IDS = {"series", "stream", "id", "station", "store", "item", "sku"}
_LABELS = {"symbol", "ticker", "sensor", "device", "host", "meter", "channel", "name", "key", "entity"}
_LABELS |= {"city", "country", "region", "site", "metric", "variable", "group"}
_TIMES = {"time", "timestamp", "date", "datetime", "ds", "year", "month", "week", "day", "hour", "seconds"}
_TIMES |= {"t", "ts", "epoch", "step", "timestep", "tick", "period", "millis", "elapsed", "index"}


def is_familiar(names: list[str]) -> bool:
    """Whether a line has a word that headers use, which tells it from a title or a row of units."""
    return any((_IDS | _TIMES | {"value"}).intersection(words(name)) for name in names)


@dataclass(frozen=True)
class Hints:
    """The user's word on what would be guessed. A column is given by name, or by position from 1."""

    columns: Sequence[str] = ()
    ids: Sequence[str] = ()
    data: DataSpec = field(default_factory=DataSpec)
    """The job's `[data]`. It describes other files, so a column that it names need not be in the pipe."""


class Rows(NamedTuple):
    columns: dict[str, pa.Array]
    """Those of a batch. A row gives a sample for each value column."""
    time: pa.Array | None
    unread: int
    """How many cells were no numbers, and became gaps."""


class Roles:
    """Columns by position. `names` is empty for a table with no header."""

    def __init__(self, names: list[str], first: list[str], inputs: Sequence[str], hints: Hints) -> None:
        self._figures = Figures(hints.data)
        self._names = [name or f"column {at}" for at, name in enumerate(names or [""] * len(first), 1)]
        self.inputs = {name: self._find(name) for name in inputs}
        self.values = self._given(hints.columns, hints.data.columns)
        self.ids = self._given(hints.ids, hints.data.id)
        kinds = [Kind.EMPTY if cell in hints.data.missing else kind_of(cell) for cell in first]
        free = [at for at in range(len(first)) if at not in (*self.inputs.values(), *self.values, *self.ids)]

        def take(chosen: list[int]) -> list[int]:
            free[:] = [at for at in free if at not in chosen]
            return chosen

        def named(vocabulary: set[str]) -> list[int]:
            return [at for at in free if names and vocabulary.intersection(words(names[at])[-1:])]

        self.seq = next(iter(take(named({"seq"}))), None)
        sure, likely = named({"series"}), take(named(_IDS))
        self.ids = self.ids or sure or likely
        dated = [at for at in free if kinds[at] in (Kind.DATE, Kind.CLOCK)]
        times = take(dated + (named(_TIMES) if len(free) > len(dated) + 1 or self.values else []))
        self.time = next(iter(times), None)
        numeric = [at for at in free if kinds[at] is not Kind.TEXT and (names[at] if names else first[at])]
        if not self.values:
            self.values = [at for at in numeric if self._names[at].lower() == "value"][:1] or numeric
            if not self.values or (len(self.values) > 1 and not names):
                raise InputError(
                    f"Cannot tell which of {listing(names or first)} to predict: add a header, or set "
                    "--columns. For numbers with a decimal comma, set --decimal ,"
                )
        worded = [at for at in free if kinds[at] is Kind.TEXT and at < self.values[0]]
        self.ids = self.ids or [at for at in named(_LABELS) if at not in self.values] or worded[:1]
        self._unused = [self._names[at] for at in likely + free if at not in self.values + self.ids]
        self._labels = [self._names[at] if names or hints.columns else "value" for at in self.values]

    def __str__(self) -> str:
        by = f" for each {listing(self._names[at] for at in self.ids)}" if self.ids else ""
        unused = f", and ignoring {listing(self._unused)}" if self._unused else ""
        return f"Predicting {listing(self._names[at] for at in self.values)}{by}{unused}."

    def rows(self, cells: Callable[[int], pa.Array], lenient: bool) -> Rows:
        """`cells` gives a column by position. If `lenient`, a number that cannot be read is a gap."""
        read = {at: self._figures.read(cells(at), lenient) for at in (*self.values, *self.inputs.values())}
        values = np.stack([read[at][0] for at in self.values], axis=1)
        count, width = values.shape

        def spread(column: pa.Array) -> pa.Array:
            return column.take(np.arange(count).repeat(width)) if width > 1 else column

        columns = {name: spread(pa.array(read[at][0])) for name, at in self.inputs.items()}
        columns["value"] = pa.array(values.ravel())
        labels = pa.DictionaryArray.from_arrays(np.tile(np.arange(width), count), self._labels)
        parts = [spread(cells(at).cast(pa.string())) for at in self.ids]
        if parts and width > 1:
            parts.append(labels.cast(pa.string()))
        columns["series"] = pc.binary_join_element_wise(*parts, "/") if parts[1:] else (parts or [labels])[0]
        if self.seq is not None:
            columns["seq"] = spread(cells(self.seq).cast(pa.int64()))
        time = None if self.time is None else spread(cells(self.time))
        return Rows(columns, time, sum(unread for _, unread in read.values()))

    def _given(self, options: Sequence[str], of_job: Sequence[int | str] | None) -> list[int]:
        columns = options or [str(name) for name in of_job or () if name in self._names]
        return list(dict.fromkeys(map(self._find, columns)))

    def _find(self, column: str) -> int:
        if column in self._names:
            return self._names.index(column)
        if column.isdecimal() and 0 < int(column) <= len(self._names):
            return int(column) - 1
        raise InputError(f"There is no column {column!r}: the input has {listing(self._names, 20)}.")
