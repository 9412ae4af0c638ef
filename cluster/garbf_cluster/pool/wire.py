"""What passes between the driver, the workers and the ranks. None of it is pickled."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from garbf.arrays import Floats
from garbf.decomposition import Answer, Request

LARGEST_MESSAGE = 1 << 30
# Rank 0 starts its lines to the driver with these, to tell them from the launcher's own.
READY, ALIVE = "garbf-pool ready ", "garbf-pool alive"

Endpoint = str | tuple[str, int]
"""A Unix socket's path, or a host and port."""

_NUMBER = struct.Struct("q")
_REQUEST = struct.Struct("d4q")  # energy, limit, rows, columns, units or -1; then the arrays
_REPLY = struct.Struct("2q")  # number, rank
_OUTCOME = struct.Struct("?q")  # whether it failed, and the size of the columns or the cause that follow


@dataclass(frozen=True)
class Address:
    """All that a worker needs to use the pool. It stays valid when the pool restarts."""

    endpoint: Endpoint
    key: str = field(repr=False)
    ranks: int
    timeout: float


class Orders(NamedTuple):
    """What the driver tells rank 0, on its standard input, where no other user can read the key."""

    key: str
    ranks: int
    timeout: float
    socket_path: str
    driver_name: str
    driver_ip: str | None
    """Set when workers may be on other machines."""
    endpoint: Endpoint | None = None
    """Set on a restart, which must listen where the first start did."""


def start_timeout(timeout: float) -> float:
    """Starting takes longer than answering, most of all from a shared disk."""
    return max(timeout, 60.0)


def as_endpoint(parsed: Any) -> Endpoint:
    """Undo JSON's change of a tuple to a list."""
    return parsed if isinstance(parsed, str) else (parsed[0], parsed[1])


def pack_requests(number: int, requests: Iterable[Request]) -> bytes:
    parts: list[Any] = [_NUMBER.pack(number)]
    for matrix, energy, limit, gaussians in requests:
        units = -1 if gaussians is None else gaussians.shape[2]
        parts += _REQUEST.pack(energy, limit, *matrix.shape, units), np.ascontiguousarray(matrix, float)
        if gaussians is not None:
            parts.append(np.ascontiguousarray(gaussians, float))
    return b"".join(parts)


def unpack_requests(message: bytearray) -> tuple[int, list[Request]]:
    requests, at = [], _NUMBER.size
    while at < len(message):
        energy, limit, rows, columns, units = _REQUEST.unpack_from(message, at)
        matrix: Floats = np.ndarray((rows, columns), float, message, at + _REQUEST.size)
        at += _REQUEST.size + matrix.nbytes
        gaussians: Floats | None = None
        if units >= 0:
            gaussians = np.ndarray((columns, 2, units), float, message, at)
            at += gaussians.nbytes
        requests.append(Request(matrix, energy, limit, gaussians))
    return _NUMBER.unpack_from(message)[0], requests


def pack_outcomes(number: int, rank: int, outcomes: Iterable[Answer | str]) -> bytes:
    parts = [_REPLY.pack(number, rank)]
    for outcome in outcomes:
        body = outcome.encode() if isinstance(outcome, str) else outcome.columns.astype(np.int64).tobytes()
        parts += _OUTCOME.pack(isinstance(outcome, str), len(body)), body
    return b"".join(parts)


def unpack_outcomes(message: bytes) -> tuple[int, int, list[Answer | str]]:
    outcomes: list[Answer | str] = []
    at = _REPLY.size
    while at < len(message):
        failed, size = _OUTCOME.unpack_from(message, at)
        at += _OUTCOME.size + size
        body = bytearray(message[at - size : at])
        outcomes.append(body.decode() if failed else Answer(np.frombuffer(body, np.int64)))
    number, rank = _REPLY.unpack_from(message)
    return number, rank, outcomes
