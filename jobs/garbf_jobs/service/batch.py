"""Batches of samples: read from JSON or Arrow and checked against the limits."""

import struct
from collections.abc import Mapping, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pydantic_core
from numpy.typing import NDArray

from garbf_jobs.data.numbers import Numbers
from garbf_jobs.job.serve import ServeSpec
from garbf_jobs.service.refusal import RefusedError

ARROW = "application/vnd.apache.arrow.stream"
ARROW_START = b"\xff\xff\xff\xff"
UNNUMBERED = -1
LARGEST_SEQ = 2**62
_MOST_MESSAGES = 10_000
_JSON_TYPES: dict[str, tuple[set[type], str]] = {
    "series": ({str}, "strings"),
    "seq": ({int}, "whole numbers"),
}


class Batch(NamedTuple):
    names: list[str]
    """The distinct stream ids, in order of first appearance."""
    codes: NDArray[np.int64]
    """Each sample's place in `names`."""
    values: NDArray[np.float64]
    seqs: NDArray[np.int64]
    inputs: NDArray[np.float64]


def from_json(body: bytes, inputs: Sequence[str]) -> dict[str, pa.Array]:
    """The columns of a JSON object. A single value stands for a column of that value."""
    try:
        fields = pydantic_core.from_json(body)  # unlike orjson, it reads the NaN that Python writes
    except ValueError as error:
        raise RefusedError(f"The body is not JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise RefusedError('The body must be an object of columns: {"series": ["a"], "value": [1.5]}.')
    _check_names(fields, inputs)
    length = len(fields["value"]) if isinstance(fields["value"], list) else 1
    return {name: _json_column(name, items, length) for name, items in fields.items()}


def _json_column(name: str, items: Any, length: int) -> pa.Array:
    if name == "series" and isinstance(items, str):
        return pa.DictionaryArray.from_arrays(np.zeros(length, np.int32), [items])
    items = items if isinstance(items, list) else [items]
    types, wanted = _JSON_TYPES.get(name, ({float, int, type(None)}, "numbers or nulls"))
    with suppress(OverflowError):
        if types.issuperset(map(type, items)):
            if name == "series":
                return pa.array(items, pa.string())
            return pa.array(np.array(items, np.int64 if name == "seq" else np.float64))
    raise RefusedError(f"Column {name!r} must be a list of {wanted}.")


def from_arrow(body: bytes) -> dict[str, pa.ChunkedArray]:
    try:
        for count, message in enumerate(pa.ipc.MessageReader.open_stream(body)):
            if count > _MOST_MESSAGES:
                raise _too_large(f"The stream has over {_MOST_MESSAGES:,} record batches: combine them.")
            if _is_compressed(message):
                raise RefusedError("Compressed Arrow has no bound on its size: send it uncompressed.")
        table = pa.ipc.open_stream(body).read_all()
        table.validate()
        columns = dict(zip(table.column_names, table.columns, strict=True))
    except (pa.ArrowException, OSError, struct.error, UnicodeDecodeError) as error:
        raise RefusedError(f"The body is not an Arrow stream: {error}") from None
    if len(columns) < table.num_columns:
        raise RefusedError("Two columns have the same name.")
    return columns


def _is_compressed(message: pa.ipc.Message) -> bool:
    """Look for `RecordBatch.compression` in the flatbuffer. pyarrow would inflate it unasked."""
    metadata = message.metadata.to_pybytes()

    def follow(table: int, field: int) -> int:
        vtable = table - struct.unpack_from("<i", metadata, table)[0]
        if 4 + 2 * field >= struct.unpack_from("<H", metadata, vtable)[0]:
            return 0
        offset = struct.unpack_from("<H", metadata, vtable + 4 + 2 * field)[0]
        return int(offset and table + offset + struct.unpack_from("<I", metadata, table + offset)[0])

    header = follow(struct.unpack_from("<I", metadata)[0], 2)
    return message.type != "schema" and bool(
        follow(follow(header, 1) if message.type == "dictionary" else header, 3)
    )


def check(
    columns: Mapping[str, pa.Array], inputs: Sequence[str], spec: ServeSpec, missing: Sequence[float] = ()
) -> Batch:
    """Turn columns into a batch, or refuse them whole. Numbers among `missing` become gaps."""
    _check_names(columns, inputs)
    length = len(columns["value"])
    if length > spec.max_batch:
        raise _too_large(f"The batch has {length:,} samples, and max_batch is {spec.max_batch:,}: split it.")
    for name, column in columns.items():
        if len(column) != length:
            raise RefusedError(f"Column {name!r} has {len(column):,} entries, and 'value' has {length:,}.")
    try:
        names, codes = _ids(columns["series"], spec.max_id_bytes)
    except pa.ArrowException as error:
        raise RefusedError(f"Column 'series' cannot be read: {error}") from None
    covariates = np.empty((length, len(inputs)))
    for place, name in enumerate(inputs):
        covariates[:, place] = _numbers(name, columns[name], missing)
    seqs = _seqs(columns["seq"]) if "seq" in columns else np.full(length, UNNUMBERED)
    return Batch(names, codes, _numbers("value", columns["value"], missing), seqs, covariates)


def _check_names(columns: Mapping[str, Any], inputs: Sequence[str]) -> None:
    needed = ["series", "value", *inputs]
    # An ignored misspelling of `seq` would have retries learnt twice.
    if unknown := columns.keys() - {*needed, "seq"}:
        raise RefusedError(f"Unknown column {min(unknown)!r:.60}: send {', '.join(needed)} and seq.")
    if missing := [name for name in needed if name not in columns]:
        raise RefusedError(f"Column {missing[0]!r} is missing: send {', '.join(needed)}.")


def _ids(column: pa.Array, longest: int) -> tuple[list[str], NDArray[np.int64]]:
    if not len(column):
        return [], np.empty(0, np.int64)
    encoded = pa.types.is_dictionary(column.type)
    text = column.type.value_type if encoded else column.type
    if text not in (pa.string(), pa.large_string(), pa.string_view()):
        raise RefusedError(f"Column 'series' must hold strings, not {text}.")
    for chunk in column.chunks if isinstance(column, pa.ChunkedArray) else [column]:
        if text == pa.string_view() and (views := chunk.dictionary if encoded else chunk):
            # Views may all point at one huge string, so measure them before anything reads it.
            _check_lengths(np.frombuffer(views.buffers()[1], np.uint32)[::4][: len(views)], longest)
    column.validate(full=True)
    column = column.dictionary_encode()
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if encoded:  # the sender's dictionary may hold unused or repeated entries
        used = column.indices.dictionary_encode()
        distinct = column.dictionary.cast(pa.large_string()).take(used.dictionary).dictionary_encode()
        indices, names = distinct.indices.take(used.indices), distinct.dictionary
    else:
        indices, names = column.indices, column.dictionary.cast(pa.large_string())
    if indices.null_count:
        raise RefusedError("A stream id is null.")
    _check_lengths(pc.binary_length(names).to_numpy(), longest)
    return names.to_numpy(zero_copy_only=False).tolist(), indices.to_numpy().astype(np.int64)


def _check_lengths(lengths: NDArray[Any], longest: int) -> None:
    if (found := lengths.max(initial=0)) > longest:
        raise RefusedError(f"A stream id has {found:,} bytes, and max_id_bytes is {longest:,}.")
    if not lengths.all():
        raise RefusedError("A stream id is empty or null.")


def _numbers(name: str, column: pa.Array, missing: Sequence[float]) -> NDArray[np.float64]:
    kind = column.type
    if not (pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_null(kind)):
        raise RefusedError(f"Column {name!r} must hold numbers, not {kind}.")
    if missing or kind != pa.float64():
        return Numbers(missing=tuple(missing)).column(column)
    return np.asarray(column.to_numpy(zero_copy_only=False))


def _seqs(column: pa.Array) -> NDArray[np.int64]:
    if not len(column):
        return np.empty(0, np.int64)
    if pa.types.is_integer(column.type) and not column.null_count:
        seqs = column.to_numpy(zero_copy_only=False)
        if seqs.min() >= 0 and seqs.max() <= LARGEST_SEQ:
            return np.array(seqs, np.int64)
    raise RefusedError("Column 'seq' must hold whole numbers from 0 to 2^62, with no nulls.")


def _too_large(message: str) -> RefusedError:
    return RefusedError(message, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)


def to_arrow(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue().to_pybytes())
