"""Machine code on disk.

Numba's own cache misses closures, ignores edits to the functions that a kernel calls, and can mix up
signatures when processes write at once. Here each kernel is one file, named by all that it depends on.
"""

import hashlib
import logging
import os
import pickle
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.serialize import dumps
from platformdirs import user_cache_dir

from garbf.compiled.identity import ingredients, package_digest
from garbf.files import replacing

_loaded: dict[str, Any] = {}  # machine code lives only as long as its compile result


def compiled(dispatcher: Any, signature: tuple[Any, ...], label: str) -> Any:
    """The entry point of `dispatcher` for `signature`, compiled at most once on a machine."""
    target = dispatcher.targetctx.codegen().magic_tuple(), numba.config.BOUNDSCHECK
    code = package_digest(), ingredients(dispatcher.py_func)
    identity = (code, signature, target, numba.__version__, sys.version)
    name = f"{label}-{hashlib.sha256(repr(identity).encode()).hexdigest()[:32]}"
    if name not in _loaded:
        path = Path(os.environ.get("GARBF_CACHE") or user_cache_dir("garbf"), name)
        result = _load(dispatcher, path) or _compile(dispatcher, signature, path, label)
        _loaded.setdefault(name, result)  # another thread may be running its own copy by now
    return _loaded[name].entry_point


def _load(dispatcher: Any, path: Path) -> Any:
    with suppress(OSError, EOFError, pickle.UnpicklingError), global_compiler_lock:
        return CompileResult._rebuild(dispatcher.targetctx, *pickle.loads(path.read_bytes()))
    return None


def _compile(dispatcher: Any, signature: tuple[Any, ...], path: Path, label: str) -> Any:
    from filelock import FileLock

    with ExitStack() as held:
        with suppress(OSError):  # with nowhere to write, every process compiles for itself
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            held.enter_context(FileLock(path.with_suffix(".lock")))
        if result := _load(dispatcher, path):
            return result
        logging.getLogger("garbf").info("Compiling %s for this machine; later runs skip this.", label)
        dispatcher.compile(signature)
        result = dispatcher.overloads[signature]
        with suppress(OSError), replacing(path) as draft:
            draft.write_bytes(dumps(result._reduce()))
        return result
