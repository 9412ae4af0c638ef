"""The service's checkpoint: an `.npz` of the directory and of stream states, in parts.

Parts are taken one at a time between batches, so each notes the log record that it is current to.
"""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from garbf.errors import SetupError
from garbf.files import publish, sync

_NAME = "checkpoint.npz"


class Part(NamedTuple):
    slots: range
    record: int


class Writer:
    """Builds a checkpoint beside the last one, which stays in force until `commit`."""

    def __init__(
        self, folder: Path, record: int, names: list[str | None], cursors: NDArray[np.int64]
    ) -> None:
        self._path = folder / _NAME
        self._draft = self._path.with_suffix(".draft")
        self._archive = zipfile.ZipFile(self._draft, "w")
        self._record, self._names, self._cursors = record, names, cursors
        self._parts: list[tuple[int, int, int, int]] = []

    def add(self, part: Part, states: NDArray[np.void]) -> None:
        self._write(f"part-{len(self._parts)}", states)
        self._parts.append((part.slots.start, part.slots.stop, part.slots.step, part.record))
        sync(self._draft)  # one flush of everything at the end would hold up the log's

    def commit(self) -> None:
        self._write("record", np.array(self._record))
        self._write("parts", np.array(self._parts, np.int64).reshape(-1, 4))
        self._write("names", np.frombuffer(orjson.dumps(self._names), np.uint8))
        self._write("cursors", self._cursors)
        self._archive.close()
        publish(self._draft, self._path)

    def discard(self) -> None:
        with suppress(OSError, ValueError):
            self._archive.close()
        self._draft.unlink(missing_ok=True)

    def _write(self, name: str, array: NDArray[Any]) -> None:
        with self._archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array(member, array, allow_pickle=False)


class Checkpoint:
    def __init__(self, arrays: Any) -> None:
        self._arrays = arrays
        self.record = int(arrays["record"])
        """The log record that the directory is current to. No part is older."""
        self.parts = [Part(range(*slots), record) for *slots, record in arrays["parts"].tolist()]

    def directory(self) -> tuple[list[str | None], NDArray[np.int64]]:
        return orjson.loads(self._arrays["names"].tobytes()), self._arrays["cursors"]

    def states(self, part: int) -> NDArray[np.void]:
        return np.asarray(self._arrays[f"part-{part}"])


@contextmanager
def load(folder: Path) -> Iterator[Checkpoint | None]:
    path = folder / _NAME
    if not path.exists():
        yield None
        return
    try:
        # A record's header names every array of a stream, which passes NumPy's limit for ensembles.
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, max_header_size=2**20) as arrays:
            yield Checkpoint(arrays)
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError) as error:
        raise SetupError(f"{path} is damaged ({error}): restore the folder from a backup.") from None
