"""A worker's side of the pool."""

import itertools
import select
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from multiprocessing import AuthenticationError
from typing import NamedTuple

from garbf.decomposition import Answer, Request
from garbf.errors import InputError, SetupError
from garbf_cluster.pool.link import Link, dial
from garbf_cluster.pool.wire import (
    LARGEST_MESSAGE,
    Address,
    pack_requests,
    start_timeout,
    unpack_outcomes,
)

_FRUITLESS_CONNECTIONS = 5
_PARCEL_WORK = 20_000_000  # rows × columns²: a few milliseconds


class Usage(NamedTuple):
    per_rank: tuple[int, ...]
    """How many decompositions each rank did."""
    waited: float
    """Seconds spent posting requests and waiting for answers."""


@dataclass(slots=True)
class _Parcel:
    """Requests that travel together and go to one rank."""

    message: bytes
    outcomes: Sequence[Answer | str] = ()
    """For each request, the answer or why it has none."""


class Ticket(NamedTuple):
    """A request in flight."""

    client: "Client"
    parcel: _Parcel
    place: int

    def result(self) -> Answer:
        if not self.parcel.outcomes:
            self.client.wait_for(self.parcel)
        if isinstance(outcome := self.parcel.outcomes[self.place], str):
            raise ValueError(outcome)
        return outcome


class Client:
    """A `garbf.decomposition.Decomposer` for use by one thread. It connects when first used.

    It keeps each request until the answer comes, and posts it again if the pool restarts.
    """

    def __init__(self, address: Address) -> None:
        self._address = address
        self._link: Link | None = None
        self._arrivals = select.poll()
        self._numbers = itertools.count()
        self._unanswered: dict[int, _Parcel] = {}
        self._fruitless = 0
        self._per_rank = [0] * address.ranks
        self._waited = 0.0

    def submit(self, requests: Sequence[Request]) -> list[Ticket]:
        """Post the requests. This waits only while the pool's queue is full."""
        began, tickets = time.perf_counter(), []
        for bundle in _bundles(requests):
            tickets += self._post(bundle)
        self._waited += time.perf_counter() - began
        return tickets

    def wait_for(self, parcel: _Parcel) -> None:
        began = time.perf_counter()
        while not parcel.outcomes:
            try:
                if self._link:
                    self._receive(self._link)
                else:
                    self._resume()
            except OSError:
                self.close()
        self._waited += time.perf_counter() - began

    def take_usage(self) -> Usage:
        """What the pool has done for this client since the last call."""
        usage = Usage(tuple(self._per_rank), self._waited)
        self._per_rank, self._waited = [0] * self._address.ranks, 0.0
        return usage

    def close(self) -> None:
        if self._link:
            self._arrivals.unregister(self._link.socket)
            self._link.socket.close()
            self._link = None

    def _post(self, requests: Sequence[Request]) -> list[Ticket]:
        number = next(self._numbers)
        parcel = _Parcel(pack_requests(number, requests))
        if len(parcel.message) > LARGEST_MESSAGE:
            raise InputError(
                f"A matrix of shape {requests[0].matrix.shape} is over the pool's limit of 1 GiB: "
                "make it smaller, or set mpi_ranks = 0."
            )
        self._unanswered[number] = parcel
        try:
            if self._link:
                self._send(self._link, parcel)
            else:
                self._resume()
        except OSError:
            self.close()  # the next call reconnects, by when the pool may be back
        return [Ticket(self, parcel, place) for place in range(len(requests))]

    def _send(self, link: Link, parcel: _Parcel) -> None:
        link.send_bytes(parcel.message)
        # Answers that nobody will ask for must not pile up in rank 0.
        while len(self._unanswered) > 1 and self._arrivals.poll(0):
            self._receive(link)

    def _receive(self, link: Link) -> None:
        number, rank, outcomes = unpack_outcomes(link.recv_bytes())
        parcel = self._unanswered.pop(number)
        parcel.message, parcel.outcomes = b"", outcomes
        self._per_rank[rank - 1] += len(outcomes)
        self._fruitless = 0

    def _resume(self) -> None:
        """Connect, and post whatever has no answer yet."""
        if self._fruitless == _FRUITLESS_CONNECTIONS:
            raise SetupError(
                f"The MPI pool stopped {self._fruitless} times in a row without answering. If one "
                f"decomposition can take over {self._address.timeout:g} s, raise `mpi_timeout`."
            )
        link = self._link = _connect(self._address)
        self._arrivals.register(link.socket, select.POLLIN)
        self._fruitless += 1
        for parcel in list(self._unanswered.values()):
            self._send(link, parcel)


def _bundles(requests: Sequence[Request]) -> Iterator[Sequence[Request]]:
    """Rank 0 pays by the message, so small requests share one. Large ones spread over the ranks."""
    first = total = 0
    for place, request in enumerate(requests):
        matrix, gaussians = request.matrix, request.gaussians
        work = len(matrix) * max(matrix.shape[1], 0 if gaussians is None else gaussians.shape[2]) ** 2
        total += work
        if total > _PARCEL_WORK and place > first:
            yield requests[first:place]
            first, total = place, work
    if requests:
        yield requests[first:]


def _connect(address: Address) -> Link:
    # A restart may take one timeout to notice the fault, one to check the hosts and one to launch.
    deadline = time.monotonic() + 3 * start_timeout(address.timeout)
    while True:
        try:
            return dial(address)
        except AuthenticationError as error:
            raise SetupError(f"The MPI pool at {address.endpoint} belongs to another job.") from error
        except OSError as error:
            if time.monotonic() > deadline:
                raise SetupError(
                    f"Cannot reach the MPI pool at {address.endpoint}: {error}\n"
                    "Workers must be able to open a connection to the host of rank 0."
                ) from error
            time.sleep(0.05)
