"""A table that is read in pieces, whatever it is stored in."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property, partial
from itertools import chain
from typing import TypeVar

import pyarrow as pa

from garbf.errors import InputError
from garbf_jobs.data.cells import CellError, Kind, listing, usual_kind
from garbf_jobs.data.dataset import distinct
from garbf_jobs.data.spill import CHUNK
from garbf_jobs.threads import in_order

MAX_COLUMNS = 100_000
SAMPLE_ROWS = 2000

T = TypeVar("T")
Piece = Callable[[], pa.RecordBatch]


@dataclass
class Table:
    """`pieces(columns)` yields, in order, calls that each give rows with at least those columns.

    Guesses are made from `sample`, the first rows. Columns with no name of their own are in `unnamed`.
    """

    title: str
    sample: pa.RecordBatch
    length: float  # about how many rows there are; infinite if many
    pieces: Callable[[Sequence[str]], Iterator[Piece]]
    unnamed: frozenset[str] = frozenset()
    delimiter: str = ""
    notes: list[str] = field(default_factory=list)
    counted: bool = False  # whether `length` is exact

    @cached_property
    def names(self) -> list[str]:
        return list(self.sample.schema.names)

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        return {name: self._kind(name) for name in self.names}

    def cells(self, name: str) -> list[str]:
        """Some cells of a column as text: fewer in a wide table, so that guessing stays quick."""
        if self.is_opaque(name):
            return []
        cells = flat(self.sample[name]).drop_null().cast(pa.string())
        most = max(4, min(200, 10_000 // len(self.names)))
        return [cell.strip() for cell in cells[:: max(1, len(cells) // most)].to_pylist()]

    def is_opaque(self, name: str) -> bool:
        """Whether the cells are lists, records or bytes."""
        stored = self.sample[name].type
        return bool(stored.num_fields or "binary" in str(stored) or isinstance(stored, pa.BaseExtensionType))

    def find(self, setting: str, wanted: Sequence[int | str]) -> list[str]:
        """The columns that a setting gives by name, in any letter case, or by position."""
        known: dict[int | str, str] = {}
        for place, name in enumerate(self.names, 1):
            known |= {place: name, str(place): name, name.casefold(): name}
        known |= {name: name for name in self.names}
        found = []
        for column in wanted:
            if not (match := known.get(str(column)) or known.get(str(column).strip().casefold())):
                near = get_close_matches(str(column), self.names, 1)
                hint = f"Did you mean {near[0]!r}?" if near else f"The columns are {listing(self.names, 20)}"
                raise InputError(f"`{setting}` names {column!r}, which is no column. {hint}")
            found.append(match)
        return list(dict.fromkeys(found))

    def scan(self, columns: Sequence[str], convert: Callable[[pa.RecordBatch], T]) -> Iterator[T]:
        """Converts the pieces on several threads, a few ahead of the caller."""

        def work(piece: Piece) -> list[tuple[int, T]]:
            batch = piece()
            return [(len(batch), convert(batch))] if len(batch) else []

        rows = 0
        try:
            for count, result in chain.from_iterable(in_order(work, self.pieces(columns))):
                rows += count
                yield result
        except CellError as error:
            raise InputError(f"data row {rows + error.index + 1:,}: {error}") from None

    def _kind(self, name: str) -> Kind:
        stored = flat(self.sample[name]).type
        if is_text(stored):
            return usual_kind(self.cells(name))
        if pa.types.is_timestamp(stored) or pa.types.is_date(stored):
            return Kind.DATE
        if pa.types.is_integer(stored) or pa.types.is_floating(stored) or pa.types.is_decimal(stored):
            return Kind.NUMBER
        return Kind.CLOCK if pa.types.is_time(stored) else Kind.EMPTY if stored == pa.null() else Kind.TEXT


def is_text(stored: pa.DataType) -> bool:
    return stored in (pa.string(), pa.large_string(), pa.string_view())


def flat(column: pa.Array) -> pa.Array:
    """The column in a form that every compute function takes."""
    if pa.types.is_dictionary(column.type):
        return flat(column.dictionary).take(column.indices)
    return column.cast(pa.string()) if column.type == pa.string_view() else column


def name_columns(header: Sequence[str]) -> tuple[list[str], frozenset[str]]:
    """Distinct names for all columns, and those of them that had to be made up."""
    if len(header) > MAX_COLUMNS:
        raise InputError(f"it has {len(header):,} columns, and the limit is {MAX_COLUMNS:,}")
    given = [name.strip() for name in header]
    names = distinct([name or f"column {place}" for place, name in enumerate(given, 1)])
    return names, frozenset(name for name, own in zip(names, given, strict=True) if not own)


def piece_rows(width: int) -> int:
    return max(SAMPLE_ROWS, 4 * CHUNK // max(width, 4))


def from_batches(
    title: str,
    schema: pa.Schema,
    length: int | None,
    batches: Callable[[list[str]], Iterator[pa.RecordBatch]],
) -> Table:
    """A table over typed data. `batches(columns)` gives at least those columns, under their stored names."""
    names, unnamed = name_columns(schema.names)
    stored = dict(zip(names, schema.names, strict=True))

    def pieces(columns: Sequence[str]) -> Iterator[Piece]:
        for batch in batches([stored[name] for name in columns]):
            renamed = batch.rename_columns(names if batch.schema.names == schema.names else list(columns))
            for start in range(0, len(batch), rows := piece_rows(len(columns))):
                yield partial(renamed.slice, start, rows)

    head: list[pa.RecordBatch] = []
    for piece in pieces(names):
        head.append(piece()[:SAMPLE_ROWS])
        if sum(map(len, head)) >= SAMPLE_ROWS:
            break
    if not head:
        raise InputError("it has no rows")
    sample = pa.concat_batches(head)
    if length is None and len(sample) < SAMPLE_ROWS:
        length = len(sample)
    return Table(title, sample, length or math.inf, pieces, unnamed, counted=length is not None)


def from_arrow(data: object, title: str) -> Table:
    """Anything that Arrow makes a table of."""
    table = pa.table(data)
    return from_batches(title, table.schema, len(table), lambda _: iter(table.to_batches()))
