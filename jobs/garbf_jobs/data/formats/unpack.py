"""Makes a plain, seekable copy of a file that is compressed, piped, or in another encoding than UTF-8."""

import codecs
import io
import shutil
import zipfile
from pathlib import Path
from typing import IO

import pyarrow as pa

from garbf.errors import InputError
from garbf_jobs.data.cells import listing

MAX_EXPANSION = 500
_FREE_BYTES = 64 << 20  # any file may unpack to this much
_ENCODINGS = ["utf_16", "utf_16_le", "utf_32", "cp1252", "cp1251", "cp932", "gb18030", "cp949"]
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh9": "bz2", b"\x28\xb5\x2f\xfd": "zstd"}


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
    notes, head = [], head_of(path, 1 << 18)
    if encoding is None and "\ufffd" not in head.decode(errors="replace")[:-1] and b"\0" not in head[:2]:
        encoding = "utf-8"  # a detector can take good UTF-8 for something else
    elif encoding is None:
        from charset_normalizer import from_bytes

        # Of equally likely encodings, the commonest comes first.
        matches = from_bytes(head, cp_isolation=_ENCODINGS)
        fits = {
            name.replace("-", "_"): match.chaos for match in matches for name in match.could_be_from_charset
        }
        if not fits:
            raise InputError("it is neither text nor in a known format. If it is text, set `encoding`")
        encoding = min(fits, key=lambda name: (fits[name], _ENCODINGS.index(name)))
        notes.append(f"The encoding looks like {encoding}. If names are garbled, set `encoding`.")
    if codecs.lookup(encoding).name == "utf-8":
        return path, notes
    with path.open("rb") as raw, target.open("w", encoding="utf-8", newline="") as copy:
        shutil.copyfileobj(io.TextIOWrapper(raw, encoding, newline=""), copy)
    return target, notes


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
