"""An authenticated socket that carries whole messages.

`multiprocessing.Connection` does the same, but its three extra copies of a matrix cost a tenth of the pool.
"""

import socket
import struct
import sys
from multiprocessing.connection import Connection, answer_challenge, deliver_challenge
from typing import cast

from garbf_cluster.pool.wire import LARGEST_MESSAGE, Address, start_timeout

_SIZE = struct.Struct("<I")


class Link:
    def __init__(self, peer: socket.socket) -> None:
        self.socket = peer
        if peer.family == socket.AF_UNIX:
            # Room for whole matrices, so that a worker need not wait for rank 0 to be scheduled.
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 22)
        else:
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)

    def authenticate(self, key: str, timeout: float, serving: bool) -> None:
        """Each side proves that it has the key, without sending it. On failure the link is closed."""
        steps = (deliver_challenge, answer_challenge)
        self.socket.settimeout(timeout)
        try:
            for step in steps if serving else reversed(steps):
                step(cast(Connection, self), key.encode())
        except BaseException:
            self.socket.close()
            raise
        self.socket.settimeout(None)

    def send_bytes(self, message: bytes | bytearray) -> None:
        parts = (_SIZE.pack(len(message)), message)
        if (sent := self.socket.sendmsg(parts)) < _SIZE.size + len(message):  # a signal arrived
            self.socket.sendall(b"".join(parts)[sent:])

    def recv_bytes(self, limit: int = LARGEST_MESSAGE) -> bytes:
        (size,) = _SIZE.unpack(self._read(_SIZE.size))
        if size > limit:
            raise ConnectionError(f"a message of {size} bytes is too long")
        return self._read(size)

    def _read(self, size: int) -> bytes:
        content = b""
        while len(content) < size:
            if not (more := self.socket.recv(size - len(content), socket.MSG_WAITALL)):
                raise ConnectionError("the connection was closed")
            content += more
        return content


def dial(address: Address) -> Link:
    """Connect to rank 0."""
    timeout = start_timeout(address.timeout)
    if isinstance(address.endpoint, str):
        with socket.socket(socket.AF_UNIX) as local:
            local.connect(address.endpoint)
            link = Link(local.dup())
    else:
        link = Link(socket.create_connection(address.endpoint, timeout))
        if sys.platform == "linux":  # by default, a host that lost power is noticed after two hours
            for option in (socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL):
                link.socket.setsockopt(socket.IPPROTO_TCP, option, 10)
            link.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(1000 * timeout))
    link.authenticate(address.key, timeout, serving=False)
    return link
