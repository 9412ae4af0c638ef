"""The kinds of model, by name."""

import difflib
import pkgutil
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

from garbf.errors import InputError

if TYPE_CHECKING:
    from pydantic import ValidationError

    from garbf.model import Model

# A kind's module is imported, and its kernel compiled, only when it is used.
KINDS = {
    "garbf": "garbf.kinds.garbf:Garbf",
    "ran": "garbf.kinds.ran:Ran",
    "ran-qr": "garbf.kinds.ran:RanQr",
    "krls": "garbf.kinds.krls:Krls",
    "auto": "garbf.kinds.auto:Auto",
    "last": "garbf.kinds.naive:Last",
    "seasonal": "garbf.kinds.naive:Seasonal",
    "nlms": "garbf.kinds.nlms:Nlms",
    "rls": "garbf.kinds.rls:Rls",
    "g721": "garbf.kinds.g721:G721",
}

_built_in = cache(pkgutil.resolve_name)


def create(kind: str, /, **params: Any) -> "Model":
    """A fresh model of a built-in kind, or of the class that `kind` names as "package.module:Class"."""
    from pydantic import ValidationError

    from garbf.model import Model

    found = resolve(kind)
    if not issubclass(found, Model):
        from garbf.plain_class import PlainClass

        params = {"horizon": params.pop("horizon", 1), "path": kind, "arguments": params}
        found = PlainClass
    try:
        return found(**params)
    except ValidationError as error:
        raise InputError(f"{kind}: {_explain(error, found.model_fields)}") from None


def resolve(kind: str) -> type:
    if kind in KINDS:
        found = _built_in(KINDS[kind])
    elif ":" not in kind and "." not in kind:
        raise InputError(f"there is no kind of model called {kind!r}{_suggest(kind, KINDS)}")
    else:
        try:
            found = pkgutil.resolve_name(kind)
        except (ImportError, AttributeError, ValueError, SyntaxError) as error:
            raise InputError(f"cannot import the model class {kind!r}: {error}") from None
    if not isinstance(found, type) or not hasattr(found, "step"):
        raise InputError(f"{kind!r} is no model: it must be a class with a `step` method")
    return found


def name_of(kind: type) -> str:
    path = f"{kind.__module__}:{kind.__qualname__}"
    return next((name for name, known in KINDS.items() if known == path), path)


def _suggest(word: str, known: Iterable[str]) -> str:
    names = list(known)
    close = difflib.get_close_matches(word.lower(), names, n=1)
    return f"; did you mean {close[0]!r}?" if close else f"; choose from {', '.join(names)}"


def _explain(error: "ValidationError", known: Iterable[str]) -> str:
    """One clause for each parameter. pydantic gives one for each member of a union."""
    reasons: dict[str, list[str]] = {}
    for problem in error.errors():
        name = str(problem["loc"][0]) if problem["loc"] else ""
        reason = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if problem["type"] == "extra_forbidden":
            reasons[""] = [f"there is no parameter {name!r}{_suggest(name, known)}"]
        else:
            given = f"{name} = {problem['input']!r:.60}: " if name and name not in reasons else ""
            reasons.setdefault(name, []).append(given + reason.replace("valid tuple", "list"))
    return "; ".join(", or ".join(dict.fromkeys(clauses)) for clauses in reasons.values())
