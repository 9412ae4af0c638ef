"""Reads delimited text in blocks, every cell as text. Arrow parses the blocks that are tidy."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from garbf.errors import InputError
from garbf_jobs.data.cells import CellError, Kind, kind_of, listing
from garbf_jobs.data.frame import Frame, find_frame, is_comment, split
from garbf_jobs.data.spec import DataSpec
from garbf_jobs.data.table import SAMPLE_ROWS, Piece, Table, name_columns

MAX_LINE = 16 << 20
_BLOCK = 2 << 20
_EDGE = 1 << 17  # bytes at either end that are searched for titles and footers
_LINE = re.compile(rb"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+")
_RECORD = re.compile(rb'(?:"[^"]{0,2000}"|[^\r\n])*+(?:\r*\n|\r|$)')

csv.field_size_limit(MAX_LINE)  # under a wrong delimiter, a whole line is one field


def read_text(path: Path, title: str, spec: DataSpec) -> Table:
    """Read a file that is in UTF-8."""
    with path.open("rb") as file:
        first = 3 if file.read(3) == b"\xef\xbb\xbf" else 0
    size = path.stat().st_size
    head: list[bytes] = []
    for block in _blocks(path, first, size, _EDGE):
        head += filter(None, _RECORD.findall(block))
        if len(head) > 500 or sum(map(len, head)) > _BLOCK and len(head) > 3:  # noqa: RUF021
            break
    lines = [re.sub("[\r\n]+", " ", line.decode().rstrip("\r\n")) for line in head[: 2 * SAMPLE_ROWS]]
    frame = find_frame(lines, spec)
    start = first + sum(map(len, head[: frame.start]))
    end, footer = _find_end(path, start, size, frame, lines[frame.start :])

    header = frame.header
    if not any(header) and len({len(split(line, frame.delimiter)) for line in lines[frame.start :][:50]}) > 2:
        rows = (line for block in _blocks(path, start, end, _BLOCK) for line in block.decode().splitlines())
        header = [""] * max(
            (len(split(line, frame.delimiter)) for line in rows), default=1
        )  # a series a row, unpadded
    names, unnamed = name_columns(header)
    notes = []
    if skipped := [line for line in frame.skipped if not line.lower().startswith("sep=")]:
        notes.append(f"Skipped above the rows: {listing(skipped, 3)}. `header` sets the line of names.")
    if footer:
        notes.append(f"Skipped below the rows: {listing(footer, 3)}.")
    parse = _Parser(frame, names, notes)

    def pieces(columns: Sequence[str]) -> Iterator[Piece]:
        return (partial(parse, block) for block in _blocks(path, start, end, _BLOCK))

    sample = parse(top := next(_blocks(path, start, end, max(_EDGE, sum(map(len, head)))), b""))
    if not len(sample):
        raise InputError("it has no rows of numbers")
    length = len(sample) * (end - start) / len(top)
    return Table(title, sample[:SAMPLE_ROWS], length, pieces, unnamed, frame.delimiter, notes)


def _blocks(path: Path, start: int, end: int, size: int) -> Iterator[bytes]:
    """Runs of whole rows."""
    with path.open("rb") as file:
        length = size
        while start < end:
            file.seek(start)
            block = file.read(min(length, end - start))
            cut = len(block) if len(block) < length else _last_row_end(block)
            if cut:
                yield block[:cut]
                start, length = start + cut, size
            elif length > MAX_LINE:
                raise InputError(f"a line is longer than the limit of {MAX_LINE >> 20} MB")
            elif not block:
                raise InputError("it shrank while it was being read")
            else:
                length *= 2


def _last_row_end(block: bytes) -> int:
    """Where the last line ends that leaves no quotation open."""
    cut = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
    opening = block.rfind(b'"', max(cut - 2000, 0), cut)
    if opening > 0 and block[opening - 1] in b",;\t|\n" and block[opening + 1] not in b",;\t|\r\n":
        return block.rfind(b"\n", 0, opening) + 1
    return cut


def _find_end(path: Path, start: int, size: int, frame: Frame, body: list[str]) -> tuple[int, list[str]]:
    """Where the rows end, and the lines of text after them."""
    with path.open("rb") as file:
        begin = file.seek(max(start, size - _EDGE))
        tail = _LINE.findall(file.read())[begin > start :]
    earlier = [*body[:-5][:200], *(line.decode(errors="replace") for line in tail[-100:-5])]
    labels = {line.split(frame.delimiter, 1)[0].strip(' "') for line in earlier}
    end = size
    footer: list[str] = []
    for raw in reversed(tail):
        line = raw.decode(errors="replace").strip("\r\n\x1a\0")
        torn = not footer and any(frame.header) and any(split(line, frame.delimiter)[len(frame.header) :])
        if not (torn or frame.is_footer(line, labels)) or line.count('"') == 1:
            break
        end -= len(raw)
        if re.search(r"\w", line):
            footer.append(line)
    if sum(Kind.NUMBER in map(kind_of, split(line, frame.delimiter)) for line in footer) > 10:
        return size, []  # too many numbers for a footer: reading them will show what is wrong
    return end, footer[::-1]


class _Parser:
    """Turns a block into rows. It may run on several threads at once."""

    def __init__(self, frame: Frame, names: list[str], notes: list[str]) -> None:
        self._frame, self._names, self._notes = frame, names, notes
        self._options = {
            "parse_options": pyarrow.csv.ParseOptions(
                delimiter=frame.delimiter, newlines_in_values=True, ignore_empty_lines=len(names) > 1
            ),
            "convert_options": pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        }

    def __call__(self, block: bytes) -> pa.RecordBatch:
        if self._frame.delimiter == " ":
            block = _single_spaced(block)
        if len(self._names) == 1:
            block = block.replace(b"\r\r\n", b"\n")
        whole = pyarrow.csv.ReadOptions(
            use_threads=False, block_size=len(block) + 1, column_names=self._names
        )
        try:
            (batch,) = pyarrow.csv.read_csv(pa.py_buffer(block), whole, **self._options).to_batches()
        except ValueError:
            return self._untidy(block)
        return batch if self._is_tidy(batch, block) else self._untidy(block)

    def _is_tidy(self, batch: pa.RecordBatch, block: bytes) -> bool:
        """Whether no row is empty, a comment or a second header, and no quotation spans lines."""
        first = batch.column(0)
        if b'"' in block:
            spaced = self._frame.delimiter.encode() + b' "' in block[:_EDGE]
            broken = np.count_nonzero(np.frombuffer(block, np.uint8)[:-1] == ord("\n")) >= len(batch)
            if spaced or broken:
                return False
        if len(self._names) > 1 and first.null_count:
            blank = first.is_null()
            for column in batch.columns[1:]:
                blank = pc.and_(blank, column.is_null())
            if blank.true_count:
                return False
        if b"#" in block and pc.starts_with(first, "#").true_count:
            return False
        return not pc.equal(first, self._frame.header[0]).true_count

    def _untidy(self, block: bytes) -> pa.RecordBatch:
        frame, width = self._frame, len(self._names)
        rows: list[list[str]] = []
        text = io.StringIO(block.decode(), newline=None)
        for raw in csv.reader(text, delimiter=frame.delimiter, skipinitialspace=True):
            row = [cell.strip() for cell in raw]
            if not any(row) and width > 1:
                if len(row) > 1 and Kind.DATE not in frame.kinds:
                    self._note("Rows with no cell filled were skipped.")
            elif any(row) and row == frame.header[: len(row)]:
                self._note("A repeat of the header was skipped.")
            elif row and is_comment(row[0]) and not self._is_labelled(row):
                continue
            else:
                self._check(row, len(rows))
                rows.append(row[:width] + [""] * (width - len(row)))
        columns = zip(*rows, strict=True) if rows else [()] * width
        arrays = [pa.array([cell or None for cell in column], pa.string()) for column in columns]
        return pa.record_batch(arrays, self._names)

    def _is_labelled(self, row: list[str]) -> bool:
        """Whether a row only looks like a comment, as that of the series `#1` does."""
        return self._frame.kinds[0] is Kind.TEXT and self._frame.is_data(row) and row[0] != "#"

    def _check(self, row: list[str], index: int) -> None:
        width, delimiter = len(self._names), self._frame.delimiter
        if any(row[width:]):
            raise CellError(
                f"{listing([delimiter.join(row)])} has {len(row)} cells, but the table has {width} columns. "
                "Correct the row, or set `delimiter` or `header`",
                index,
            )
        swallowed = (split(line, delimiter) for cell in row for line in cell.split("\n")[1:3])
        if any(len(line) == width > 1 and self._frame.is_data(line) for line in swallowed):
            raise CellError(f"a quotation mark is left open in {listing([delimiter.join(row)])}", index)
        if row and len(row) < width and any(self._frame.header[len(row) :]):
            self._note(
                f"Some rows are short, and their last cells are gaps: {listing([delimiter.join(row)])}."
            )

    def _note(self, note: str) -> None:
        if not any(known[:20] == note[:20] for known in self._notes):
            self._notes.append(note)


def _single_spaced(block: bytes) -> bytes:
    block = block.replace(b"\t", b" ").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    while b"  " in block:
        block = block.replace(b"  ", b" ")
    return block.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")
