"""A model on disk: a NumPy archive of its state, and a JSON header with its parameters. No pickle."""

import json
import sys
import zipfile
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from garbf.arrays import Arrays
from garbf.errors import InputError
from garbf.files import replacing
from garbf.registry import KINDS, create

if TYPE_CHECKING:
    from garbf.bank import Bank
    from garbf.model import Model

FORMAT = 1


def save(bank: "Bank", path: str | PathLike[str]) -> None:
    """Write stream 0. The file appears whole or not at all, so a failure spares an earlier checkpoint."""
    model, arrays = bank.model, bank.export([0])
    if any(array.dtype.hasobject for array in arrays.values()):
        raise InputError(f"{model.kind} keeps its state in Python objects; only a garbf.Model can be saved")
    header = {"format": FORMAT, "kind": model.kind, "params": model.params, "inputs": bank.inputs}
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, header=np.array(json.dumps(header).encode()), **arrays)


def load(path: str | PathLike[str]) -> "Model":
    """The model that `Model.save` wrote, ready for its next sample."""
    header, arrays = _read(Path(path))
    kind = header["kind"]
    # A file must not be able to make this process import code.
    if kind not in KINDS and kind.partition(":")[0] not in sys.modules:
        raise InputError(f"{path} holds a model of kind {kind!r}: import its module before loading it")
    try:
        model = create(kind, **header["params"])
        if any(array.any() for array in arrays.values()):  # a fresh model may still take any covariates
            model.own_bank(header["inputs"]).restore([0], arrays)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return model


def _read(path: Path) -> tuple[dict[str, Any], Arrays]:
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                header = json.loads(archive["header"].item())
                if header["format"] <= FORMAT:
                    return header, {name: archive[name] for name in archive if name != "header"}
        except (zipfile.BadZipFile, KeyError, TypeError, ValueError, EOFError, OSError) as error:
            raise InputError(f"{path} is cut short, damaged or not a garbf checkpoint: {error}") from None
    raise InputError(
        f"{path} has checkpoint format {header['format']}, and this garbf reads up to {FORMAT}: upgrade garbf"
    )
