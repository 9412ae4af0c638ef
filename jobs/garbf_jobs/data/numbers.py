"""Turns columns into float64, however their numbers are spelled."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from garbf.errors import InputError
from garbf_jobs.data.cells import MISSING, CellError, listing
from garbf_jobs.data.spec import DataSpec, missing_codes
from garbf_jobs.data.table import Table, flat, is_text

_EITHER = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")  # 1,234 may be a thousand or so, or one and a bit
_RESPELLINGS = (
    (r"^\s+|\s*([%$€£¥]|°[cfCF]?)\s*|\s+$", ""),
    ("[−–]", "-"),
    (r"^\((.*)\)$", r"-\1"),
    (r"^(.*\d)-$", r"-\1"),
    (r"(\d)d([-+]?\d)", r"\1e\2"),
)


@dataclass(frozen=True)
class Numbers:
    """One table's way of writing numbers."""

    decimal: str = "."
    missing: tuple[float | str, ...] = ()

    def matrix(self, batch: pa.RecordBatch, names: Sequence[str]) -> NDArray[np.float64]:
        """[row, column]"""
        try:
            return self.read([batch[name] for name in names]).T
        except CellError as error:
            column, row = divmod(error.index, len(batch))
            raise CellError(f"in column {names[column]!r}, {error}", row) from None

    def read(self, columns: Sequence[pa.Array]) -> NDArray[np.float64]:
        """The columns as the rows of a matrix. A `CellError` counts its index along those rows."""
        if len(columns) > 1 and all(is_text(column.type) for column in columns):
            joined = pa.concat_arrays([column.cast(pa.string()) for column in columns])
            return self.column(joined).reshape(len(columns), -1)
        rows = []
        for place, column in enumerate(columns):
            try:
                rows.append(self.column(column))
            except CellError as error:
                raise CellError(str(error), place * len(column) + error.index) from None
        return rows[0][None] if len(rows) == 1 else np.stack(rows)

    def column(self, cells: pa.Array) -> NDArray[np.float64]:
        cells = flat(cells)
        numbers = self._parse(cells) if is_text(cells.type) else cells.cast(pa.float64(), safe=False)
        values: NDArray[np.float64] = numbers.to_numpy(zero_copy_only=False)
        codes = np.array(missing_codes(self.missing), np.float32 if cells.type == pa.float32() else float)
        return np.where(np.isin(values, codes), np.nan, values) if len(codes) else values

    def _parse(self, cells: pa.Array) -> pa.Array:
        """Plain numbers take the first step, and only odd spellings pay for the last."""
        if self.decimal == ".":
            with contextlib.suppress(pa.ArrowInvalid):
                cells[:256].cast(pa.float64())  # a cast that fails on every cell is slow
                return cells.cast(pa.float64())
        text = pc.ascii_lower(pc.ascii_trim_whitespace(cells))
        markers = pa.array([*MISSING, *(str(word).strip().lower() for word in self.missing)], text.type)
        text = pc.if_else(pc.is_in(text, markers), None, text)
        if self.decimal == "." or not pc.any(pc.match_substring(text, ".")).as_py():
            with contextlib.suppress(pa.ArrowInvalid):
                return (text if self.decimal == "." else pc.replace_substring(text, ",", ".")).cast("f8")
        return self._respell(text, cells)

    def _respell(self, text: pa.Array, cells: pa.Array) -> pa.Array:
        text = pc.utf8_normalize(text, "NFKC")
        for old, new in (*_RESPELLINGS, ("^true$", "1"), ("^false$", "0")):
            text = pc.replace_substring_regex(text, old, new)
        group, mark = ("[,'’ ]", r"\.") if self.decimal == "." else ("[.'’ ]", ",")
        whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})"
        valid = rf"^[-+]?(({whole}({mark}\d*)?|{mark}\d+)(e[-+]?\d+)?|inf|infinity)$"
        if (index := pc.index(pc.match_substring_regex(text, valid), False).as_py()) >= 0:
            cell = listing([cells[index].as_py()])
            raise CellError(
                f"{cell} is not a number with the decimal mark {self.decimal!r}. Correct it, set "
                f"missing = [{cell}] if it means no value, or leave the column out of `columns`",
                index,
            )
        return pc.replace_substring(pc.replace_substring_regex(text, group, ""), ",", ".").cast("f8")


def choose_numbers(table: Table, columns: Sequence[str], spec: DataSpec) -> Numbers:
    """Finds the decimal mark from the cells of `columns` that can be read only one way."""
    if spec.decimal:
        return Numbers(spec.decimal, spec.missing)
    votes, unsure = {".": 0, ",": 0}, {}
    text = [name for name in columns if is_text(table.sample[name].type)]
    for cell in (cell for name in text for cell in table.cells(name)):
        marks = re.findall("[.,]", cell)
        if _EITHER.fullmatch(cell):
            unsure[marks[0]] = cell
        elif marks and re.search(r"\d", cell):
            repeated = marks.count(marks[-1]) > 1
            votes["," if (marks[-1] == ",") != repeated else "."] += 1
    if votes[","] > votes["."]:
        table.notes.append("Numbers have a decimal comma.")
        return Numbers(",", spec.missing)
    if not votes["."] and unsure:
        mark, cell = min(unsure.items())
        # Tables with commas between cells have decimal points. Those with semicolons may have either mark.
        if table.delimiter == ";" or (mark == "," and table.delimiter != ","):
            raise InputError(
                f'the {mark!r} in {cell!r} may mark decimals or thousands. Set decimal = "," or decimal = "."'
            )
        if mark == ",":
            table.notes.append(f'The comma in {cell!r} marks thousands; if not, set decimal = ",".')
    return Numbers(".", spec.missing)
