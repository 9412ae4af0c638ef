"""What passes between the driver, the workers and the ranks. None of it is pickled."""

import json
import math
import struct
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from garbf.decomposition import Answer, Request

LARGEST_MESSAGE = 1 << 30
# Rank 0 starts its lines to the driver with these, to tell them from the launcher's own.
READY, ALIVE = "garbf-pool ready ", "garbf-pool alive"

Endpoint = str | tuple[str, int]
"""A Unix socket's path, or a host and port."""
Parts = list[bytes | memoryview]

_HEADER_SIZE = struct.Struct("<Q")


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


def pack_requests(number: int, requests: Iterable[Request]) -> Parts:
    return _pack([number, *chain.from_iterable(requests)])


def unpack_requests(message: bytes | bytearray) -> tuple[int, list[Request]]:
    number, *fields = _unpack(message)
    width = len(Request._fields)
    return number, [Request(*fields[at : at + width]) for at in range(0, len(fields), width)]


def pack_outcomes(number: int, rank: int, outcomes: Iterable[Answer | str]) -> Parts:
    return _pack([number, rank, *(each if isinstance(each, str) else each.columns for each in outcomes)])


def unpack_outcomes(message: bytes) -> tuple[int, int, list[Answer | str]]:
    number, rank, *fields = _unpack(message)
    return number, rank, [each if isinstance(each, str) else Answer(each) for each in fields]


def _pack(fields: Iterable[Any]) -> Parts:
    """A JSON list of the fields, each array as its type and shape; then the arrays' bytes, uncopied."""
    header: list[Any] = []
    arrays = []
    for value in fields:
        if isinstance(value, np.ndarray):
            header.append([value.dtype.str, value.shape])
            arrays.append(value.ravel().view(np.uint8).data)
        else:
            header.append(value.item() if isinstance(value, np.generic) else value)
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % _HEADER_SIZE.size)  # to align the arrays
    return [_HEADER_SIZE.pack(len(text)) + text, *arrays]


def _unpack(message: bytes | bytearray) -> list[Any]:
    offset = _HEADER_SIZE.size + _HEADER_SIZE.unpack_from(message)[0]
    fields: list[Any] = json.loads(message[_HEADER_SIZE.size : offset])
    for index, value in enumerate(fields):
        if isinstance(value, list):
            dtype, shape = value
            array = np.frombuffer(message, dtype, math.prod(shape), offset).reshape(shape)
            fields[index] = array if array.flags.behaved else array.copy()  # aligned and writable
            offset += array.nbytes
    return fields
