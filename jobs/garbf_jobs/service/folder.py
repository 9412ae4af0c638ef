"""The state folder: its lock, and the model that it belongs to."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from garbf.errors import InputError, SetupError
from garbf.files import holding, replacing, sync

FORMAT = 1


@contextmanager
def claim(folder: Path, identity: dict[str, Any]) -> Iterator[None]:
    """Hold the folder for one server, if it is new or was written by a model of this identity."""
    if folder.is_file():
        raise InputError(f"--state must name a folder, and {folder} is a file.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with holding(folder, "stop that server, or give another --state."):
        path = folder / "service.json"
        if not path.exists():
            with replacing(path) as draft:
                draft.write_bytes(orjson.dumps({"format": FORMAT} | identity, option=orjson.OPT_INDENT_2))
            sync(folder.resolve().parent)
        _compare(path, orjson.loads(orjson.dumps(identity)))
        yield


def _compare(path: Path, wanted: dict[str, Any]) -> None:
    try:
        found = orjson.loads(path.read_bytes())
        if found["format"] != FORMAT:
            raise InputError(
                f"{path.parent} holds state of format {found['format']}, and this garbf reads format "
                f"{FORMAT}: use the version that wrote it, or give another --state."
            )
        if found["kind"] != wanted["kind"]:
            differences = [f"the job's is {wanted['kind']!r}"]
        else:
            theirs, ours = (side["params"] | {"covariates": side["inputs"]} for side in (found, wanted))
            differences = [
                f"{name} is {theirs.get(name)!r} there and {ours.get(name)!r} in the job"
                for name in theirs | ours
                if theirs.get(name) != ours.get(name)
            ]
    except (orjson.JSONDecodeError, KeyError, TypeError) as error:
        raise SetupError(f"{path} is damaged ({error}): restore it from a backup.") from None
    if differences:
        raise InputError(
            f"{path.parent} holds the state of another model, of kind {found['kind']!r}: "
            f"{'; '.join(differences)}. Serve that model, or give another --state."
        )
