"""Arrays that move to a temporary file when they are large, so that data may exceed memory."""

import io
import mmap
import tempfile
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

IN_MEMORY_BYTES = 16 << 20
CHUNK = 1 << 18


class _Mapping(mmap.mmap):
    """Marks the mappings made here, which are shared with their file and so safe to release."""


class Spill:
    """An array that is built by appending."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype = np.dtype(dtype)
        self._file: IO[bytes] = io.BytesIO()

    def append(self, part: NDArray[Any]) -> None:
        if isinstance(self._file, io.BytesIO) and self._file.tell() + part.nbytes > IN_MEMORY_BYTES:
            held, self._file = self._file, tempfile.TemporaryFile()  # noqa: SIM115
            self._file.write(held.getbuffer())
        self._file.write(np.ascontiguousarray(part, self._dtype).ravel().data)

    def finish(self) -> NDArray[Any]:
        if isinstance(self._file, io.BytesIO):
            return np.frombuffer(self._file.getbuffer(), self._dtype)
        with self._file as file:  # the mapping outlives the file, which has no name to clean up
            file.flush()
            return np.ndarray(file.tell() // self._dtype.itemsize, self._dtype, _Mapping(file.fileno(), 0))


def full(size: int, value: float, dtype: DTypeLike) -> NDArray[Any]:
    """Like `np.full`. Writing it out reports a full disk now, where a sparse file would crash later."""
    spill, filler = Spill(dtype), np.full(min(size, CHUNK), value, dtype)
    for start in range(0, size, CHUNK):
        spill.append(filler[: size - start])
    return spill.finish()


def chunks(size: int, *arrays: NDArray[Any] | None, length: int = CHUNK) -> Iterator[slice]:
    """Slices that cover `size` items. After each, the pages of `arrays` leave this process's memory."""
    for start in range(0, size, length):
        yield slice(start, min(start + length, size))
        release(*arrays)


def release(*arrays: NDArray[Any] | None) -> None:
    """Hand the pages of spilled arrays back to the system's file cache. No value changes."""
    for array in arrays:
        owner: object = array
        while isinstance(owner, np.ndarray):
            owner = owner.base
        if isinstance(owner, _Mapping):
            owner.madvise(mmap.MADV_DONTNEED)
