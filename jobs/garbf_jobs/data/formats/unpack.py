"""Makes a plain, seekable copy of a file that is compressed, piped, or in another encoding than UTF-8."""

import shutil
import zipfile
from pathlib import Path
from typing import IO

import chardet
import pyarrow as pa

from garbf.errors import InputError
from garbf_jobs.data.cells import listing

MAX_EXPANSION = 500
_FREE_BYTES = 64 << 20  # any file may unpack to this much
# A few letters among numbers are too little to tell one national code page from another.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_COMPRESSIONS |= {b"BZh%d" % level: "bz2" for level in range(1, 10)}


def head_of(path: Path, size: int = 8) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def unpack(path: Path, target: Path) -> Path:
    if not path.is_file():
        with path.open("rb") as pipe, target.with_suffix(".pipe").open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
        path = target.with_suffix(".pipe")
    head, limit = head_of(path), max(_FREE_BYTES, MAX_EXPANSION * path.stat().st_size)
    for magic, compression in _COMPRESSIONS.items():
        if head.startswith(magic):
            return _copy(pa.input_stream(str(path), compression), target, limit)
    if head.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
            if len(names) == 1:
                return _copy(archive.open(names[0]), target, limit)
            if not {"[Content_Types].xml", "mimetype"}.intersection(names):
                raise InputError(f"it is an archive of {listing(names, 3)}. Unpack it, and name the folder")
    return path


def as_utf8(path: Path, target: Path, encoding: str | None) -> tuple[Path, list[str]]:
    """The file in UTF-8, and a note if its encoding was a guess."""
    found = encoding or chardet.detect(head_of(path, 1 << 17), include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise InputError("it is neither text nor in a known format. If it is text, set `encoding`")
    if found.lower() in ("ascii", "utf-8", "utf-8-sig"):
        return path, []
    with (
        path.open(encoding=found, newline="") as text,
        target.open("w", encoding="utf-8", newline="") as copy,
    ):
        shutil.copyfileobj(text, copy)
    return target, [] if encoding else [f"The text is read as {found}. If names are garbled, set `encoding`."]


def _copy(source: IO[bytes], target: Path, limit: int) -> Path:
    with source, target.open("wb") as copy:
        while block := _read(source):
            if copy.write(block) and copy.tell() > limit:
                raise InputError(f"it unpacks to more than {MAX_EXPANSION} times its size. Unpack it first")
    return target


def _read(source: IO[bytes]) -> bytes:
    try:
        return source.read(1 << 20)
    except OSError as error:
        raise InputError(f"it is damaged or cut short: {error}") from None
