"""Numbers from a pipe's cells. Unlike a file, a pipe goes on after a cell that cannot be read."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from garbf.arrays import Floats
from garbf.errors import InputError
from garbf_jobs.data.cells import CellError, listing
from garbf_jobs.data.numbers import Numbers
from garbf_jobs.data.spec import DataSpec


class Figures:
    def __init__(self, spec: DataSpec) -> None:
        self._numbers, self._unsure = Numbers(spec.decimal or ".", spec.missing), not spec.decimal
        self._plain = rf"^-?\d+([{spec.decimal or '.'}]\d+)?(e[-+]?\d+)?$"

    def read(self, cells: pa.Array, lenient: bool) -> tuple[Floats, int]:
        """The numbers, and how many cells became gaps for being none. Unless `lenient`, one is an error."""
        try:
            return self._strictly(cells), 0
        except InputError:
            if not lenient:
                raise
        odd = cells.filter(pc.invert(pc.match_substring_regex(cells, self._plain))).unique()
        bad = pc.is_in(cells, odd.filter(np.array([self._fails(odd[at : at + 1]) for at in range(len(odd))])))
        return self._strictly(pc.if_else(bad, None, cells)), bad.true_count

    def _strictly(self, cells: pa.Array) -> Floats:
        if self._unsure and cells.type == pa.string() and pc.match_substring(cells, ",").true_count:
            raise InputError("a comma in a number may mark decimals or thousands: set --decimal to , or .")
        try:
            return self._numbers.column(cells)
        except CellError as error:
            cell = listing([cells[error.index].as_py()])
            raise InputError(f"{cell} is not a number; if it means no value, set --missing {cell}") from None

    def _fails(self, cell: pa.Array) -> bool:
        try:
            self._strictly(cell)
        except InputError:
            return True
        return False
