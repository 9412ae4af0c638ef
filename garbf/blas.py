"""Keeps BLAS to one thread: rounding, and with it every pivot, is then the same in any process."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

_lock = threading.Lock()
_limit = ExitStack()
_holders = 0


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit is the whole process's, so it lasts until the last thread has left its block."""
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_libraries().limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


@cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  (it loads a BLAS of its own, which the controller must find)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
