"""Collects converted pieces of a table: their values, their times and whose rows they are."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from garbf.errors import InputError
from garbf_jobs.data.dataset import offsets_of
from garbf_jobs.data.knots import Integers, Knots, bends
from garbf_jobs.data.spill import Spill, chunks
from garbf_jobs.data.table import flat


class Owners(NamedTuple):
    """The rows from `starts[i]` on belong to `labels[codes[i]]`."""

    labels: list[str]
    codes: NDArray[np.int32]
    starts: Integers


class Part(NamedTuple):
    values: NDArray[np.float64]  # [row, column]
    owners: Owners
    bends: tuple[Integers, Integers] | None


@dataclass(frozen=True)
class Rows:
    """A table in file order. `codes` gives each row's label, unless each label's rows are together."""

    values: NDArray[np.float64]
    labels: list[str]
    offsets: Integers
    codes: NDArray[np.int32] | None
    knots: Knots | None


def make_part(matrix: NDArray[np.float64], owners: Owners, ticks: Integers | None) -> Part:
    return Part(np.ascontiguousarray(matrix), owners, None if ticks is None else bends(ticks, owners.starts))


def find_owners(batch: pa.RecordBatch, ids: Sequence[str]) -> Owners:
    if not ids:
        return Owners([""], np.zeros(1, np.int32), np.zeros(1, np.int64))
    changed = np.zeros(len(batch), bool)
    changed[0] = True
    for name in ids:
        keys = batch[name].indices if pa.types.is_dictionary(batch[name].type) else flat(batch[name])
        changed[1:] |= pc.not_equal(keys[1:], keys[:-1]).fill_null(True).to_numpy(zero_copy_only=False)
    starts = np.flatnonzero(changed)
    columns = [batch[name] if len(starts) == len(batch) else batch[name].take(starts) for name in ids]
    if len(ids) > 1:
        columns = [pc.binary_join_element_wise(*(pc.utf8_trim_whitespace(_spelled(c)) for c in columns), "/")]
    if pa.types.is_dictionary(columns[0].type):
        encoded = columns[0].indices.dictionary_encode("encode")
        labels = columns[0].dictionary.take(encoded.dictionary)
    else:
        encoded = columns[0].dictionary_encode("encode")
        labels = encoded.dictionary
    return Owners(_spelled(labels).to_pylist(), np.asarray(encoded.indices), starts)


def gather(parts: Iterable[Part]) -> Rows:
    values, knot_rows, knot_ticks = Spill(np.float64), Spill(np.int64), Spill(np.int64)
    labels = _Labels()
    counts = np.zeros(0, np.int64)
    codes: Spill | None = None
    size = latest = 0
    for part in parts:
        values.append(part.values)
        if part.bends:
            knot_rows.append(part.bends[0] + size)
            knot_ticks.append(part.bends[1])
        known = np.fromiter(map(labels.__getitem__, part.owners.labels), np.int32, len(part.owners.labels))
        runs, lengths = known[part.owners.codes], np.diff(part.owners.starts, append=len(part.values))
        if codes is None and (np.diff(runs, prepend=latest) < 0).any():
            codes, offsets = Spill(np.int32), offsets_of(counts)
            for rows in chunks(size):
                codes.append(np.searchsorted(offsets, np.arange(rows.start, rows.stop), "right") - 1)
        if codes is not None:
            codes.append(runs if len(runs) == len(part.values) else np.repeat(runs, lengths))
        if len(counts) < len(labels.spellings):
            counts = np.pad(counts, (0, len(labels.spellings)))
        np.add.at(counts, runs, lengths)
        size, latest = size + len(part.values), runs[-1]
    if not size:
        raise InputError("it has no rows of numbers")
    return Rows(
        values.finish().reshape(size, -1),
        labels.spellings,
        offsets_of(counts[: len(labels.spellings)]),
        None if codes is None else codes.finish(),
        Knots(knot_rows.finish(), knot_ticks.finish()) if part.bends else None,
    )


def _spelled(cells: pa.Array) -> pa.Array:
    return flat(cells).cast(pa.string()).fill_null("")


class _Labels(dict[str, int]):
    """Numbers labels as they first appear. Those that look the same on screen are the same."""

    def __init__(self) -> None:
        self.spellings: list[str] = []

    def __missing__(self, label: str) -> int:
        bare = label.strip().strip("\0")
        code = self[label] = self.setdefault(unicodedata.normalize("NFC", bare), len(self.spellings))
        if code == len(self.spellings):
            self.spellings.append(bare)
        return code
