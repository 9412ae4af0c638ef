"""CSV and JSON lines: recognised from their first lines, read a block at a time, and answered in kind."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from typing import IO, Any, Protocol

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pydantic_core

from garbf.errors import InputError
from garbf_jobs.data.cells import Kind, kind_of, listing
from garbf_jobs.data.frame import NO_DELIMITER, split
from garbf_jobs.service.answers import to_json
from garbf_jobs.service.pipe.roles import Hints, Roles, Rows, is_familiar
from garbf_jobs.spreadsheet import write_csv

_MOST_LINES_ABOVE = 100
_MARKS = "\t;|, "

notices = logging.getLogger("garbf")


class Format(Protocol):
    roles: Roles

    def read(self, block: bytes, lenient: bool) -> Rows:
        """See `Roles.rows`."""

    def write(self, table: pa.Table, sink: IO[bytes]) -> None: ...


def recognise(
    blocks: Iterator[bytes], inputs: Sequence[str], hints: Hints
) -> tuple[Format, int, bytes] | None:
    """Read up to the first row. Return its format, its line number, and its block from there on."""
    above: list[str] = []
    number = 0
    for block in blocks:
        for found in re.finditer(rb".*\n", block):
            number += 1
            line = found[0].decode().strip(" \n")
            if line.startswith("#") or not (line or above):
                continue
            if "\0" in line:
                raise InputError("The input is not text. For UTF-16, set --encoding.")
            if re.match(r"\[\s*(\{|$)|\{$", line):
                raise InputError("The input is one JSON document, and a pipe needs an object on each line.")
            form = (
                JsonLines(line, inputs, hints) if line.startswith("{") else Csv.at(line, above, inputs, hints)
            )
            if form:
                notices.info("%s", form.roles)
                return form, number, block[found.start() :]
            above += [line] if re.search(r"\w", line) else []
            if len(above) > _MOST_LINES_ABOVE:
                raise InputError(f"The first {number} lines have no row of numbers.")
    if len(above) > 1:
        raise InputError(f"The input has no row of numbers: {listing(above, 3)}.")
    return None


class Csv:
    def __init__(self, delimiter: str, names: list[str], first: list[str], roles: Roles) -> None:
        self.roles = roles
        self._delimiter, self._started = delimiter, False
        self._keys = [str(at) for at in range(len(first))]
        self._header = names

    @classmethod
    def at(cls, line: str, above: list[str], inputs: Sequence[str], hints: Hints) -> "Csv | None":
        """The format of a table that starts at `line`, if that is a row."""
        delimiter = _delimiter(line, above[-1] if above else "", hints.data.decimal)
        first = split(line, delimiter)
        kinds = [Kind.EMPTY if cell in hints.data.missing else kind_of(cell) for cell in first]
        rows = {text: split(text, delimiter) for text in reversed(above)}
        fitting = [text for text, row in rows.items() if len(row) == len(first) and row.count("") <= 1]
        header = max(fitting, key=lambda text: is_familiar(rows[text]), default="")
        names = rows.get(header, [])
        empty = kinds.count(Kind.EMPTY)
        gap = empty if len(first) == 1 else 0 < empty < len(first) and names and all(names[1:])
        titled = delimiter == " " and kinds.count(Kind.TEXT) > 1
        if not any(first) or titled or not (Kind.NUMBER in kinds or gap):
            return None
        if above and not header and any(mark in above[-1] for mark in _MARKS.strip(" ")):
            raise InputError(f"The header {listing(above[-1:])} does not fit the row {listing([line])}.")
        if skipped := [text for text in above if text != header]:
            notices.info("Skipped above the rows: %s.", listing(skipped, 3))
        return cls(delimiter, names, first, Roles(names, first, inputs, hints))

    def read(self, block: bytes, lenient: bool) -> Rows:
        if self._delimiter == " ":
            block = re.sub(rb"(?m)^ +| +$| +(?= )", b"", block)
        if b"#" in block and 0 not in self.roles.ids:
            block = re.sub(rb"(?m)^#.*\n", b"", block)
        table = pyarrow.csv.read_csv(
            pa.py_buffer(block or b"\n"),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(block) + 2, column_names=self._keys),
            pyarrow.csv.ParseOptions(
                delimiter=self._delimiter,
                ignore_empty_lines=len(self._keys) > 1 or not block,
                invalid_row_handler=_skip_blank,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(self._keys, pa.string())),
        )
        cells = [pc.ascii_trim_whitespace(column.combine_chunks()) for column in table.columns]
        if len(cells) > 1 and (filled := _any(pc.not_equal(column, "") for column in cells)).false_count:
            cells = [column.filter(filled) for column in cells]
        if self._header and pc.equal(cells[-1], self._header[-1]).true_count:
            rows = _any(map(pc.not_equal, cells, self._header))
            cells = [column.filter(rows) for column in cells]
        return self.roles.rows(cells.__getitem__, lenient)

    def write(self, table: pa.Table, sink: IO[bytes]) -> None:
        write_csv(table, sink, header=not self._started)
        self._started = True


class JsonLines:
    def __init__(self, line: str, inputs: Sequence[str], hints: Hints) -> None:
        (first,) = _objects(line.encode())
        fields = {key: value for key, value in first.items() if not isinstance(value, bool | list | dict)}
        self._keys = list(fields)
        self.roles = Roles(self._keys, list(map(str, fields.values())), inputs, hints)

    def read(self, block: bytes, lenient: bool) -> Rows:
        rows = _objects(block)
        return self.roles.rows(lambda at: _column([row.get(self._keys[at]) for row in rows]), lenient)

    def write(self, table: pa.Table, sink: IO[bytes]) -> None:
        """Lines are joined from whole columns of text: a dict for each row would cost several times more."""
        if not len(table):
            return
        pieces: list[str | pa.Array] = []
        for name, column in zip(table.column_names, table.columns, strict=True):
            pieces += [f'{"," if pieces else "{"}"{name}":', _json_texts(column.chunk(0))]
        lines = pc.binary_join_element_wise(*pieces, "}\n", "")
        sink.write(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer())


def _json_texts(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return _json_texts(column.dictionary).take(column.indices)
    if column.type in (pa.int64(), pa.float64()):
        listed = to_json(column.to_numpy(zero_copy_only=False))
        return pc.split_pattern(pa.array([listed[1:-1]], pa.string()), ",").values
    return pa.array(map(to_json, column.to_pylist()), pa.string())


def _delimiter(line: str, before: str, decimal: str | None) -> str:
    """The first mark in `line`, preferring one that cuts the line before it into as many cells."""
    if kind_of(line) is Kind.NUMBER and ("," not in before if before else decimal == ","):
        return NO_DELIMITER
    marks = [mark for mark in _MARKS if mark in line]
    shared = [
        mark for mark in marks if mark != " " and len(split(line, mark)) == len(split(before, mark)) > 1
    ]
    return [*shared, *marks, NO_DELIMITER][0]


def _skip_blank(row: pyarrow.csv.InvalidRow) -> str:
    return "error" if row.text.strip() else "skip"


def _any(conditions: Iterator[pa.Array]) -> pa.Array:
    return reduce(pc.or_, conditions)


def _objects(block: bytes) -> list[dict[str, Any]]:
    try:
        rows = list(map(pydantic_core.from_json, filter(bytes.strip, block.splitlines())))
    except ValueError as error:
        raise InputError(f"it is not JSON: {error}") from None
    if set(map(type, rows)) - {dict}:
        raise InputError("it is not a JSON object")
    return rows


def _column(items: list[Any]) -> pa.Array:
    """Anything but plain numbers is read as CSV's cells are."""
    if set(map(type, items)) <= {int, float, type(None)}:
        with suppress(OverflowError, pa.ArrowInvalid):
            return pa.array(items)
    return pa.array([item if item is None else str(item) for item in items], pa.string())
