"""Collects converted pieces of a table: their values, their times and whose rows they are."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from garbf.errors import InputError
from garbf_jobs.data.dataset import offsets_of
from garbf_jobs.data.series.knots import Integers, Knots, KnotWriter, bends
from garbf_jobs.data.spill import Spill
from garbf_jobs.data.table import flat


class Owners(NamedTuple):
    """The rows from `starts[i]` on belong to `labels[codes[i]]`."""

    labels: pa.Array
    codes: NDArray[np.int32]
    starts: Integers

    def of_rows(self, size: int) -> NDArray[np.int32]:
        return (
            self.codes
            if len(self.codes) == size
            else np.repeat(self.codes, np.diff(self.starts, append=size))
        )


class Part(NamedTuple):
    values: NDArray[np.float64]  # [row, column]
    owners: Owners
    bends: tuple[Integers, Integers] | None


@dataclass(frozen=True)
class Rows:
    """A table in runs: rows `starts[i]` to `starts[i + 1]` belong to `labels[codes[i]]`.

    Each label's rows are in file order. `offsets` say where they would be if they were together.
    """

    values: NDArray[np.float64]
    labels: list[str]
    offsets: Integers
    codes: NDArray[np.int32]
    starts: Integers
    times: Knots | None


def make_part(matrix: NDArray[np.float64], owners: Owners, ticks: Integers | None) -> Part:
    """Labels that take turns are gathered here, while the piece is in the cache and on its own thread."""
    if len(owners.codes) > len(owners.labels):
        codes = owners.of_rows(len(matrix))
        order, counts = stable_order(codes, len(owners.labels)), np.bincount(codes)
        matrix, ticks = matrix.take(order, axis=0), None if ticks is None else ticks[order]
        owners = Owners(owners.labels, np.arange(len(counts), dtype=np.int32), offsets_of(counts)[:-1])
    return Part(matrix, owners, None if ticks is None else bends(ticks, owners.starts))


def stable_order(codes: NDArray[np.int32], levels: int) -> Integers:
    """NumPy sorts 16 bits by radix, which is many times faster than its other stable sort."""
    order = np.argsort(codes.astype(np.uint16), stable=True)
    return (
        order if levels <= 1 << 16 else order[np.argsort((codes[order] >> 16).astype(np.uint16), stable=True)]
    )


def find_owners(batch: pa.RecordBatch, ids: Sequence[str]) -> Owners:
    if not ids:
        return Owners(pa.array([""]), np.zeros(1, np.int32), np.zeros(1, np.int64))
    changed = np.zeros(len(batch), bool)
    changed[0] = True
    for name in ids:
        keys = batch[name].indices if pa.types.is_dictionary(batch[name].type) else flat(batch[name])
        changed[1:] |= pc.not_equal(keys[1:], keys[:-1]).fill_null(True).to_numpy(zero_copy_only=False)
    starts = np.flatnonzero(changed)
    columns = [batch[name] if len(starts) == len(batch) else batch[name].take(starts) for name in ids]
    if len(ids) > 1:
        columns = [pc.binary_join_element_wise(*map(_spelled, columns), "/")]
    if pa.types.is_dictionary(columns[0].type):
        encoded = columns[0].indices.dictionary_encode("encode")
        labels = flat(columns[0].dictionary).take(encoded.dictionary)
    else:
        encoded = columns[0].dictionary_encode("encode")
        labels = encoded.dictionary
    labels, codes = _spelled(labels), np.asarray(encoded.indices)
    if len(distinct := labels.unique()) < len(labels):  # some differed only in the spaces around them
        labels, codes = distinct, np.asarray(pc.index_in(labels, distinct))[codes]
    return Owners(labels, codes, starts)


def gather(parts: Iterable[Part], length: int | None = None) -> Rows:
    """If the `length` is known, values are stored column by column, which is how series need them."""
    values, codes, starts, times = Spill(np.float64), Spill(np.int32), Spill(np.int64), KnotWriter()
    code_of: dict[str, int] = defaultdict(count().__next__)
    labels: list[str] = []
    counts, size = np.zeros(0, np.int64), 0
    for part in parts:
        if length is None:
            values.append(part.values)
        else:
            for place, column in enumerate(part.values.T):
                values.put(place * length + size, column)
        if part.bends:
            times.add(*part.bends, size)
        keys = pc.utf8_normalize(part.owners.labels, "NFD").to_pylist()  # é is one letter or two
        known = np.fromiter(map(code_of.__getitem__, keys), np.int32, len(keys))
        if len(code_of) > len(labels):
            labels += part.owners.labels.take(
                np.unique(known, return_index=True)[1][len(labels) - len(code_of) :]
            ).to_pylist()
        codes.append(runs := known[part.owners.codes])
        starts.append(part.owners.starts + size)
        if len(counts) < len(labels):
            counts = np.pad(counts, (0, len(labels)))
        np.add.at(counts, runs, np.diff(part.owners.starts, append=len(part.values)))
        size += len(part.values)
    if not size:
        raise InputError("it has no rows of numbers")
    starts.append(np.array([size]))
    table = values.finish().reshape(size, -1, order="C" if length is None else "F")
    offsets = offsets_of(counts[: len(labels)])
    return Rows(table, labels, offsets, codes.finish(), starts.finish(), part.bends and times.finish())


def _spelled(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim(flat(cells).cast(pa.string()).fill_null(""), " \t\r\n\0\u00a0")
