"""A user's own model classes: found beside the job file, and carried to workers that share no disk."""

import hashlib
import importlib
import inspect
import secrets
import sys
import sysconfig
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any, Self
from unittest.mock import patch

from garbf.errors import InputError
from garbf.registry import KINDS

_OWN_PACKAGES = {"garbf", "garbf_cluster", "garbf_jobs"}
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


@dataclass(frozen=True)
class UserCode:
    files: dict[str, bytes] = field(default_factory=dict)
    """The source files that are not installed, by their paths from an import root."""
    scripted: dict[str, Any] = field(default_factory=dict)
    """Classes of the running script or notebook, which Ray sends by value."""
    digests: dict[str, str] = field(default_factory=dict)
    """For each kind, a digest of its source, so that results are not reused after an edit."""

    @classmethod
    def gather(cls, kinds: Iterable[str], folder: Path) -> Self:
        """Import each `module:Class` among `kinds`, looking in `folder` first."""
        code = cls()
        digests: dict[str, str] = {}
        for kind in dict.fromkeys(kind for kind in kinds if kind not in KINDS):
            module, _, attribute = kind.rpartition(":" if ":" in kind else ".")
            if module == "__main__":
                code.scripted[attribute] = getattr(sys.modules[module], attribute, None)
                code.digests[kind] = secrets.token_hex()  # a notebook keeps no source to compare
            elif module:  # otherwise a misspelled kind, which `garbf.create` explains
                if module not in digests:
                    sources = _import_afresh(module, folder)
                    texts = {name: path.read_bytes() for name, path in sorted(sources.items())}
                    code.files.update({name: texts[name] for name in texts if not _installed(sources[name])})
                    digests[module] = hashlib.sha256(repr(texts).encode()).hexdigest()
                code.digests[kind] = digests[module]
        return code

    def install(self) -> None:
        """Make the classes importable in this process."""
        vars(sys.modules["__main__"]).update(self.scripted)
        for name, text in self.files.items():
            path = Path(_private_root().name, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text)
        importlib.invalidate_caches()


def _import_afresh(module: str, folder: Path) -> dict[str, Path]:
    """Import `module`, and return its source files and those of the user's modules that it needs.

    Whoever imported them before, they may have been edited since, and what runs must be what is digested.
    """
    earlier = _modules()
    roots = [str(folder), *sys.path]
    if module in earlier:
        roots.append(str(earlier[module].parents[len(_file_name(module, earlier[module]).parts) - 1]))
    packages = set(map(_top, earlier))
    hidden = {name: sys.modules.pop(name) for name in list(sys.modules) if _top(name) in packages}
    for path in earlier.values():
        _drop_stale_bytecode(path)
    importlib.invalidate_caches()
    try:
        with patch("sys.path", roots), patch("sys.dont_write_bytecode", True):
            importlib.import_module(module)
    except Exception as error:
        sys.modules.update(hidden)
        raise InputError(f"cannot import {module!r} from {folder}: {type(error).__name__}: {error}") from None
    sources = _modules(also=_top(module))  # even if it is installed, as it may be upgraded
    renewed = set(map(_top, sources))
    sys.modules.update({name: loaded for name, loaded in hidden.items() if _top(name) not in renewed})
    return {str(_file_name(name, path)): path for name, path in sources.items() if path.suffix == ".py"}


def _modules(also: str = "") -> dict[str, Path]:
    """The files of the loaded modules that belong to no library, or to the package `also`."""
    files, libraries = {}, set()
    for name, module in list(sys.modules.items()):
        # Asking a lazy module for an attribute would load it.
        if _top(name) not in libraries and (file := inspect.getattr_static(module, "__file__", None)):
            path = files[name] = Path(str(file))
            if _top(name) != also and (path.suffix != ".py" or _installed(path)):
                libraries.add(_top(name))  # compiled code cannot be imported twice
    libraries |= {"__main__", "__mp_main__", *_OWN_PACKAGES}
    return {name: path for name, path in files.items() if _top(name) not in libraries}


def _top(module: str) -> str:
    return module.partition(".")[0]


def _file_name(module: str, path: Path) -> Path:
    return Path(module.replace(".", "/") + ("/__init__.py" if path.stem == "__init__" else ".py"))


def _installed(path: Path) -> bool:
    return not _LIBRARY_FOLDERS.isdisjoint(path.parts) or str(path).startswith(_STANDARD_LIBRARY)


def _drop_stale_bytecode(source: Path) -> None:
    """Python would miss an edit made within the second in which it cached the file."""
    bytecode = Path(cache_from_source(str(source)))
    with suppress(OSError):
        if bytecode.stat().st_mtime_ns <= source.stat().st_mtime_ns:
            bytecode.unlink()


@cache
def _private_root() -> tempfile.TemporaryDirectory[str]:
    root = tempfile.TemporaryDirectory(prefix="garbf-code-")
    sys.path.insert(0, root.name)
    return root
