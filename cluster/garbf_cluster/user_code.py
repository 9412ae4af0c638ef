"""A user's own model classes: found beside the job file, and carried to workers that share no disk."""

import hashlib
import importlib
import secrets
import site
import sys
import sysconfig
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Self
from unittest.mock import patch

from garbf.errors import InputError
from garbf.registry import KINDS

_OWN_PACKAGES = {"garbf", "garbf_cluster", "garbf_jobs"}
_imported: set[str] = set()
"""The user's modules that were imported here. Each job imports them anew, as they may have been edited."""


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
        for name in _imported:
            sys.modules.pop(name, None)
        _imported.clear()
        for kind in dict.fromkeys(kind for kind in kinds if kind not in KINDS):
            module, _, attribute = kind.rpartition(":" if ":" in kind else ".")
            if not module:
                continue  # a misspelled kind, which `garbf.create` explains
            if module == "__main__":
                code.scripted[attribute] = getattr(sys.modules[module], attribute, None)
                code.digests[kind] = secrets.token_hex()  # a notebook keeps no source to compare
                continue
            sources = _import(module, folder)
            texts = {name: path.read_bytes() for name, path in sorted(sources.items())}
            code.files.update({name: text for name, text in texts.items() if not _installed(sources[name])})
            code.digests[kind] = hashlib.sha256(repr(texts).encode()).hexdigest()
        return code

    def install(self) -> None:
        """Make the classes importable in this process."""
        vars(sys.modules["__main__"]).update(self.scripted)
        for name, text in self.files.items():
            path = Path(_private_root().name, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text)
        importlib.invalidate_caches()


def _import(module: str, folder: Path) -> dict[str, Path]:
    """Import `module`, and return its source files and those of the user's modules that came with it."""
    before = set(sys.modules)
    importlib.invalidate_caches()
    try:
        # Cached bytecode misses an edit made within the same second.
        with patch("sys.path", [str(folder), *sys.path]), patch("sys.dont_write_bytecode", True):
            importlib.import_module(module)
    except Exception as error:
        raise InputError(f"cannot import {module!r} from {folder}: {type(error).__name__}: {error}") from None
    sources = {}
    for name, loaded in list(sys.modules.items()):
        related = name.partition(".")[0] == module.partition(".")[0]
        if (related or name in _imported or name not in before) and name.partition(".")[
            0
        ] not in _OWN_PACKAGES:
            path = Path(getattr(loaded, "__file__", None) or "")
            if path.suffix == ".py" and (related or not _installed(path)):
                sources[name.replace(".", "/") + ("/__init__.py" if path.stem == "__init__" else ".py")] = (
                    path
                )
                if name not in before and not _installed(path):
                    _imported.add(name)
    return sources


def _installed(path: Path) -> bool:
    roots = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return any(path.is_relative_to(root) for root in roots)


@cache
def _private_root() -> tempfile.TemporaryDirectory[str]:
    root = tempfile.TemporaryDirectory(prefix="garbf-code-")
    sys.path.insert(0, root.name)
    return root
