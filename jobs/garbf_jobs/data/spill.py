"""Arrays that move to a temporary file when they are large, so that data may exceed memory."""

import io
import mmap
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

IN_MEMORY_BYTES = 4 << 20
CHUNK = 1 << 18


class _Mapping(mmap.mmap):
    """Marks the mappings made here, which are shared with their file and so safe to release."""


class Spill:
    """An array that is built in parts."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype = np.dtype(dtype)
        self._file: IO[bytes] = io.BytesIO()
        self._size = 0

    def append(self, part: NDArray[Any]) -> None:
        self.put(self._size, part)

    def put(self, start: int, part: NDArray[Any]) -> None:
        """Writing, unlike storing to a mapping, reports a full disk as an error."""
        self._size = max(self._size, start + part.size)
        if isinstance(self._file, io.BytesIO) and self._size * self._dtype.itemsize > IN_MEMORY_BYTES:
            held, self._file = self._file, tempfile.TemporaryFile(dir=disk_folder())  # noqa: SIM115
            self._file.write(held.getbuffer())
        self._file.seek(start * self._dtype.itemsize)
        self._file.write(np.ascontiguousarray(part, self._dtype).ravel().data)

    def finish(self) -> NDArray[Any]:
        if isinstance(self._file, io.BytesIO):
            return np.frombuffer(self._file.getbuffer(), self._dtype)
        with self._file as file:  # the mapping outlives the file, which has no name to clean up
            file.flush()
            return np.ndarray(self._size, self._dtype, _Mapping(file.fileno(), 0))


def disk_folder() -> str | None:
    """Where large temporary files go. /tmp is often held in memory."""
    return "/var/tmp" if "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK) else None


def map_npy(path: Path) -> NDArray[Any]:
    """The array of a .npy file, read-only, in a mapping that `release` knows."""
    layout = np.lib.format.open_memmap(path, "r")
    with path.open("rb") as file:
        mapping = _Mapping(file.fileno(), 0, access=mmap.ACCESS_READ)
    return np.ndarray(layout.shape, layout.dtype, mapping, layout.offset, layout.strides)


def chunks(size: int, *arrays: NDArray[Any] | None, length: int = CHUNK) -> Iterator[slice]:
    """Slices that cover `size` items. After each, the pages of `arrays` leave this process's memory."""
    for start in range(0, size, length):
        yield slice(start, min(start + length, size))
        release(*arrays)


def release(*arrays: NDArray[Any] | None) -> None:
    """Hand the pages of mapped arrays back to the system's file cache. No value changes."""
    for array in arrays:
        owner: object = array
        while isinstance(owner, np.ndarray):
            owner = owner.base
        if isinstance(owner, _Mapping):
            owner.madvise(mmap.MADV_DONTNEED)
