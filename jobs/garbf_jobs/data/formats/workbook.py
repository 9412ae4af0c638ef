"""Copies a worksheet to a text file, so that its titles, footers and dates are read as any table's are."""

import csv
import re
import zipfile
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from garbf.errors import InputError, SetupError
from garbf_jobs.data.cells import listing

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

MAX_UNPACKED = 1 << 30
MAX_CELLS = 100_000_000


def copy_sheet(path: Path, target: Path, sheet: str | None) -> list[str]:
    """Writes the named sheet, or the one with most numbers, with tabs between cells. Returns notes."""
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise SetupError("reading workbooks needs an extra: pip install 'garbf[xlsx]'") from None
    if zipfile.is_zipfile(path):
        _check_size(path)
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"it has no sheet {sheet!r}, only {listing(book.sheet_names)}")
        sheets = {name: _cells(book, name) for name in (book.sheet_names if sheet is None else [sheet])}
    except CalamineError as error:
        raise InputError(f"it is not a readable workbook: {error}") from None
    chosen = max(
        sheets, key=lambda name: sum(type(cell) is float for row in sheets[name][:500] for cell in row)
    )
    rows = sheets[chosen]
    first = min(
        (next(at for at, cell in enumerate(row) if cell != "") for row in rows if set(row) != {""}), default=0
    )
    with target.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter="\t").writerows(map(_spell, row[first:]) for row in rows)
    others = [name for name in sheets if name != chosen and sheets[name]]
    return [f"The sheet {chosen!r} was read. `sheet` picks another: {listing(others)}."] if others else []


def _cells(book: "CalamineWorkbook", name: str) -> list[list[Any]]:
    """A cell that is merged over several rows, as an id or a year often is, holds for each of them."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    rows = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows


def _spell(cell: object) -> object:
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return cell


def _check_size(path: Path) -> None:
    """A sheet is held in memory as a full rectangle, however few of its cells are filled."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
            raise InputError(f"it unpacks to more than the limit of {MAX_UNPACKED >> 30} GB. Save it as CSV")
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                filled = re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', archive.read(name)) or [(b"A", b"1")]
                letters = max({column for column, _ in filled}, key=lambda column: (len(column), column))
                width = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
                if width * int(filled[-1][1]) > MAX_CELLS:
                    raise InputError(f"a sheet spans more than the limit of {MAX_CELLS:,} cells")
