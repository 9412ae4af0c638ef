"""The program that the MPI launcher starts. Rank 0 serves the workers, and the others decompose."""

import os
import re
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import numpy as np
from mpi4py import MPI

from garbf.decomposition import Answer, Request, decompose
from garbf_cluster.pool.broker import serve
from garbf_cluster.pool.mailbox import collect, pause_after
from garbf_cluster.pool.wire import pack_outcomes, unpack_requests


def work(world: MPI.Intracomm) -> NoReturn:
    decompose(Request(np.eye(2)))  # load LAPACK before reporting for work
    reply = b""
    while True:
        sending = world.Isend(reply, 0)
        since = time.monotonic()
        while not (sending.Test() and (letter := collect(world))):
            time.sleep(pause_after(time.monotonic() - since))
        number, requests = unpack_requests(letter[1])
        reply = pack_outcomes(number, world.rank, map(_outcome, requests))


def _outcome(request: Request) -> Answer | str:
    try:
        return decompose(request)
    except ValueError as error:
        return repr(error)


def unlink_shared_memory(world: MPI.Intracomm) -> None:
    """MPICH removes these files only in an orderly exit. Once all ranks have mapped them, they can go."""
    world.Barrier()
    with suppress(FileNotFoundError):
        for name in re.findall(r"/dev/shm/mpich_shm_\w+", Path("/proc/self/maps").read_text()):
            Path(name).unlink(missing_ok=True)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # how launchers end the survivors
    try:
        unlink_shared_memory(MPI.COMM_WORLD)
        (work if MPI.COMM_WORLD.rank else serve)(MPI.COMM_WORLD)
    except BaseException as error:
        print(error if isinstance(error, SystemExit) else repr(error), file=sys.stderr, flush=True)
    os._exit(1)  # an orderly exit would wait in MPI_Finalize for the other ranks
