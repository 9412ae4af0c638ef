"""What a kernel's machine code depends on, besides its argument types and the machine."""

import hashlib
from collections.abc import Iterator
from functools import cache
from numbers import Number
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np


@cache
def package_digest() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def ingredients(function: FunctionType) -> list[Any]:
    """The code and constants that `function` reaches outside this package.

    They are taken from memory: a notebook's kind has no file, and a file may have changed since its import.
    """
    found: list[Any] = []
    seen: set[FunctionType] = set()

    def add(value: Any) -> None:
        value = getattr(value, "py_func", None) or getattr(value, "_defn", value)  # compiled, or an intrinsic
        if isinstance(value, FunctionType):
            add_function(value)
        elif isinstance(value, CodeType):
            found.append((value.co_code, value.co_names))
            add(value.co_consts)
        elif isinstance(value, tuple):
            found.append(len(value))
            for item in value:
                add(item)
        elif isinstance(value, np.ndarray):
            found.append((value.dtype.str, value.shape, value.tobytes()))
        elif isinstance(value, frozenset):
            found.append(sorted(map(repr, value)))
        elif isinstance(value, Number | np.generic | str | bytes | None):
            found.append(value)
        else:
            found.append((getattr(value, "__name__", type(value).__name__), getattr(value, "_fields", ())))

    def add_function(function: FunctionType) -> None:
        package = (function.__module__ or "").partition(".")[0]
        found.append((function.__module__, function.__qualname__))
        if function in seen or package in ("numba", "numpy"):
            return
        seen.add(function)
        add(tuple(cell.cell_contents for cell in function.__closure__ or ()))
        if package != "garbf":
            names = list(_names(function.__code__))
            add((function.__code__, function.__defaults__, *_named(function.__globals__, names, set())))

    add(function)
    return found


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _named(scope: dict[str, Any], names: list[str], opened: set[ModuleType]) -> Iterator[Any]:
    """What `names` stand for in `scope`, and in the modules among them, as in `helpers.smooth`."""
    for value in (scope[name] for name in names if name in scope):
        yield value
        if isinstance(value, ModuleType) and value not in opened:
            opened.add(value)
            yield from _named(vars(value), names, opened)
