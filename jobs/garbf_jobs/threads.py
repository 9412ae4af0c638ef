"""Maps over threads without running far ahead of the caller, so that memory stays flat."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from garbf_cluster.spec import usable_cores

_READERS = min(usable_cores(), 8)  # more would only wait for the one thread that stores their work

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_order(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int = _READERS,
    done: threading.Event | None = None,
) -> Iterator[Result]:
    """`map`. `done` is set once no more results are wanted, so that long work can stop early."""
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        if done:
            done.set()
        pool.shutdown(cancel_futures=True)
