"""A worker's side of the pool."""

import itertools
import select
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from multiprocessing import AuthenticationError
from typing import NamedTuple

from garbf.decomposition import Answer, Request
from garbf.errors import InputError, SetupError
from garbf_cluster.pool.link import Link, dial
from garbf_cluster.pool.wire import LARGEST_MESSAGE, Address, Parts, pack, start_timeout, unpack

_FRUITLESS_CONNECTIONS = 5


class Usage(NamedTuple):
    per_rank: tuple[int, ...]
    """How many decompositions each rank did."""
    waited: float
    """Seconds spent posting requests and waiting for answers."""


class Ticket:
    """A request in flight."""

    def __init__(self, client: "Client", message: Parts) -> None:
        self._client = client
        self.message = message
        self.outcome: Answer | str | None = None
        """The answer, or why the matrix has none."""

    def result(self) -> Answer:
        if self.outcome is None:
            self._client.wait_for(self)
        if not isinstance(self.outcome, Answer):
            raise ValueError(self.outcome)
        return self.outcome


class Client:
    """A `garbf.decomposition.Decomposer` for use by one thread. It connects when first used.

    It keeps each request until the answer comes, and posts it again if the pool restarts.
    """

    def __init__(self, address: Address) -> None:
        self._address = address
        self._link: Link | None = None
        self._arrivals = select.poll()
        self._numbers = itertools.count()
        self._unanswered: dict[int, Ticket] = {}
        self._fruitless = 0
        self._per_rank = [0] * address.ranks
        self._waited = 0.0

    def submit(self, requests: Sequence[Request]) -> list[Ticket]:
        """Post the requests. This waits only while the pool's queue is full."""
        with self._timed():
            return [self._post(request) for request in requests]

    def wait_for(self, ticket: Ticket) -> None:
        with self._timed():
            while ticket.outcome is None:
                try:
                    if self._link:
                        self._receive(self._link)
                    else:
                        self._resume()
                except OSError:
                    self.close()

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

    def _post(self, request: Request) -> Ticket:
        number = next(self._numbers)
        ticket = Ticket(self, pack([number, *request]))
        if sum(map(len, ticket.message)) > LARGEST_MESSAGE:
            raise InputError(
                f"A matrix of shape {request.matrix.shape} is over the pool's limit of 1 GiB: "
                "make it smaller, or set mpi_ranks = 0."
            )
        self._unanswered[number] = ticket
        try:
            if self._link:
                self._send(self._link, ticket)
            else:
                self._resume()
        except OSError:
            self.close()  # the next call reconnects, by when the pool may be back
        return ticket

    def _send(self, link: Link, ticket: Ticket) -> None:
        link.send_bytes(*ticket.message)
        # Answers that nobody will ask for must not pile up in rank 0.
        while self._arrivals.poll(0):
            self._receive(link)

    def _receive(self, link: Link) -> None:
        number, rank, error, *fields = unpack(link.recv_bytes())
        ticket = self._unanswered.pop(number)
        ticket.outcome = error or Answer(*fields)
        ticket.message = []
        self._per_rank[rank - 1] += 1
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
        for ticket in list(self._unanswered.values()):
            self._send(link, ticket)

    @contextmanager
    def _timed(self) -> Iterator[None]:
        began = time.perf_counter()
        try:
            yield
        finally:
            self._waited += time.perf_counter() - began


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
