"""Finds the files that a job names, and reads them into one data set."""

import glob
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from garbf.errors import InputError
from garbf_jobs.data.cells import listing
from garbf_jobs.data.columns.roles import named_ids
from garbf_jobs.data.dataset import Dataset, concatenate
from garbf_jobs.data.formats import SUFFIXES, naming, open_file
from garbf_jobs.data.layouts import read_table
from garbf_jobs.data.spec import DataSpec
from garbf_jobs.data.spill import disk_folder
from garbf_jobs.data.table import Piece, Table

_OUTPUT_MARKS = ("journal.sqlite", "service.json")
_PAPERWORK = re.compile(r"(readme|licen[cs]e|copying|notice|changelog)(\b|_)", re.I)


def find_files(spec: DataSpec, folder: Path, notes: list[str] | None = None) -> list[Path]:
    """Every file that `load` would read. What a folder holds besides is added to `notes`."""
    patterns = [spec.path] if isinstance(spec.path, str) else spec.path
    if not patterns:
        raise InputError("[data] needs a `path` or a `generator`")
    found = (_find(pattern, folder, [] if notes is None else notes) for pattern in patterns)
    return list(dict.fromkeys(path for paths in found for path in paths))


def read_files(spec: DataSpec, folder: Path) -> Dataset:
    notes: list[str] = []
    paths = find_files(spec, folder, notes)
    titles = _titles(paths)
    with tempfile.TemporaryDirectory(prefix="garbf-", dir=disk_folder()) as scratch:

        def opened(index: int) -> Table | Dataset:
            with naming(str(paths[index])):
                return open_file(paths[index], titles[index], spec, Path(scratch, str(index)))

        def read(index: int, source: Table | Dataset) -> Dataset:
            with naming(str(paths[index])):
                return source if isinstance(source, Dataset) else read_table(source, spec)

        first = opened(0)
        if len(paths) == 1:
            dataset = read(0, first)
        elif _is_long(first, spec) and (whole := _join([first, *map(opened, range(1, len(paths)))])):
            with naming(f"{listing(titles, 3)}, read as one table"):
                dataset = read_table(whole, spec)
        else:
            parts = (read(index, opened(index) if index else first) for index in range(len(paths)))
            dataset = concatenate(_titled(part, title) for part, title in zip(parts, titles, strict=True))
    return replace(dataset, notes=(*notes, *(_merged(dataset.notes) if paths[1:] else dataset.notes)))


def _find(pattern: str, folder: Path, notes: list[str]) -> list[Path]:
    if "://" in pattern:
        raise InputError(f"{pattern} is a URL. Download it, and give its path")
    path = folder / pattern
    if not path.exists():
        expanded = os.path.expandvars(Path(pattern).expanduser())
        if not (path := folder / expanded).exists():
            matches = sorted(glob.glob(expanded, root_dir=folder, recursive=True))  # noqa: PTH207
            if found := [folder / match for match in matches if (folder / match).is_file()]:
                return _without_output(found, notes) or found
            unset = re.search(r"\$\{?(\w+)", expanded)
            raise InputError(f"no file matches {path}" + (f": {unset[1]} is not set" if unset else ""))
    if not path.is_dir():
        return [path]
    visible = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and not any(part.startswith((".", "_", "~$")) for part in file.relative_to(path).parts)
    ]
    found = [file for file in visible if file.suffix.lower() in SUFFIXES and not _PAPERWORK.match(file.name)]
    if not found:
        raise InputError(f"the folder {path} has no data files")
    if skipped := sorted(file.name for file in set(visible) - set(found)):
        notes.append(f"Skipped {listing(skipped, 4)}: not data.")
    return _without_output(found, notes) or found


def _without_output(files: list[Path], notes: list[str]) -> list[Path]:
    """A job whose results lie among its data must not read them on its next run."""
    folders = {folder for parent in {file.parent for file in files} for folder in (parent, *parent.parents)}
    ours = {folder for folder in folders if any((folder / mark).exists() for mark in _OUTPUT_MARKS)}
    kept = [file for file in files if ours.isdisjoint(file.parents)] if ours else files
    if 0 < len(kept) < len(files):
        notes.append(f"Skipped {listing(sorted(folder.name for folder in ours), 4)}: garbf's own output.")
    return kept


def _titles(paths: list[Path]) -> list[str]:
    """Each path from the folder that all share, without its suffixes unless they tell it from another."""
    shared = os.path.commonpath([os.path.normpath(path.absolute().parent) for path in paths])
    full = [os.fsencode(os.path.relpath(path, shared)).decode(errors="replace") for path in paths]
    bare = [re.sub(r"(?i)(\.[a-z]\w*)?(\.(gz|bz2|zst|zip))?$", "", name, count=1) or name for name in full]
    return bare if len(set(bare)) == len(bare) else full


def _is_long(source: Table | Dataset, spec: DataSpec) -> bool:
    """Whether rows say whose they are, so that one series may continue in the next file."""
    return isinstance(source, Table) and bool(named_ids(source, (), None) if spec.id is None else spec.id)


def _join(sources: list[Table | Dataset]) -> Table | None:
    tables = [source for source in sources if isinstance(source, Table)]
    if len(tables) < len(sources) or any(set(table.names) != set(tables[0].names) for table in tables):
        return None

    def pieces(columns: Sequence[str]) -> Iterator[Piece]:
        for table in tables:
            yield from table.pieces(columns)
            whole.notes += [f"{table.title}: {note}" for note in table.notes]

    whole = replace(
        tables[0],
        length=sum(table.length for table in tables),
        counted=all(table.counted for table in tables),
        pieces=pieces,
        notes=[f"The {len(tables):,} files are read as one table."],
    )
    return whole


def _titled(part: Dataset, title: str) -> Dataset:
    names = [title] if len(part) == 1 else [f"{title}/{name}" for name in part.names]
    return replace(part, names=names, notes=tuple(f"{title}: {note}" for note in part.notes))


def _merged(notes: Sequence[str]) -> list[str]:
    """At most three notes of a kind, so that a thousand files do not fill the screen."""
    seen: Counter[str] = Counter()
    kept = []
    for note in notes:
        kind = note.partition(": ")[2][:16]
        seen[kind] += 1
        kept += [note] if seen[kind] <= 3 else []
    return kept + [f"Notes like these on other files: {len(notes) - len(kept):,}."] * (len(kept) < len(notes))
