"""Tells a file's format from its first bytes, and opens it."""

import csv
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from garbf.errors import InputError
from garbf_jobs.data.cells import CellError
from garbf_jobs.data.dataset import Dataset
from garbf_jobs.data.formats.arrays import read_array, read_audio
from garbf_jobs.data.formats.text import read_text
from garbf_jobs.data.formats.tsf import read_tsf
from garbf_jobs.data.formats.unpack import as_utf8, head_of, unpack
from garbf_jobs.data.formats.workbook import copy_sheet
from garbf_jobs.data.spec import DataSpec
from garbf_jobs.data.spill import map_npy
from garbf_jobs.data.table import Table, from_arrow, from_batches, is_text, piece_rows

AUDIO = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf", ".w64", ".sph")
_TEXT = (".csv", ".tsv", ".tab", ".txt", ".dat", ".tsf")
_TYPED = (
    ".parquet",
    ".pq",
    ".arrow",
    ".arrows",
    ".feather",
    ".ipc",
    ".npy",
    ".xlsx",
    ".xlsm",
    ".xls",
    ".ods",
)
SUFFIXES = (*_TEXT, *_TYPED, *AUDIO, ".gz", ".bz2", ".zst", ".zip")


def open_file(path: Path, title: str, spec: DataSpec, scratch: Path) -> Table | Dataset:
    """`scratch` is a free name, beside which copies may be made that a table needs until it is read."""
    suffix = path.suffix.lower()
    path = unpack(path, scratch.with_suffix(".plain"))
    head = head_of(path, 1 << 14)
    if head.startswith(b"PAR1"):
        return _parquet(path, title)
    if head.startswith((b"ARROW1", b"\xff\xff\xff\xff")) and suffix not in AUDIO:
        return _arrow(path, title, pa.ipc.open_file if head.startswith(b"A") else pa.ipc.open_stream)
    if head.startswith(b"\x93NUMPY"):
        try:
            array = map_npy(path)
        except ValueError as error:
            raise InputError(f"it is not a whole array of numbers: {error}") from None
        return (
            from_arrow({name: array[name] for name in array.dtype.names}, title)
            if array.dtype.names
            else read_array(array, title, spec)
        )
    if head.startswith((b"RIFF", b"RIFX", b"RF64", b"fLaC", b"OggS")) or suffix in AUDIO:
        return read_audio(path, title, spec)
    text = scratch.with_suffix(".text")
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        notes = copy_sheet(path, text, spec.sheet)
        spec = spec.model_copy(update={"delimiter": "\t"})
    else:
        if found := re.match(rb"\s*(\{\s*\"|\[\s*([\[{]|-?[\d.]+,)|<[!?h])", head):
            raise InputError(
                f"it is {'HTML or XML' if b'<' in found[1] else 'JSON'}. Save it as CSV or Parquet"
            )
        text, notes = as_utf8(path, text, spec.encoding)
        if suffix == ".tsf" or re.search(rb"(?m)^@frequency", head):
            return read_tsf(text, title, spec)
    table = read_text(text, title, spec)
    table.notes[:0] = notes
    return table


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Reports what is wrong with a source, in our words or a library's, under its name."""
    try:
        yield
    except CellError as error:  # in a table's sample, which starts at its first row
        raise InputError(f"{source}: data row {error.index + 1:,}: {error}") from None
    except UnicodeError as error:
        raise InputError(f'{source}: {error}. Set `encoding`, as in encoding = "cp1252"') from None
    except (InputError, pa.ArrowException, zipfile.BadZipFile, csv.Error) as error:
        raise InputError(f"{source}: {error}") from None


def _parquet(path: Path, title: str) -> Table:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        labels = [field.name for field in file.schema_arrow if is_text(field.type)]
        schema, length = file.schema_arrow, file.metadata.num_rows

    def batches(columns: list[str]) -> Iterator[pa.RecordBatch]:
        with pq.ParquetFile(path, read_dictionary=labels, buffer_size=1 << 16, pre_buffer=False) as file:
            rows = piece_rows(len(columns))
            yield from (batch.select(columns) for batch in file.iter_batches(rows, columns=columns))

    return from_batches(title, schema, length, batches)


def _arrow(path: Path, title: str, opener: type) -> Table:
    def batches(_: list[str]) -> Iterator[pa.RecordBatch]:
        with pa.OSFile(str(path)) as file:
            reader = opener(file)
            indexed = isinstance(reader, pa.ipc.RecordBatchFileReader)
            yield from map(reader.get_batch, range(reader.num_record_batches)) if indexed else reader

    with pa.OSFile(str(path)) as file:
        return from_batches(title, opener(file).schema, None, batches)
