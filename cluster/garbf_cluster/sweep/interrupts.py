"""Stopping a model in mid-run. Compiled code returns to Python often enough for both ways to work."""

import ctypes
import math
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Interrupted(BaseException):
    """Not an `Exception`, which a user's class might catch."""


@contextmanager
def alarm(seconds: float) -> Iterator[None]:
    """Interrupt the block after `seconds`. Off the main thread, limits are checked only between tasks."""
    if seconds == math.inf or threading.current_thread() is not threading.main_thread():
        yield
        return

    def ring(*_: object) -> None:
        raise Interrupted

    previous = signal.signal(signal.SIGALRM, ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, max(seconds, 1e-3))
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def cancel(thread: threading.Thread) -> None:
    """Raise `KeyboardInterrupt` in another thread, as Ctrl-C does in the main one."""
    if thread.ident and thread.is_alive():
        ctypes.pythonapi.PyThreadState_SetAsyncExc(
            ctypes.c_ulong(thread.ident), ctypes.py_object(KeyboardInterrupt)
        )
