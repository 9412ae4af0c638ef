"""Receiving without MPI's blocking calls, which spin on a whole core while they wait."""

from mpi4py import MPI

LONGEST_PAUSE = 0.005


def collect(world: MPI.Intracomm) -> tuple[int, bytearray] | None:
    """The sender and content of a message, if one has arrived."""
    status = MPI.Status()
    # A probe may only move a message to where the next probe finds it.
    message = world.Improbe(status=status) or world.Improbe(status=status)
    if not message:
        return None
    content = bytearray(status.Get_count())
    message.Recv(content)
    return status.Get_source(), content


def pause_after(quiet: float) -> float:
    """Seconds to sleep after `quiet` seconds without a message: little beside the wait so far."""
    return min(0.00002 + quiet / 16, LONGEST_PAUSE)
