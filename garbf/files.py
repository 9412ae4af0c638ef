"""Files that appear whole or not at all, and folders that one process holds."""

import fcntl
import os
import secrets
import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from garbf.errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Gives a file to write. It takes the place and the permissions of `path` if the block ends well."""
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.draft")
    try:
        draft.touch()
        with suppress(FileNotFoundError, PermissionError):  # some file systems have no permissions
            shutil.copymode(target, draft)
        yield draft
        publish(draft, target)
    except OSError as error:
        if str(error.filename) == str(draft):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        draft.unlink(missing_ok=True)


def publish(draft: Path, path: Path) -> None:
    """Rename `draft`, so that after a power failure `path` holds either all of it or what it held before."""
    sync(draft)
    draft.replace(path)
    sync(path.parent)


def sync(path: Path) -> None:
    """Make a file's contents durable, or the names in a folder."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def holding(folder: Path, remedy: str) -> Iterator[None]:
    """Keep others out of `folder`, and tell them who is in it. The system lets go if this process dies."""
    with (folder / ".lock").open("a+") as lock:
        lock.seek(0)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{folder} is in use by {lock.read() or 'another process'}: {remedy}") from None
        lock.truncate(0)
        lock.write(f"process {os.getpid()} on {socket.gethostname()}, since {time.strftime('%F %T')}")
        lock.flush()
        yield
