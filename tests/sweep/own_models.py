"""Classes as a user might write them. Tests copy this file beside their jobs."""

import os
import signal
import time
from functools import cache
from pathlib import Path

from threadpoolctl import threadpool_info


class Offset:
    def __init__(self, by=0.0):
        self.by = by

    def step(self, value):
        return value + self.by


class Fussy:
    """Perfect on a ramp, until it meets a value above 1,000."""

    def __init__(self, trouble):
        self.trouble = trouble

    def step(self, value):
        if value > 1000:
            if self.trouble == "raise":
                raise ArithmeticError("too hard")
            if self.trouble == "die":
                os.kill(os.getpid(), signal.SIGKILL)
            if self.trouble.startswith("hang"):
                time.sleep(3600)
            return float(self.trouble)
        return value + 1


class Tripwire:
    """Sends a signal to its own process on the first value above 1,000, once ever."""

    def __init__(self, flag, number):
        self.flag, self.number = Path(flag), number

    def step(self, value):
        if value > 1000 and not self.flag.exists():
            self.flag.touch()
            os.kill(os.getpid(), self.number)
        return value


class Threads:
    """Its error on a constant is the number of BLAS threads."""

    def step(self, value):
        return value + blas_threads()


@cache
def blas_threads():
    return max(library["num_threads"] for library in threadpool_info())


class Follower:
    def step(self, value, inputs):
        return inputs[0]
