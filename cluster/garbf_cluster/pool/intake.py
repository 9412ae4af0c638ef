"""Rank 0's socket: authenticates workers and queues their requests, up to a limit."""

import socket
import threading
from collections import deque
from contextlib import suppress
from multiprocessing import AuthenticationError
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from garbf_cluster.pool.link import Link
from garbf_cluster.pool.wire import Orders, as_endpoint
from garbf_cluster.processes import ip_towards

QUEUE_BYTES = 256 << 20
_STRANGERS = 64  # connections that may be part of the way through authentication
_HANDSHAKE_SECONDS = 10.0


class Task(NamedTuple):
    message: bytes
    replies: SimpleQueue[bytearray | None]


def listen(orders: Orders) -> socket.socket:
    """Open the narrowest socket that every worker can reach."""
    if orders.endpoint:
        endpoint = as_endpoint(orders.endpoint)
    elif orders.driver_ip:
        endpoint = ip_towards(orders.driver_ip), 0
    elif socket.gethostname() == orders.driver_name:
        endpoint = orders.socket_path
    else:
        endpoint = socket.gethostname(), 0
    if isinstance(endpoint, str):
        Path(endpoint).unlink(missing_ok=True)
        return socket.create_server(endpoint, family=socket.AF_UNIX, backlog=socket.SOMAXCONN)
    family = socket.AF_INET6 if ":" in endpoint[0] else socket.AF_INET
    return socket.create_server(endpoint, family=family, backlog=socket.SOMAXCONN)


class Intake:
    """Requests in order of arrival. While it is full it reads no more, which holds the senders back."""

    def __init__(self, listener: socket.socket, key: str, capacity: int = QUEUE_BYTES) -> None:
        self._key = key
        self._tasks: deque[Task] = deque()
        self._room = capacity
        lock = threading.Lock()
        self._filled, self._emptied = threading.Condition(lock), threading.Condition(lock)
        self._strangers = threading.Semaphore(_STRANGERS)
        threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def take(self, patience: float) -> Task | None:
        with self._filled:
            if not self._filled.wait_for(lambda: self._tasks, patience):
                return None
            task = self._tasks.popleft()
            self._room += len(task.message)
            self._emptied.notify()
            return task

    def _put(self, task: Task) -> None:
        with self._emptied:
            self._emptied.wait_for(lambda: self._room > 0)
            self._room -= len(task.message)
            self._tasks.append(task)
            self._filled.notify()
            if self._room > 0:
                self._emptied.notify()

    def _accept(self, listener: socket.socket) -> None:
        while self._strangers.acquire():
            threading.Thread(target=self._serve, args=(listener.accept()[0],), daemon=True).start()

    def _serve(self, peer: socket.socket) -> None:
        try:
            link = Link(peer)
            link.authenticate(self._key, _HANDSHAKE_SECONDS, serving=True)
        except (OSError, AuthenticationError):
            return
        finally:
            self._strangers.release()
        replies: SimpleQueue[bytearray | None] = SimpleQueue()
        # A thread of its own, so that a worker that is slow to read delays nobody else.
        threading.Thread(target=_reply, args=(link, replies), daemon=True).start()
        with suppress(OSError):
            while True:
                self._put(Task(link.recv_bytes(), replies))
        replies.put(None)


def _reply(link: Link, replies: SimpleQueue[bytearray | None]) -> None:
    with link.socket, suppress(OSError):
        while reply := replies.get():
            link.send_bytes(reply)
