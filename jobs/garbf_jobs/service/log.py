"""The write-ahead log: numbered records in segment files, each record under a checksum."""

import asyncio
import logging
import os
import struct
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from garbf.errors import SetupError
from garbf.files import sync

_MARK = b"\xf7GRB"
_HEADER = struct.Struct("<4sQII")  # mark, record number, size of the payload, its CRC-32


class Log:
    """Records are numbered from 1. A segment is named after its first record."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.last = 0
        self.failure: OSError | None = None
        """Set once the disk's contents are in doubt. Nothing more is appended until a restart."""
        self._file: BinaryIO | None = None
        self._durable = 0
        self._syncer = ThreadPoolExecutor(1, "garbf-log")

    def recover(self, after: int) -> Iterator[bytes]:
        """Yield every payload past record `after`, cut off a torn tail, and get ready to append."""
        self.last = after
        segments = self._segments(after)
        for path in segments:
            with path.open("r+b") as file:
                end = 0
                for number, payload in _records(file):
                    if number != self.last + 1:
                        raise _missing(self.last + 1, self.folder)
                    self.last, end = number, file.tell()
                    yield payload
                self._cut_tail(file, end, final=path == segments[-1])
                os.fsync(file.fileno())  # a killed server may have left it in the page cache
        if segments and _first(segments[-1]) > self.last + 1:
            raise _missing(self.last + 1, self.folder)
        self._durable = self.last
        self._open(segments[-1] if segments else self._path(after + 1))

    def read(self, after: int, until: int) -> Iterator[tuple[int, bytes]]:
        """Yield records `after` + 1 to `until`. Safe in another thread while appends go on."""
        for path in self._segments(after):
            with path.open("rb") as file:
                records = _records(file)
                while after < until and (record := next(records, None)) and record[0] == after + 1:
                    after += 1
                    yield record
        if after < until:
            raise _missing(after + 1, self.folder)

    def append(self, payload: bytes) -> int:
        """Write a record and return its number, or raise OSError and leave the log as it was."""
        assert self._file
        if self.failure:
            raise OSError(*self.failure.args)
        number = self.last + 1
        rest = memoryview(_HEADER.pack(_MARK, number, len(payload), zlib.crc32(payload)) + payload)
        start = self._file.seek(0, os.SEEK_END)
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            self.failure = error  # stands if the truncation fails too
            self._file.truncate(start)
            self.failure = None
            raise
        self.last = number
        return number

    def sync(self) -> asyncio.Future[None]:
        """Start to make every record so far durable. Requests that arrive together share one flush."""
        return asyncio.get_running_loop().run_in_executor(self._syncer, self._flush, self.last)

    def rotate(self) -> None:
        """Start a new segment, so that a checkpoint of this moment makes all earlier ones obsolete."""
        self._syncer.submit(self._flush, self.last).result()
        self._open(self._path(self.last + 1))

    def trim(self, upto: int) -> None:
        """Delete the segments before the one that `rotate` started after record `upto`."""
        for path in self._segments(0):
            if _first(path) <= upto:
                path.unlink()

    def close(self) -> None:
        self._syncer.shutdown()
        if self._file:
            self._file.close()

    def _flush(self, number: int) -> None:
        assert self._file
        if number <= self._durable:
            return
        written = self.last
        try:
            if self.failure:  # after a failed flush, Linux reports success for pages that it has dropped
                raise OSError(*self.failure.args)
            os.fsync(self._file.fileno())
        except OSError as error:
            self.failure = error
            raise
        self._durable = written

    def _open(self, path: Path) -> None:
        previous, self._file = self._file, path.open("ab", buffering=0)
        if previous:
            previous.close()
        sync(self.folder)

    def _path(self, first: int) -> Path:
        return self.folder / f"log-{first:016d}.bin"

    def _segments(self, after: int) -> list[Path]:
        paths = self.folder.glob(f"log-{'[0-9]' * 16}.bin")
        return sorted(path for path in paths if _first(path) > after)

    def _cut_tail(self, file: BinaryIO, end: int, final: bool) -> None:
        """A crash tears only the last record. With sound ones behind it, a bad record is damage."""
        file.seek(end)
        tail = file.read()
        if not tail:
            return
        if not final or _MARK + (self.last + 2).to_bytes(8, "little") in tail:
            raise SetupError(
                f"{file.name} is damaged at byte {end}, and later records would be lost. Restore it from a "
                "backup, or accept the loss: cut it to that size and delete any later log files."
            )
        logging.getLogger("garbf").info("Dropped %d bytes of a record that was never finished.", len(tail))
        file.truncate(end)


def _first(segment: Path) -> int:
    return int(segment.stem.removeprefix("log-"))


def _records(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """The records of a segment, up to its end or the first that is not sound."""
    with suppress(struct.error):
        while True:
            mark, number, size, checksum = _HEADER.unpack(file.read(_HEADER.size))
            if mark != _MARK or not size or zlib.crc32(payload := file.read(size)) != checksum:
                return
            yield number, payload


def _missing(number: int, folder: Path) -> SetupError:
    return SetupError(
        f"Record {number} is missing from the log in {folder}: restore the folder from a backup."
    )
