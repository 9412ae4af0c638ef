"""Spares a command the work that would double the time of its answer to a small file."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


@contextmanager
def importing() -> Iterator[None]:
    """Libraries imported within live as long as the process, so the garbage collector leaves them alone."""
    gc.disable()
    try:
        yield
        _keep_arrow_from_pandas()
    finally:
        gc.freeze()
        gc.enable()


def _keep_arrow_from_pandas() -> None:
    """Arrow imports pandas, if it can, when it makes its first array. It never tries again."""
    import pyarrow as pa

    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(finder)
