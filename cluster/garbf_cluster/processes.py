"""What the processes that Ray and MPI start have in common."""

import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)

# A Unix socket's path holds about 104 bytes, of which Ray's own names take 65.
_LONGEST_PARENT = 24
# A line on its input is an orderly end. Without one its owner was killed, and launchers get a second's
# notice to end their processes on other machines.
_JANITOR = """
trap '' TERM HUP
read -r _ || { kill -s TERM 0; rm -rf -- "$0"; sleep 1; }
rm -rf -- "$0" || rm -rf -- "$0"
kill -s KILL 0
"""


def ip_towards(host: str) -> str:
    """This machine's address on its route to `host`."""
    family, kind, _, _, address = socket.getaddrinfo(host, 9, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as route:
        route.connect(address)  # sends nothing: only chooses the interface
        return str(route.getsockname()[0])


class Scratch(NamedTuple):
    folder: Path
    """Private, and with a path short enough for sockets."""
    process_group: int


@contextmanager
def scratch() -> Iterator[Scratch]:
    """A folder and a process group that are emptied when the block ends, even if this process is killed."""
    parent = tempfile.gettempdir()
    folder = tempfile.mkdtemp(prefix="garbf-", dir=parent if len(parent) <= _LONGEST_PARENT else "/tmp")
    janitor = subprocess.Popen(
        ["/bin/sh", "-c", _JANITOR, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    )
    try:
        yield Scratch(Path(folder), janitor.pid)
    finally:
        janitor.communicate(b"\n")
