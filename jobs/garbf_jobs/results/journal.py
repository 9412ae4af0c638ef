"""Results as they arrive: Arrow batches in an SQLite file, which survives a kill or a full disk."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from garbf.errors import InputError

FORMAT = 1
"""Of the whole output folder."""

_COMPRESSED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


class Journal:
    def __init__(self, path: Path) -> None:
        self._file = sqlite3.connect(path)
        # One process holds the folder, so the log needs no shared memory and works on a network disk.
        self._file.executescript(
            "PRAGMA locking_mode=EXCLUSIVE; PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL"
        )
        (found,) = self._file.execute("PRAGMA user_version").fetchone()
        if found not in (0, FORMAT):
            self.close()
            raise InputError(f"{path} has format {found}, and this garbf reads {FORMAT}: use another folder")
        self._file.executescript(
            "CREATE TABLE IF NOT EXISTS batches (id INTEGER PRIMARY KEY, name TEXT, arrow BLOB);"
            f"PRAGMA user_version={FORMAT}"
        )

    def append(self, batches: list[tuple[str, pa.RecordBatch]]) -> None:
        """Commit all of these, each under the name of its table, or none."""
        with self._file:
            rows = [(name, _encode(batch)) for name, batch in batches if len(batch)]
            self._file.executemany("INSERT INTO batches (name, arrow) VALUES (?, ?)", rows)

    def read(self, name: str) -> Iterator[pa.RecordBatch]:
        """The batches of one table, oldest first."""
        return map(self.batch, self.numbers(name))

    def numbers(self, name: str) -> list[int]:
        query = "SELECT id FROM batches WHERE name = ? ORDER BY id"
        return [number for (number,) in self._file.execute(query, (name,))]

    def batch(self, number: int) -> pa.RecordBatch:
        (content,) = self._file.execute("SELECT arrow FROM batches WHERE id = ?", (number,)).fetchone()
        return pa.ipc.open_stream(content).read_next_batch()

    def absorb(self, path: Path) -> None:
        """Add the batches of another journal that this one lacks."""
        Journal(path).close()  # checks its format
        self._file.execute("ATTACH ? AS other", (str(path),))
        with self._file:
            self._file.execute(
                "INSERT INTO batches (name, arrow) SELECT name, arrow FROM other.batches "
                "WHERE arrow NOT IN (SELECT arrow FROM main.batches) ORDER BY id"
            )
        self._file.execute("DETACH other")

    def close(self) -> None:
        self._file.close()


def _encode(batch: pa.RecordBatch) -> memoryview:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema, options=_COMPRESSED) as writer:
        writer.write(batch)
    return memoryview(sink.getvalue())
